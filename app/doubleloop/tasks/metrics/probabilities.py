"""Metrics of how good the probabilities of the classes are."""

import numpy as np

from doubleloop.arrays import Floats
from doubleloop.tasks.metrics.base import UNBOUNDED, Metric, Predictions, scikit_learn


def _log_loss(rows: Predictions) -> float:
    labels, scores = np.arange(len(rows.problem.classes)), rows.output.class_scores("probabilities")
    return float(scikit_learn("log_loss")(rows.truth, scores, labels=labels, sample_weight=rows.weights))


def _brier_score(rows: Predictions) -> float:
    brier, scores = scikit_learn("brier_score_loss"), rows.output.class_scores("probabilities")
    if rows.problem.is_binary:
        return float(brier(rows.truth == 1, scores[:, 1], sample_weight=rows.weights))
    return float(brier(rows.truth, scores, labels=np.arange(scores.shape[1]), sample_weight=rows.weights))


def _log_losses(rows: Predictions) -> Floats:
    of_truth = rows.output.class_scores("probabilities")[np.arange(len(rows.truth)), rows.truth]
    losses: Floats = -np.log(np.maximum(of_truth, np.finfo(float).eps))
    return losses


def _squared_errors(rows: Predictions) -> Floats:
    scores = rows.output.class_scores("probabilities")
    errors: Floats = (scores - (rows.truth[:, None] == np.arange(scores.shape[1]))) ** 2
    return errors[:, 1] if rows.problem.is_binary else errors.sum(axis=1)


METRICS = {
    "log_loss": Metric(
        "The mean negative log probability of the true class.",
        _log_loss,
        UNBOUNDED,
        loss=True,
        needs="probabilities",
        row_values=_log_losses,
    ),
    # Summed over more than two classes, it reaches 2.
    "brier_score": Metric(
        "The mean squared error of the probabilities.",
        _brier_score,
        (0, 2),
        loss=True,
        needs="probabilities",
        row_values=_squared_errors,
        binary_range=(0, 1),
    ),
}
