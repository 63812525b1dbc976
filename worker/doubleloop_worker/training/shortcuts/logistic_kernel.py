"""Each row's logistic loss and its slope, rounded as scikit-learn rounds them.

Two classes use Mächler's (2012) evaluation of log(1 + exp(x)), and more use the log-sum-exp that is shifted by its
largest term (Blanchard, Higham and Higham 2021). They must equal `loss_gradient` of scikit-learn's `HalfBinomialLoss`
and `HalfMultinomialLoss` to the last bit.
"""

import math

import numpy as np

from doubleloop.arrays import Floats, Ints
from doubleloop_worker.training.shortcuts.compiling import compiled


@compiled
def row_losses(raw: Floats, intercepts: Floats, y: Ints, weights: Floats, total: float) -> Floats:
    """The weighted losses. `raw` has one column for two classes, and is overwritten with the mean loss's slopes."""
    losses = np.empty(len(y))
    for row in range(len(y)):
        for column in range(len(intercepts)):
            raw[row, column] += intercepts[column]
        if len(intercepts) == 1:
            loss, raw[row, 0] = _of_two(raw[row, 0], float(y[row]))
        else:
            loss = _of_many(raw, row, y[row])
        losses[row] = loss * weights[row]
        for column in range(len(intercepts)):
            raw[row, column] = raw[row, column] * weights[row] / total
    return losses


@compiled
def soft_losses(raw: Floats, targets: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """The weighted losses and their slopes for two classes, where a target may lie between 0 and 1."""
    losses = np.empty(len(raw))
    slopes = np.empty(len(raw))
    for row in range(len(raw)):
        loss, slope = _of_two(raw[row], targets[row])
        losses[row] = loss * weights[row]
        slopes[row] = slope * weights[row]
    return losses, slopes


@compiled
def _of_two(raw: float, y: float) -> tuple[float, float]:
    """One row's loss and slope for two classes, by Mächler's four ranges for log(1 + exp(x))."""
    small = math.exp(raw if raw <= -2 else -raw)
    soft = math.log1p(small) if -37 < raw <= 18 else small
    if raw <= -37:
        return soft - y * raw, small - y
    if raw <= -2:
        return soft - y * raw, ((1 - y) * small - y) / (1 + small)
    return soft + (1 - y) * raw, ((1 - y) - y * small) / (1 + small)


@compiled
def _of_many(raw: Floats, row: int, y: int) -> float:
    """One row's loss for more than two classes. Its line of `raw` is overwritten with the slopes."""
    of_true_class = raw[row, y]
    highest = -np.inf
    total = 0.0
    for column in range(raw.shape[1]):
        highest = max(highest, raw[row, column])
    for column in range(raw.shape[1]):
        raw[row, column] = math.exp(raw[row, column] - highest)
        total += raw[row, column]
    for column in range(raw.shape[1]):
        raw[row, column] = raw[row, column] / total - (1.0 if column == y else 0.0)
    return float(math.log(total) + highest - of_true_class)
