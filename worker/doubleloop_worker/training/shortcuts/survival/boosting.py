"""Boost Cox's partial likelihood (Ridgeway 1999) for the most rounds once, and score it after each smaller number.

The risks must equal those of the plain fit to the last bit, since rounding decides between equally good cuts.
"""

from collections.abc import Iterator, Sequence
from functools import partial
from pkgutil import resolve_name
from typing import Any

import numpy as np

from doubleloop.arrays import Array, Floats
from doubleloop.learners.recipes import Recipe
from doubleloop.portable.hazards import martingale_residuals
from doubleloop.portable.rows import Rows
from doubleloop.portable.survival_boosting import (
    Draw,
    Residuals,
    boost,
    boosts_by_sorted_sums,
    drawn_rows,
    fit_boosting,
)
from doubleloop_worker.training.shortcuts.forest_sums import Sample, has_room, limits_of
from doubleloop_worker.training.shortcuts.guards import trusted_on_use
from doubleloop_worker.training.shortcuts.interface import Answer, Prepared
from doubleloop_worker.training.shortcuts.survival.outputs import can_be_fitted, hazard_output, survival_probe
from doubleloop_worker.training.shortcuts.survival.residuals_kernel import RiskSets, draw_in_turn
from doubleloop_worker.training.shortcuts.trees.growing import LARGEST_SEED, NO_RECORD, Draws, add_trees
from doubleloop_worker.training.shortcuts.trees.squared_error import SquaredError


def staged_boosting(data: Prepared, recipes: Sequence[Recipe]) -> Answer | None:
    """The shortcut for survival boosting: one fit answers for every number of rounds."""
    sizes = {recipe.estimator.params["n_estimators"] for recipe in recipes}
    model = resolve_name(recipes[0].estimator.path)(**data.arguments(recipes[0]) | {"n_estimators": max(sizes)})
    if not (model.max_leaf_nodes is None and can_be_fitted(data.rows) and has_room(data) and kernel_is_trusted()):
        return None
    stages = enumerate(_staged_risks(model, Sample.of_fold(data)), 1)
    outputs = {size: hazard_output(data, *np.split(risks, [len(data.y)])) for size, risks in stages if size in sizes}
    return lambda recipe: outputs[recipe.estimator.params["n_estimators"]]


def _staged_risks(model: Any, sample: Sample) -> Iterator[Floats]:
    """After each round, the risks of the training rows and then of the test rows."""
    rows = sample.rows
    count = len(rows.y)
    limits = limits_of(model, rows.x)
    residuals_at, draw = _steps_of_plain_fit(rows)
    weights = np.ones(count) if rows.weights is None else rows.weights
    all_columns = np.hstack([sample.columns.values, sample.test_columns])
    random = np.random.RandomState(model.random_state)
    risks = np.zeros(all_columns.shape[1])
    for _ in range(model.n_estimators):
        criterion = SquaredError.of(residuals_at(risks[:count]), has_whole_weights=False)
        of_drawn = weights * draw(count, model.subsample, random) if model.subsample < 1 else weights
        draws = Draws(np.array([of_drawn], float), np.array([random.randint(0, LARGEST_SEED)]))
        step = np.zeros((len(risks), 1))
        add_trees(sample.columns, criterion, limits, draws, all_columns, step, NO_RECORD)
        risks = risks + model.learning_rate * step[:, 0]
        yield risks


def quick_fit(model: Any, rows: Rows) -> Any:
    """The model that the plain fit gives, with scikit-learn's trees on the kernel's residuals."""
    if not (can_be_fitted(rows) and np.isfinite(rows.x).all() and kernel_is_trusted()):
        return fit_boosting(model, rows)
    return boost(model, rows, *_steps_of_plain_fit(rows))


def _steps_of_plain_fit(rows: Rows) -> tuple[Residuals, Draw]:
    """How the plain fit of these rows gets its residuals from the risks, and how it draws a share of the rows."""
    if boosts_by_sorted_sums(rows):
        return partial(martingale_residuals, y=rows.y, weights=rows.weights), drawn_rows

    def draw(count: int, share: float, random: Any) -> Array:
        return draw_in_turn(random.uniform(size=count), max(1, int(share * count)))

    return RiskSets.of(rows.y).residuals, draw


@trusted_on_use
def kernel_is_trusted() -> bool:
    """Whether the kernels give the installed scikit-survival's boosted risks."""
    from sksurv.ensemble import GradientBoostingSurvivalAnalysis

    rows, test = survival_probe()
    model = GradientBoostingSurvivalAnalysis(n_estimators=4, subsample=0.8, random_state=0)
    *_, risks = _staged_risks(model, Sample(rows, test))
    return np.array_equal(risks[len(rows.y) :], model.fit(rows.x, rows.y).predict(test))
