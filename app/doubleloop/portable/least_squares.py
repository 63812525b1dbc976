"""Penalised least squares in which the kept columns have no penalty.

By the theorem of Frisch, Waugh and Lovell, the penalised coefficients are those for what the kept columns leave of the
other columns and of the target. So scikit-learn's solver serves.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.utils import check_array

from .rows import Array, Rows

# Kept columns that determine each other to within this share, as those of one category do, share their coefficient.
_REDUNDANT = 1e-9


def fit_beside_kept(model: Any, rows: Rows) -> Any:
    """The ElasticNet `model`, with its penalty on only the columns that are not kept."""
    assert rows.keep is not None
    x = check_array(rows.x, dtype=float)
    weights = np.ones(len(x)) if rows.weights is None else rows.weights
    x_means = np.zeros(x.shape[1])
    y_mean = 0.0
    if model.fit_intercept:
        x_means = np.where(np.ptp(x, axis=0) > 0, np.average(x, axis=0, weights=weights), x[0])
        y_mean = np.average(rows.y, weights=weights)
    roots = np.sqrt(weights / weights.mean())
    solver = clone(model).set_params(fit_intercept=False)
    model.coef_ = partly_penalised(
        (x - x_means) * roots[:, None], (rows.y - y_mean) * roots, rows.keep, lambda *left: solver.fit(*left).coef_
    )
    model.intercept_ = y_mean - x_means @ model.coef_
    model.n_features_in_ = x.shape[1]
    return model


def partly_penalised(x: Array, y: Array, is_free: Array, solve: Callable[[Array, Array], Array]) -> Array:
    """The coefficients, without an intercept. `solve` gives those of columns that are all penalised."""
    if not is_free.any():
        return solve(x, y)
    free = x[:, is_free]
    others = x[:, ~is_free]
    # In columns of one size, so that a column's units never make it look redundant.
    sizes = np.where(free.any(axis=0), np.linalg.norm(free, axis=0), 1)
    regressing = np.linalg.pinv(free / sizes, rcond=_REDUNDANT) / sizes[:, None]
    coefficients = np.zeros(x.shape[1])
    if others.shape[1]:
        coefficients[~is_free] = solve(others - free @ (regressing @ others), y - free @ (regressing @ y))
    coefficients[is_free] = regressing @ (y - others @ coefficients[~is_free])
    return coefficients
