"""Metrics of how good the probabilities of the classes are."""

import numpy as np

from doubleloop.arrays import Floats
from doubleloop.tasks.metrics.base import UNBOUNDED, Metric, Predictions

_EPSILON = np.finfo(float).eps


def _log_losses(rows: Predictions) -> Floats:
    of_truth = rows.output.class_scores("probabilities")[np.arange(len(rows.truth)), rows.truth]
    losses: Floats = -np.log(np.clip(of_truth, _EPSILON, 1 - _EPSILON))
    return losses


def _squared_errors(rows: Predictions) -> Floats:
    scores = rows.output.class_scores("probabilities")
    errors: Floats = (scores - (rows.truth[:, None] == np.arange(scores.shape[1]))) ** 2
    return errors[:, 1] if rows.problem.is_binary else errors.sum(axis=1)


METRICS = {
    "log_loss": Metric(
        "The mean negative log probability of the true class.",
        lambda rows: float(np.average(_log_losses(rows), weights=rows.weights)),
        UNBOUNDED,
        loss=True,
        needs="probabilities",
        row_values=_log_losses,
    ),
    # Summed over more than two classes, it reaches 2.
    "brier_score": Metric(
        "The mean squared error of the probabilities.",
        lambda rows: float(np.average(_squared_errors(rows), weights=rows.weights)),
        (0, 2),
        loss=True,
        needs="probabilities",
        row_values=_squared_errors,
        binary_range=(0, 1),
    ),
}
