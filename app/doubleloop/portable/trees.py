"""Fit scikit-learn's regression trees to a target in any units.

They split no node whose variance is under 2e-16, so on moles per litre they would not grow.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from .pipeline import with_weights
from .rows import Array, Rows

_SMALL_SPREAD = 1e-3


def is_too_small(y: Array) -> bool:
    """Whether this target varies, but so little that it must be enlarged for the fit."""
    return bool(np.ptp(y) > 0 and 0 < y.std() < _SMALL_SPREAD)


def fit_trees(model: Any, rows: Rows) -> Any:
    """The fitted tree or forest. Its parameters and its predictions are in the target's own units."""
    if not is_too_small(rows.y):
        return with_weights(model, rows)
    # A power of 2 rounds nothing.
    factor = 2.0 ** -np.round(np.log2(rows.y.std()))
    of_impurity = factor**2 if model.criterion == "squared_error" else factor
    limits = {"min_impurity_decrease": model.min_impurity_decrease, "ccp_alpha": model.ccp_alpha}
    model.set_params(**{name: limit * of_impurity for name, limit in limits.items()})
    with_weights(model, replace(rows, y=rows.y * factor))
    for tree in getattr(model, "estimators_", [model]):
        tree.tree_.value[:] /= factor
    return model.set_params(**limits)
