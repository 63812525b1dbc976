"""The coefficients of a Cox model with weights, late entry or strata, or with kept columns that have no penalty."""

import warnings
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.linalg import cholesky, solve_triangular
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import Lasso
from sklearn.utils import check_array

from .least_squares import partly_penalised
from .partial_likelihood import PartialLikelihood
from .rows import Array, Rows

_MOST_HALVINGS = 40
_FEWEST_JOINING = 10
# Gives columns that determine each other, as those of one category do, a curvature that can be factored.
_DAMPING = 1e-7
_NOT_CONVERGED = "The Cox model did not converge. Give it a larger alpha or n_iter."


def fit_coefficients(model: Any, rows: Rows, l1_ratio: float, strata: Array | None = None) -> None:
    """Give a CoxPHSurvivalAnalysis the coefficients for these rows, as its own parameters ask."""
    if not rows.y["event"].any():
        raise ValueError("These training rows have no event.")
    x = within_strata(check_array(rows.x, dtype=float), strata)
    is_free = np.zeros(x.shape[1], bool) if rows.keep is None else rows.keep
    is_used = np.ptp(x, axis=0) > 0 if model.alpha else estimable_columns(x)
    if model.alpha and is_free.any():
        if is_free.sum() >= len(x):
            raise ValueError(f"{is_free.sum()} kept columns are too many for {len(x)} rows. Keep fewer.")
        is_used[is_free] = estimable_columns(x[:, is_free])
    rows = replace(rows, x=x[:, is_used], keep=is_free[is_used])
    if l1_ratio:
        of_used = _elastic_net(rows, strata, model.alpha, l1_ratio, model.n_iter, model.tol)
    else:
        penalties = model.alpha * ~is_free[is_used]
        of_used = _newton(PartialLikelihood(rows, model.ties, strata), penalties, model.n_iter, model.tol)
    set_coefficients(model, is_used, of_used)


def set_coefficients(model: Any, kept: Array, of_kept: Array) -> None:
    """Give the model these coefficients for the kept columns, and 0 for the others."""
    model.coef_ = np.zeros(len(kept))
    model.coef_[kept] = of_kept
    model.n_features_in_ = len(kept)


def estimable_columns(x: Array) -> Array:
    """Whether each centred column gets a coefficient without a penalty. As in R, not if the others determine it."""
    count, width = x.shape
    if width >= count:
        raise ValueError(f"A plain Cox model cannot fit {width} columns to {count} rows. Give it an alpha.")
    left = np.abs(np.diag(np.linalg.qr(x[:, ::-1], mode="r")))[::-1]
    return np.asarray((left > 1e-7 * np.linalg.norm(x, axis=0)) & (np.ptp(x, axis=0) > 0))


def within_strata(x: Array, strata: Array | None) -> Array:
    """The columns, centred in each stratum, which leaves the likelihood as it is. One that is constant in each is 0."""
    strata = np.zeros(len(x)) if strata is None else strata
    centred = np.empty(x.shape)
    for value in np.unique(strata):
        part = x[strata == value]
        centred[strata == value] = (part - part.mean(axis=0)) * (np.ptp(part, axis=0) > 0)
    return centred


def _newton(likelihood: PartialLikelihood, alpha: Array, most_steps: int, tol: float) -> Array:
    coefficients: Array = np.zeros(likelihood.x.shape[1])
    loss, gradient, curvature = likelihood.penalised(coefficients, alpha)
    # Steps are solved for in columns of one size, so that a column's units never make it look redundant.
    sizes = np.sqrt(np.sum(likelihood.x**2, axis=0) + alpha)
    for _ in range(most_steps):
        step = np.linalg.lstsq(curvature / np.outer(sizes, sizes), gradient / sizes, rcond=1e-13)[0] / sizes
        # The loss has a level that depends on the weights' units, so the fall that the step promises is judged instead.
        if gradient @ step <= tol * likelihood.weights.mean():
            return np.asarray(coefficients - step)
        for _ in range(_MOST_HALVINGS):
            with np.errstate(all="ignore"):
                tried = likelihood.penalised(coefficients - step, alpha)
            if np.isfinite(tried[0]) and np.isfinite(tried[2]).all() and tried[0] <= loss + 1e-13 * abs(loss):
                break
            step /= 2
        else:
            break
        coefficients = coefficients - step
        loss, gradient, curvature = tried
    warnings.warn(_NOT_CONVERGED, ConvergenceWarning, stacklevel=2)
    return coefficients


def _elastic_net(rows: Rows, strata: Array | None, alpha: float, l1_ratio: float, most_steps: int, tol: float) -> Array:
    """With glmnet's penalty, by proximal Newton steps in the columns that are in use or most want to be."""
    likelihood = PartialLikelihood(rows, "breslow", strata)
    total = likelihood.weights.sum()
    lasso = total * alpha * l1_ratio
    assert rows.keep is not None
    is_free = rows.keep
    ridge = total * alpha * (1 - l1_ratio) * ~is_free

    def penalised(point: Array) -> tuple[float, Array]:
        with np.errstate(all="ignore"):
            loss, expected = likelihood.loss_and_expected(point)
        return loss + lasso * np.abs(point[~is_free]).sum() + point @ (ridge * point) / 2, expected

    coefficients: Array = np.zeros(rows.x.shape[1])
    loss, expected = penalised(coefficients)
    for _ in range(most_steps):
        is_used = is_free | (coefficients != 0)
        used = np.flatnonzero(is_used)
        pull = np.abs((likelihood.observed - expected) @ rows.x) * ~is_used
        joining = np.argsort(-pull)[: min(np.count_nonzero(pull > lasso), max(len(used), _FEWEST_JOINING))]
        active = np.union1d(used, joining)
        if not len(active):
            return coefficients
        narrow = PartialLikelihood(replace(rows, x=rows.x[:, active]), "breslow", strata)
        step = np.zeros(len(coefficients))
        _, gradient, curvature = narrow.penalised(coefficients[active], ridge[active])
        step[active] = _lasso_step(coefficients[active], gradient, curvature, lasso, is_free[active])
        for _ in range(_MOST_HALVINGS):
            tried, expected = penalised(coefficients + step)
            if np.isfinite(tried) and tried <= loss + 1e-13 * abs(loss):
                break
            step /= 2
        else:
            break
        coefficients = coefficients + step
        if loss - tried <= tol * total / len(rows.y):
            return coefficients
        loss = tried
    warnings.warn(_NOT_CONVERGED, ConvergenceWarning, stacklevel=2)
    return coefficients


def _lasso_step(start: Array, gradient: Array, curvature: Array, penalty: float, is_free: Array) -> Array:
    """The step towards the least of a quadratic plus an L1 penalty, which is posed to scikit-learn as least squares."""
    root = cholesky(curvature + np.diag(_DAMPING * np.diag(curvature)))
    squares = Lasso(
        penalty / len(start), fit_intercept=False, precompute=True, max_iter=200, tol=1e-12, warm_start=True
    )
    squares.coef_ = start[~is_free]
    # It need only come closer, as more steps follow.
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        target = root @ start - solve_triangular(root, gradient, trans="T")
        least = partly_penalised(root, target, is_free, lambda x, y: squares.fit(x, y).coef_)
    return np.asarray(least - start)
