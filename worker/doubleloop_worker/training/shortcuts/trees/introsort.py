"""Musser's (1997) introsort: quicksort, which leaves short ranges to insertion sort and stubborn ones to heapsort.

It is not stable, and rows with equal keys must end in the order that scikit-learn's trees give them. So the pivot is
the median of three, and the partition is Dijkstra's (1976) into three parts.
"""

from typing import Any

import numpy as np

from doubleloop.arrays import Array
from doubleloop_worker.training.shortcuts.compiling import inlined, part

_SHORT = 15
# Places are unsigned, which spares each access the test for a negative index.
_ZERO = np.uint64(0)
_ONE = np.uint64(1)


@part
def introsort(keys: Array, rows: Array, waiting: Array) -> None:
    """Sort the keys, and the rows along with them. `waiting` has room for 64 ranges, each with its levels left."""
    if len(keys) <= _SHORT:
        _insertion_sort(keys, rows, _ZERO, np.uint64(len(keys)))
        return
    _set_range(waiting[0], 0, len(keys), 2 * int(np.log2(len(keys))))
    count = 1
    while count:
        count -= 1
        start, stop, levels_left = waiting[count]
        while stop - start > _SHORT and levels_left:
            levels_left -= _ONE
            lower_end, higher_start = _partition(keys, rows, start, stop)
            _set_range(waiting[count], higher_start, stop, levels_left)
            count += 1
            stop = lower_end
        if stop - start > _SHORT:
            _heapsort(keys[start:stop], rows[start:stop])
        else:
            _insertion_sort(keys, rows, start, stop)


@inlined
def _set_range(line: Array, start: Any, stop: Any, levels_left: Any) -> None:
    line[0] = start
    line[1] = stop
    line[2] = levels_left


@inlined
def _partition(keys: Array, rows: Array, start: Any, stop: Any) -> tuple[Any, Any]:
    """Bring the keys below the pivot to the front and those above it to the back, and give where the rest lie."""
    first = keys[start]
    last = keys[stop - _ONE]
    pivot = max(min(first, last), min(max(first, last), keys[(start + stop) >> _ONE]))
    lower_end = start
    higher_start = stop
    place = start
    while place < higher_start:
        if keys[place] < pivot:
            _swap(keys, rows, place, lower_end)
            lower_end += _ONE
            place += _ONE
        elif keys[place] > pivot:
            higher_start -= _ONE
            _swap(keys, rows, place, higher_start)
        else:
            place += _ONE
    return lower_end, higher_start


@inlined
def _insertion_sort(keys: Array, rows: Array, start: Any, stop: Any) -> None:
    for unsorted in range(start, stop):
        key = keys[unsorted]
        row = rows[unsorted]
        place: Any = unsorted
        while place > start and keys[place - _ONE] > key:
            keys[place] = keys[place - _ONE]
            rows[place] = rows[place - _ONE]
            place -= _ONE
        keys[place] = key
        rows[place] = row


@part
def _heapsort(keys: Array, rows: Array) -> None:
    for parent in range(len(keys) // 2 - 1, -1, -1):
        _sink(keys, rows, parent, len(keys))
    for size in range(len(keys) - 1, 0, -1):
        _swap(keys, rows, 0, size)
        _sink(keys, rows, 0, size)


@inlined
def _sink(keys: Array, rows: Array, parent: int, size: int) -> None:
    """Move a key down a heap of this size, until no child of it is larger."""
    while 2 * parent + 1 < size:
        child = 2 * parent + 1
        if child + 1 < size and keys[child] < keys[child + 1]:
            child += 1
        if keys[child] <= keys[parent]:
            return
        _swap(keys, rows, parent, child)
        parent = child


@inlined
def _swap(keys: Array, rows: Array, one: Any, other: Any) -> None:
    keys[one], keys[other] = keys[other], keys[one]
    rows[one], rows[other] = rows[other], rows[one]
