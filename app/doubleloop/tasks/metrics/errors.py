"""Metrics of the errors in a numeric target, in scikit-learn's order of operations."""

import math
from functools import partial

import numpy as np

from doubleloop.arrays import Floats
from doubleloop.tasks.metrics.base import UNBOUNDED, Metric, Predictions, Resamples, short_names


def _squares(rows: Predictions) -> Floats:
    return np.asarray((rows.truth - rows.output.predicted) ** 2)


def _distances(rows: Predictions) -> Floats:
    return np.asarray(np.abs(rows.truth - rows.output.predicted))


def _mean_square(rows: Predictions) -> float:
    return float(np.average(_squares(rows), weights=rows.weights))


def _r2(rows: Predictions) -> float:
    weights = 1.0 if rows.weights is None else rows.weights
    mean = np.average(rows.truth, weights=rows.weights)
    return float(1 - np.sum(weights * _squares(rows)) / np.sum(weights * (rows.truth - mean) ** 2))


def _resampled_r2(rows: Predictions, drawn: Resamples) -> Floats:
    centred = rows.truth - rows.truth.mean()
    mean_square = drawn.means(centred**2)
    variance = mean_square - drawn.means(centred) ** 2
    return 1 - drawn.means(_squares(rows)) / np.where(variance > 1e-12 * mean_square, variance, np.nan)


_loss = partial(Metric, range=UNBOUNDED, loss=True, in_target_units=True)

METRICS = {
    "r2": Metric(
        "The share of the variance that is explained.",
        _r2,
        (-math.inf, 1),
        undefined_where=lambda _, truth: "the true values do not vary" if np.ptp(truth) == 0 else None,
        of_resamples=_resampled_r2,
        is_relative_to_spread=True,
    ),
    "root_mean_squared_error": _loss(
        "RMSE, in the target's units.",
        lambda rows: math.sqrt(_mean_square(rows)),
        of_resamples=lambda rows, drawn: np.sqrt(drawn.means(_squares(rows))),
    ),
    "mean_squared_error": _loss("The mean squared error.", _mean_square, row_values=_squares),
    "mean_absolute_error": _loss(
        "MAE, in the target's units.",
        lambda rows: float(np.average(_distances(rows), weights=rows.weights)),
        row_values=_distances,
    ),
}
METRICS |= short_names(METRICS, rmse="root_mean_squared_error", mae="mean_absolute_error")
