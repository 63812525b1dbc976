"""Metrics of the errors in a numeric target."""

import math
from collections.abc import Callable

import numpy as np

from doubleloop.tasks.metrics.base import UNBOUNDED, Metric, Predictions, scikit_learn, short_names


def _computed_by(function: str) -> Callable[[Predictions], float]:
    return lambda rows: float(scikit_learn(function)(rows.truth, rows.output.predicted, sample_weight=rows.weights))


METRICS = {
    "r2": Metric(
        "The share of the variance that is explained.",
        _computed_by("r2_score"),
        (-math.inf, 1),
        undefined_where=lambda _, truth: "the true values do not vary" if np.ptp(truth) == 0 else None,
    ),
    **{
        name: Metric(description, _computed_by(name), UNBOUNDED, loss=True)
        for name, description in {
            "root_mean_squared_error": "RMSE, in the target's units.",
            "mean_squared_error": "The mean squared error.",
            "mean_absolute_error": "MAE, in the target's units.",
        }.items()
    },
}
METRICS |= short_names(METRICS, rmse="root_mean_squared_error", mae="mean_absolute_error")
