"""The metrics of counts again, for all of a bootstrap at once. `counts.py` has the definitions that these follow."""

import numpy as np

from doubleloop.arrays import Floats
from doubleloop.tasks.metrics.base import Predictions, Resamples


def _counts(rows: Predictions, drawn: Resamples) -> tuple[Floats, Floats, Floats]:
    """By resample and class or label: the rows that are right, that have it, and that are predicted to have it."""
    true = rows.truth
    predicted = rows.output.predicted
    if true.ndim == 1:
        codes = np.arange(len(rows.problem.classes))
        true = true[:, None] == codes
        predicted = predicted[:, None] == codes
    return drawn.weights @ (true * predicted), drawn.weights @ true, drawn.weights @ predicted


def rate(name: str, average: str, rows: Predictions, drawn: Resamples) -> Floats:
    """Precision, recall or F1: averaged over the classes, or with no average that of the positive class."""
    right, true, predicted = _counts(rows, drawn)
    if average == "micro":
        right, true, predicted = (counts.sum(axis=1, keepdims=True) for counts in (right, true, predicted))
    numerator, denominator = {
        "precision": (right, predicted),
        "recall": (right, true),
        "f1": (2 * right, true + predicted),
    }[name]
    rates = numerator / np.where(denominator == 0, 1, denominator)
    if not average:
        return np.where(true > 0, rates, np.nan)[:, rows.problem.positive]
    if average == "weighted":
        shares = true
    elif rows.truth.ndim == 2:
        shares = np.ones_like(true)  # Every label counts, but only the classes that occur.
    else:
        shares = np.where(true + predicted > 0, 1.0, 0.0)
    return np.asarray(np.nan_to_num(np.sum(rates * shares, axis=1) / shares.sum(axis=1)))


def balanced_accuracy(rows: Predictions, drawn: Resamples) -> Floats:
    """The mean recall of the classes that a resample has."""
    right, true, _ = _counts(rows, drawn)
    return np.asarray(np.nanmean(right / true, axis=1))


def agreement(rows: Predictions, drawn: Resamples, *, as_correlation: bool) -> Floats:
    """Cohen's kappa, or Matthews' correlation."""
    right, true, predicted = (counts / drawn.weights.sum(axis=1, keepdims=True) for counts in _counts(rows, drawn))
    by_chance = np.sum(true * predicted, axis=1)
    true_varies, predicted_varies = np.count_nonzero([true, predicted], axis=2) > 1
    spread = np.sqrt(np.abs((1 - np.sum(true**2, axis=1)) * (1 - np.sum(predicted**2, axis=1))))
    value = (right.sum(axis=1) - by_chance) / (spread if as_correlation else 1 - by_chance)
    return np.where(true_varies, np.where(predicted_varies, value, 0), np.nan)
