"""Gini's criterion for classes (Breiman, Friedman, Olshen and Stone 1984).

The class shares must equal `RandomForestClassifier.predict_proba` to the last bit. The rows' weights are whole numbers,
so no sum depends on its order.
"""

from typing import NamedTuple

import numpy as np

from doubleloop.arrays import Array, Floats, Ints
from doubleloop_worker.training.shortcuts.trees.ordering import SAME

_EPSILON = np.finfo(float).eps


class Gini(NamedTuple):
    """The `Criterion` for classes: each row's code, and the weight of each class in the node and left of a cut."""

    codes: Array
    in_node: Ints
    on_left: Ints

    @staticmethod
    def of(y: Array) -> "Gini":
        """The criterion for these targets. It predicts the share of each class that they hold."""
        classes, codes = np.unique(y, return_inverse=True)
        return Gini(codes.astype(np.uint32), np.empty(len(classes), np.int64), np.empty(len(classes), np.int64))

    def needs_order(self) -> bool:
        """Never."""
        return False

    def enter(self, rows: Array, weights: Floats) -> float:
        """Count the classes, and give how many more than one there are."""
        for code in range(len(self.in_node)):
            self.in_node[code] = 0
        for row in rows:
            self.in_node[self.codes[row]] += int(weights[row])
        present = 0
        for weight in self.in_node:
            present += weight > 0
        return present - 1.0

    def best_cut(self, rows: Array, values: Array, weights: Floats, leaf: int, best: float) -> tuple[float, int]:
        """The merit is minus the sum of each side's weight times its impurity."""
        weight = 0
        left_total = 0
        left_squares = 0
        right_squares = 0
        best_left = 0
        for code in range(len(self.in_node)):
            self.on_left[code] = 0
            weight += self.in_node[code]
            right_squares += self.in_node[code] * self.in_node[code]
        for place in range(len(rows) - leaf):
            row = rows[place]
            moved = int(weights[row])
            code = self.codes[row]
            left_squares += moved * (2 * self.on_left[code] + moved)
            right_squares -= moved * (2 * (self.in_node[code] - self.on_left[code]) - moved)
            self.on_left[code] += moved
            left_total += moved
            left_weight = float(left_total)
            right_weight = float(weight - left_total)
            # Most cuts are plainly worse, which can be seen without dividing.
            purity = left_squares * right_weight + right_squares * left_weight
            purity_to_beat = (best + weight * (1 - 64 * _EPSILON)) * left_weight * right_weight
            if purity < purity_to_beat or place + 1 < leaf:
                continue
            left_gini = 1 - left_squares / (left_weight * left_weight)
            right_gini = 1 - right_squares / (right_weight * right_weight)
            merit = -right_weight * right_gini - left_weight * left_gini
            if values[rows[place + 1]] > values[row] + SAME and merit > best:
                best = merit
                best_left = place + 1
        return best, best_left

    def judge(self, rows: Array, left: int, weights: Floats, impurity: float) -> tuple[bool, float, float]:
        """Every cut is kept."""
        return True, np.nan, np.nan

    def add_leaf(self, rows: Array, weights: Floats, tested: Array, total: Floats) -> None:
        """Add each class's share."""
        weight = 0
        for of_class in self.in_node:
            weight += of_class
        for row in tested:
            for code in range(len(self.in_node)):
                total[row, code] += self.in_node[code] / weight
