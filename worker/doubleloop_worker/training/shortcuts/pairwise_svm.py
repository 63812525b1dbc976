"""One SVM for each pair of classes and each C, on a ready kernel; and their decisions.

This is the one-against-one scheme of Knerr, Personnaz and Dreyfus (1990), as LIBSVM (Chang and Lin 2011) has it. The
decisions must equal those of scikit-learn's `SVC(decision_function_shape="ovo")` to the last bit.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from doubleloop.arrays import Array, Floats, Ints
from doubleloop_worker.training.shortcuts.compiling import compiled
from doubleloop_worker.training.shortcuts.smo_kernel import solve


@dataclass(frozen=True)
class Machines:
    """For each C: every row's coefficient against each class, and the intercept of every pair of classes."""

    coefficients: Floats
    intercepts: Floats
    # The rows in order of their class, and where each class starts among them.
    order: Ints
    starts: Ints

    def support(self) -> Array:
        """Whether any machine uses each row."""
        return np.asarray(self.coefficients.any(axis=(0, 1)))

    def decisions(self, test_kernel: Floats, place: Ints) -> Floats:
        """The decision values by C, pair and test row. Above 0 is for the pair's first class.

        `place` is each training row's line in the kernel.
        """
        return _decide(self.coefficients, self.intercepts, self.order, self.starts, test_kernel, place)


def fit_pairs(
    kernel: Array, diagonal: Floats, codes: Ints, costs: Sequence[Floats], tol: float, *, shrinks: bool
) -> Machines:
    """Fit a machine for each pair of classes and each C.

    `costs` holds each row's cost for each C, rising. `codes` number the classes without gaps.
    """
    order = np.argsort(codes, kind="stable")
    starts = np.append(0, np.cumsum(np.bincount(codes)))
    return Machines(*_fit(kernel, diagonal, order, starts, np.array(costs), tol, shrinks), order, starts)


@compiled
def _fit(
    kernel: Array, diagonal: Floats, order: Ints, starts: Ints, costs: Floats, tol: float, shrinks: bool
) -> tuple[Floats, Floats]:
    classes = len(starts) - 1
    pair = 0
    coefficients = np.zeros((len(costs), classes, len(order)))
    intercepts = np.empty((len(costs), classes * (classes - 1) // 2))
    for a in range(classes):
        for b in range(a + 1, classes):
            firsts = starts[a + 1] - starts[a]
            count = firsts + starts[b + 1] - starts[b]
            rows = np.empty(count, np.uint32)
            pair_kernel = np.empty((count, count), np.float32)
            signs = np.empty(count)
            pair_diagonal = np.empty(count)
            pair_costs = np.empty(count)
            for i in range(count):
                rows[i] = order[starts[a] + i if i < firsts else starts[b] + i - firsts]
                signs[i] = 1 if i < firsts else -1
                pair_diagonal[i] = diagonal[rows[i]]
            for i in range(count):
                for j in range(count):
                    pair_kernel[i, j] = kernel[rows[i], rows[j]]
            solution = signs
            intercept = 0.0
            was_bounded = True
            for index in range(len(costs)):
                # If no alpha ever reached its cost, a higher cost would take the very same steps.
                if was_bounded:
                    for i in range(count):
                        pair_costs[i] = costs[index, rows[i]]
                    solution, intercept, was_bounded = solve(
                        pair_kernel, pair_diagonal, signs, signs, pair_costs, tol, shrinks
                    )
                for i in range(count):
                    coefficients[index, b if i < firsts else a, rows[i]] = solution[i]
                intercepts[index, pair] = intercept
            pair += 1
    return coefficients, intercepts


@compiled
def _decide(coefficients: Floats, intercepts: Floats, order: Ints, starts: Ints, kernel: Floats, place: Ints) -> Floats:
    classes = len(starts) - 1
    pair = 0
    decisions = np.zeros((len(intercepts), intercepts.shape[1], kernel.shape[1]))
    for a in range(classes):
        for b in range(a + 1, classes):
            for index in range(len(intercepts)):
                total = decisions[index, pair]
                for side, other in ((a, b), (b, a)):
                    for row in order[starts[side] : starts[side + 1]]:
                        coefficient = coefficients[index, other, row]
                        line = place[row]
                        if coefficient == 0:
                            continue
                        for tested in range(len(total)):
                            total[tested] += coefficient * kernel[line, tested]
                for tested in range(len(total)):
                    total[tested] += intercepts[index, pair]
            pair += 1
    return decisions


@compiled
def votes_of(decisions: Floats, classes: int) -> tuple[Floats, Floats]:
    """By class and test row: the pairs that it wins, and the sum of the decisions in its favour."""
    votes = np.zeros((classes, decisions.shape[1]))
    sums = np.zeros((classes, decisions.shape[1]))
    pair = 0
    for a in range(classes):
        for b in range(a + 1, classes):
            for row in range(decisions.shape[1]):
                votes[a, row] += 1 if decisions[pair, row] > 0 else 0
                votes[b, row] += 1 if decisions[pair, row] <= 0 else 0
                sums[a, row] += decisions[pair, row]
                sums[b, row] -= decisions[pair, row]
            pair += 1
    return votes, sums
