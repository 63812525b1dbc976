"""Metrics of the errors in a numeric target."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from doubleloop.tasks.metrics.base import UNBOUNDED, Metric, Predictions, scikit_learn, short_names


def _computed_by(function: str) -> Callable[[Predictions], float]:
    return lambda rows: float(scikit_learn(function)(rows.truth, rows.output.predicted, sample_weight=rows.weights))


_loss = partial(Metric, range=UNBOUNDED, loss=True)

METRICS = {
    "r2": Metric(
        "The share of the variance that is explained.",
        _computed_by("r2_score"),
        (-math.inf, 1),
        undefined_where=lambda _, truth: "the true values do not vary" if np.ptp(truth) == 0 else None,
    ),
    "root_mean_squared_error": _loss("RMSE, in the target's units.", _computed_by("root_mean_squared_error")),
    "mean_squared_error": _loss(
        "The mean squared error.",
        _computed_by("mean_squared_error"),
        row_values=lambda rows: (rows.truth - rows.output.predicted) ** 2,
    ),
    "mean_absolute_error": _loss(
        "MAE, in the target's units.",
        _computed_by("mean_absolute_error"),
        row_values=lambda rows: np.abs(rows.truth - rows.output.predicted),
    ),
}
METRICS |= short_names(METRICS, rmse="root_mean_squared_error", mae="mean_absolute_error")
