"""One SVM for each pair of classes and each C, on a ready kernel; and their decisions."""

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
        """By C, pair and test row. Above 0 is for the pair's first class. `place` is each row's line in the kernel."""
        return _decide(self.coefficients, self.intercepts, self.order, self.starts, test_kernel, place)


def fit_pairs(
    kernel: Array, diagonal: Floats, codes: Ints, costs: Sequence[Floats], tol: float, *, shrinks: bool
) -> Machines:
    """`costs` holds each row's cost for each C, rising. `codes` number the classes without gaps."""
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
            own = np.empty((count, count), np.float32)
            signs = np.empty(count)
            own_diagonal = np.empty(count)
            own_costs = np.empty(count)
            for i in range(count):
                rows[i] = order[starts[a] + i if i < firsts else starts[b] + i - firsts]
                signs[i] = 1 if i < firsts else -1
                own_diagonal[i] = diagonal[rows[i]]
            for i in range(count):
                for j in range(count):
                    own[i, j] = kernel[rows[i], rows[j]]
            found = signs
            intercept = 0.0
            was_bounded = True
            for index in range(len(costs)):
                # If no alpha ever reached its cost, a higher cost would take the very same steps.
                if was_bounded:
                    for i in range(count):
                        own_costs[i] = costs[index, rows[i]]
                    found, intercept, was_bounded = solve(own, own_diagonal, signs, own_costs, tol, shrinks)
                for i in range(count):
                    coefficients[index, b if i < firsts else a, rows[i]] = found[i]
                intercepts[index, pair] = intercept
            pair += 1
    return coefficients, intercepts


@compiled
def _decide(coefficients: Floats, intercepts: Floats, order: Ints, starts: Ints, kernel: Floats, place: Ints) -> Floats:
    classes = len(starts) - 1
    pair = 0
    found = np.zeros((len(intercepts), intercepts.shape[1], kernel.shape[1]))
    for a in range(classes):
        for b in range(a + 1, classes):
            for index in range(len(intercepts)):
                total = found[index, pair]
                for own, other in ((a, b), (b, a)):
                    for row in order[starts[own] : starts[own + 1]]:
                        coefficient = coefficients[index, other, row]
                        line = place[row]
                        for tested in range(len(total) if coefficient else 0):
                            total[tested] += coefficient * kernel[line, tested]
                for tested in range(len(total)):
                    total[tested] += intercepts[index, pair]
            pair += 1
    return found


@compiled
def votes_of(decisions: Floats, classes: int) -> tuple[Floats, Floats]:
    """By class and test row: the pairs that it wins, and the sum of the decisions in its favour."""
    votes = np.zeros((classes, decisions.shape[1]))
    sums = np.zeros((classes, decisions.shape[1]))
    pair = 0
    for a in range(classes):
        for b in range(a + 1, classes):
            for row in range(decisions.shape[1]):
                votes[a, row] += decisions[pair, row] > 0
                votes[b, row] += decisions[pair, row] <= 0
                sums[a, row] += decisions[pair, row]
                sums[b, row] -= decisions[pair, row]
            pair += 1
    return votes, sums
