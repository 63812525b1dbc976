"""The coefficients of a Cox model with weights, late entry or strata, which scikit-survival does not take."""

import warnings
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import ElasticNet
from sklearn.utils import check_array

from .partial_likelihood import PartialLikelihood
from .rows import Array, Rows

_MOST_HALVINGS = 40
_NOT_CONVERGED = "The Cox model did not converge. Give it a larger alpha or n_iter."


def fit_coefficients(model: Any, rows: Rows, l1_ratio: float, strata: Array | None = None) -> None:
    """Give a CoxPHSurvivalAnalysis the coefficients for these rows, as its own parameters ask."""
    if not rows.y["event"].any():
        raise ValueError("These training rows have no event.")
    x = within_strata(check_array(rows.x, dtype=float), strata)
    kept = np.ptp(x, axis=0) > 0 if model.alpha else estimable_columns(x)
    likelihood = PartialLikelihood(replace(rows, x=x[:, kept]), model.ties, strata)
    solve = partial(_elastic_net, l1_ratio=l1_ratio) if l1_ratio and kept.any() else _newton
    set_coefficients(model, kept, solve(likelihood, model.alpha, most_steps=model.n_iter, tol=model.tol))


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


def _newton(likelihood: PartialLikelihood, alpha: float, most_steps: int, tol: float) -> Array:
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


def _elastic_net(likelihood: PartialLikelihood, alpha: float, l1_ratio: float, most_steps: int, tol: float) -> Array:
    """By penalised least squares on a working response, again and again, as in glmnet (Simon et al. 2011)."""
    total = likelihood.weights.sum()
    events = likelihood.observed

    def penalised(point: Array) -> tuple[float, Array]:
        with np.errstate(all="ignore"):
            loss, expected = likelihood.loss_and_expected(point)
        return loss / total + alpha * (l1_ratio * np.abs(point).sum() + (1 - l1_ratio) * (point @ point) / 2), expected

    # Its loss is a mean over the expected events, which add up to the observed ones.
    squares = ElasticNet(alpha * total / events.sum(), l1_ratio=l1_ratio, tol=tol, max_iter=10_000, warm_start=True)
    coefficients: Array = np.zeros(likelihood.x.shape[1])
    loss, expected = penalised(coefficients)
    for _ in range(most_steps):
        expected = expected.clip(0)
        working = likelihood.x @ coefficients + np.divide(
            events - expected, expected, out=np.zeros(len(events)), where=expected > 0
        )
        step = squares.fit(likelihood.x, working, sample_weight=expected).coef_ - coefficients
        for _ in range(_MOST_HALVINGS):
            tried, expected = penalised(coefficients + step)
            if np.isfinite(tried) and tried <= loss + 1e-13 * abs(loss):
                break
            step /= 2
        else:
            break
        coefficients = coefficients + step
        # The steps shrink only by a share each, so the last must gain far less than is asked of the whole.
        if loss - tried <= tol / 1000:
            return coefficients
        loss = tried
    warnings.warn(_NOT_CONVERGED, ConvergenceWarning, stacklevel=2)
    return coefficients
