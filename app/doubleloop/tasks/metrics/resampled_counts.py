"""The metrics of counts again, for all of a bootstrap at once. `counts.py` has the definitions that these follow."""

import numpy as np

from doubleloop.arrays import Floats
from doubleloop.tasks.metrics.base import Predictions, Resamples


def _counts(rows: Predictions, drawn: Resamples) -> tuple[Floats, Floats, Floats]:
    """By resample and class or label: the rows that are right, that have it, and that are said to have it."""
    true = rows.truth
    said = rows.output.predicted
    if true.ndim == 1:
        true, said = (each[:, None] == np.arange(len(rows.problem.classes)) for each in (true, said))
    return drawn.weights @ (true * said), drawn.weights @ true, drawn.weights @ said


def rate(name: str, average: str, rows: Predictions, drawn: Resamples) -> Floats:
    """Precision, recall or F1: averaged over the classes, or with no average that of the positive class."""
    right, true, said = _counts(rows, drawn)
    if average == "micro":
        right, true, said = (each.sum(axis=1, keepdims=True) for each in (right, true, said))
    above, below = {"precision": (right, said), "recall": (right, true), "f1": (2 * right, true + said)}[name]
    rates = above / np.where(below == 0, 1, below)
    if not average:
        return np.where(true > 0, rates, np.nan)[:, rows.problem.positive]
    shares = true if average == "weighted" else (true + said > 0) | (rows.truth.ndim == 2)
    return np.asarray(np.nan_to_num(np.sum(rates * shares, axis=1) / shares.sum(axis=1)))


def balanced_accuracy(rows: Predictions, drawn: Resamples) -> Floats:
    """The mean recall of the classes that a resample has."""
    right, true, _ = _counts(rows, drawn)
    return np.asarray(np.nanmean(right / true, axis=1))


def agreement(rows: Predictions, drawn: Resamples, *, as_correlation: bool) -> Floats:
    """Cohen's kappa, or Matthews' correlation."""
    right, true, said = (each / drawn.weights.sum(axis=1, keepdims=True) for each in _counts(rows, drawn))
    by_chance = np.sum(true * said, axis=1)
    true_varies, said_varies = np.count_nonzero([true, said], axis=2) > 1
    spread = np.sqrt(np.abs((1 - np.sum(true**2, axis=1)) * (1 - np.sum(said**2, axis=1))))
    found = (right.sum(axis=1) - by_chance) / (spread if as_correlation else 1 - by_chance)
    return np.where(true_varies, np.where(said_varies, found, 0), np.nan)
