"""A Fenwick (1994) tree of two running sums. For n places it is an array of n + 1 lines, at first all 0."""

import numpy as np

from doubleloop.arrays import Floats
from doubleloop_worker.training.shortcuts.compiling import inlined


@inlined
def add_at(tree: Floats, place: int, first: float, second: float) -> None:
    """Add these to the two sums at a place."""
    line = np.int64(place) + 1
    while line < len(tree):
        tree[np.uint64(line), 0] += first
        tree[np.uint64(line), 1] += second
        line += line & -line


@inlined
def sums_before(tree: Floats, place: int) -> tuple[float, float]:
    """The two sums over all the places before this one."""
    first = 0.0
    second = 0.0
    line = np.int64(place)
    while line:
        first += tree[np.uint64(line), 0]
        second += tree[np.uint64(line), 1]
        line &= line - 1
    return first, second
