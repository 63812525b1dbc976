"""Let a shortcut fit the standardised target, and turn its predictions back as `TransformedTargetRegressor` does."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from sklearn.preprocessing import StandardScaler

from doubleloop.arrays import Floats
from doubleloop.learners.recipes import Recipe
from doubleloop.tasks.outputs import Output, finite
from doubleloop_worker.training.shortcuts.interface import Answer, Prepared, Shortcut


@dataclass(frozen=True)
class _Standardised:
    """A fold's rows with their target in standard units, and the way back."""

    data: Prepared
    mean: float
    scale: float

    def in_target_units(self, values: Floats) -> Floats:
        return values * self.scale + self.mean


def on_scaled_target(shortcut: Shortcut, data: Prepared, recipes: Sequence[Recipe]) -> Answer | None:
    """The shortcut's answer for recipes with `scale_target`. It sees recipes without, and the standardised target."""
    standardised = data.shared("standardised target", lambda: _standardise(data))
    if standardised is None:
        return None
    unscaled = {recipe.key: replace(recipe, scale_target=False) for recipe in recipes}
    in_standard_units = shortcut(standardised.data, [unscaled[recipe.key] for recipe in recipes])
    if in_standard_units is None:
        return None

    def answer(recipe: Recipe) -> Output | None:
        output = in_standard_units(unscaled[recipe.key])
        if output is None:
            return None
        return Output(finite(standardised.in_target_units(output.predicted), "predictions"))

    return answer


def _standardise(data: Prepared) -> _Standardised | None:
    """None if the way back loses digits. The plain fit may warn of that."""
    scaler = StandardScaler()
    y = scaler.fit_transform(data.y.reshape(-1, 1))[:, 0]
    # Shared work may depend on the target, so these rows start with none.
    scaled = Prepared(data.fold, replace(data.rows, y=y), data.test, data.notes, data.fitted, data.key)
    standardised = _Standardised(scaled, scaler.mean_[0], scaler.scale_[0])
    return standardised if np.allclose(data.y, standardised.in_target_units(y)) else None
