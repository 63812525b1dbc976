"""The criterion of least squares for regression trees (Breiman, Friedman, Olshen and Stone 1984).

The predictions must equal those of scikit-learn's trees with the criterion "squared_error" to the last bit. Rounding
decides between equally good cuts, so each sum takes its terms in the order that scikit-learn's does.
"""

from typing import NamedTuple

import numpy as np

from doubleloop.arrays import Array, Floats
from doubleloop_worker.training.shortcuts.compiling import inlined
from doubleloop_worker.training.shortcuts.trees.ordering import SAME

_EPSILON = np.finfo(float).eps
# The places in `sums`.
_WEIGHT, _TOTAL, _SQUARES = range(3)


class SquaredError(NamedTuple):
    """The `Criterion` for numbers: each row's target, whether all sums of them are exact, and the node's sums."""

    y: Floats
    is_exact: bool
    sums: Floats

    @staticmethod
    def of(y: Floats, *, has_whole_weights: bool) -> "SquaredError":
        """The criterion for these targets. It predicts their mean."""
        is_exact = has_whole_weights and np.array_equal(y, y.round()) and len(y) * np.abs(y).max() ** 2 < 2.0**53
        return SquaredError(np.array(y, float), bool(is_exact), np.empty(3))

    def needs_order(self) -> bool:
        """Unless targets and weights are whole numbers."""
        return not self.is_exact

    def enter(self, rows: Array, weights: Floats) -> float:
        """Sum the node, and give its variance."""
        weight, total, squares = _sums(rows, self.y, weights)
        self.sums[_WEIGHT] = weight
        self.sums[_TOTAL] = total
        self.sums[_SQUARES] = squares
        return _variance(weight, total, squares)

    def best_cut(self, rows: Array, values: Array, weights: Floats, leaf: int, best: float) -> tuple[float, int]:
        """The merit is the sum over both sides of the squared total over the weight."""
        weight = self.sums[_WEIGHT]
        total = self.sums[_TOTAL]
        left_weight = 0.0
        left_total = 0.0
        last_cut = 0
        best_left = 0
        for place in range(len(rows) - leaf):
            row = rows[place]
            left = place + 1
            left_weight += weights[row]
            left_total += weights[row] * self.y[row]
            is_cut = (values[rows[left]] > values[row] + SAME) & (left >= leaf)
            if is_cut & (left - last_cut > len(rows) - left):
                left_weight, left_total = _all_but(rows[left:], self.y, weights, weight, total)
            last_cut = left if is_cut else last_cut
            right_weight = weight - left_weight
            left_square = left_total * left_total
            right_square = (total - left_total) * (total - left_total)
            # Most cuts are plainly worse, which can be seen without dividing.
            to_beat = best * (1 - 16 * _EPSILON) * left_weight * right_weight
            if is_cut & (left_square * right_weight + right_square * left_weight >= to_beat):
                merit = left_square / left_weight + right_square / right_weight
                if merit > best:
                    best = merit
                    best_left = left
        return best, best_left

    def judge(self, rows: Array, left: int, weights: Floats, impurity: float) -> tuple[bool, float, float]:
        """A cut is kept unless, through rounding, it raises the variance."""
        weight = self.sums[_WEIGHT]
        total = self.sums[_TOTAL]
        left_weight, left_total, left_squares = _sums(rows[:left], self.y, weights)
        if left > len(rows) - left:
            left_weight, left_total = _all_but(rows[left:], self.y, weights, weight, total)
        right_weight = weight - left_weight
        of_left = _variance(left_weight, left_total, left_squares)
        of_right = _variance(right_weight, total - left_total, self.sums[_SQUARES] - left_squares)
        gain = impurity - right_weight / weight * of_right - left_weight / weight * of_left
        is_kept = gain >= 0 or weight / _sum_of(weights) * gain + _EPSILON >= 0
        return is_kept, of_left, of_right

    def add_leaf(self, rows: Array, weights: Floats, tested: Array, total: Floats) -> None:
        """Add the mean."""
        for row in tested:
            total[row, 0] += self.sums[_TOTAL] / self.sums[_WEIGHT]


@inlined
def _sums(rows: Array, y: Floats, weights: Floats) -> tuple[float, float, float]:
    """The rows' weight, and the weighted sums of their targets and of the squares of those."""
    weight = 0.0
    total = 0.0
    squares = 0.0
    for row in rows:
        weight += weights[row]
        total += weights[row] * y[row]
        squares += weights[row] * y[row] * y[row]
    return weight, total, squares


@inlined
def _all_but(rows: Array, y: Floats, weights: Floats, weight: float, total: float) -> tuple[float, float]:
    """The node's weight and total without these rows, which is how a cut is reached when the end is nearer."""
    for row in rows[::-1]:
        weight -= weights[row]
        total -= weights[row] * y[row]
    return weight, total


@inlined
def _variance(weight: float, total: float, squares: float) -> float:
    return squares / weight - (total / weight) * (total / weight)


@inlined
def _sum_of(weights: Floats) -> float:
    total = 0.0
    for weight in weights:
        total += weight
    return total
