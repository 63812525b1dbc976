"""Metrics of how good the probabilities of the classes are."""

import numpy as np

from doubleloop.tasks.metrics.base import UNBOUNDED, Metric, Predictions, scikit_learn


def _log_loss(rows: Predictions) -> float:
    labels, scores = np.arange(len(rows.problem.classes)), rows.output.class_scores("probabilities")
    return float(scikit_learn("log_loss")(rows.truth, scores, labels=labels, sample_weight=rows.weights))


def _brier_score(rows: Predictions) -> float:
    brier, scores = scikit_learn("brier_score_loss"), rows.output.class_scores("probabilities")
    if rows.problem.is_binary:
        return float(brier(rows.truth == 1, scores[:, 1], sample_weight=rows.weights))
    return float(brier(rows.truth, scores, labels=np.arange(scores.shape[1]), sample_weight=rows.weights))


METRICS = {
    "log_loss": Metric(
        "The mean negative log probability of the true class.", _log_loss, UNBOUNDED, loss=True, needs="probabilities"
    ),
    # Summed over more than two classes, it reaches 2.
    "brier_score": Metric(
        "The mean squared error of the probabilities.", _brier_score, (0, 2), loss=True, needs="probabilities"
    ),
}
