"""The nearest rows from a matrix of products, their ties, and their vote for every k at once.

The rule is that of Fix and Hodges (1951) and Cover and Hart (1967), with a search by brute force. The vote must equal
`KNeighborsClassifier.predict` of scikit-learn wherever `ambiguous_edges` finds no tie that could change it.
"""

import numpy as np

from doubleloop.arrays import Array, Floats, Ints
from doubleloop_worker.training.shortcuts.compiling import compiled


@compiled
def keep_nearest(products: Floats, squares: Floats, nearest: Floats, columns: Ints) -> None:
    """Writes each line's least values of `products + squares` to `nearest`, rising, and their places to `columns`."""
    count = nearest.shape[1]
    width = len(squares)
    values = np.empty(width)
    least = np.empty(min(16 * (count // 8 + 1), width))
    for line in range(len(products)):
        for column in range(width):
            values[column] = products[line, column] + squares[column]
        bound = _bound(values, least, count)
        size = 0
        for column in range(width):
            value = values[column]
            if value <= bound:
                size = min(size + 1, count)
                place = size - 1
                while place and nearest[line, place - 1] > value:
                    nearest[line, place] = nearest[line, place - 1]
                    columns[line, place] = columns[line, place - 1]
                    place -= 1
                nearest[line, place] = value
                columns[line, place] = column
                if size == count:
                    bound = nearest[line, count - 1]


@compiled
def _bound(values: Floats, least: Floats, count: int) -> float:
    """A number that at least `count` values do not pass, and few more: from the least of each of some lanes."""
    lanes = len(least)
    bound = -np.inf
    least[:] = np.inf
    for start in range(0, len(values) - lanes + 1, lanes):
        for lane in range(lanes):
            value = values[np.uint64(start + lane)]
            least[lane] = value if value < least[lane] else least[lane]
    for candidate in least:
        below = 0
        for lane in range(lanes):
            below += 1 if least[lane] < candidate else 0
        bound = max(bound, candidate if below < count else bound)
    return bound


@compiled
def ambiguous_edges(squares: Floats, targets: Floats, noise: float, sees_all: bool) -> Array:
    """For each k - 1, whether any row's k-th neighbour ties with the next in a way that could change its vote.

    A run of ties is harmless if it has one target throughout, and is seen to end.
    """
    count = squares.shape[1]
    ambiguous = np.zeros(count, np.bool_)
    for row in range(len(squares)):
        start = 0
        is_mixed = False
        for place in range(1, count + 1):
            if place < count and squares[row, place] - squares[row, place - 1] <= noise:
                is_mixed |= targets[row, place] != targets[row, start]
                continue
            for edge in range(start, place - 1):
                ambiguous[edge] |= is_mixed or (place == count and not sees_all)
            start = place
            is_mixed = False
    return ambiguous


@compiled
def majorities(targets: Ints, classes: int) -> Ints:
    """By k - 1 and row: the commonest class among the first k neighbours, and the lowest of several."""
    winners = np.empty(targets.shape[::-1], np.intp)
    votes = np.empty(classes, np.intp)
    for row in range(len(targets)):
        votes[:] = 0
        best = 0
        for place in range(targets.shape[1]):
            code = targets[row, place]
            votes[code] += 1
            # One number orders the classes by their votes, and equal votes by the lower code.
            best = max(best, votes[code] * classes + classes - 1 - code)
            winners[place, row] = classes - 1 - best % classes
    return winners
