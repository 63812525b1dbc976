"""Put a node's rows in the order of a column, and divide them at a cut.

Each column is sorted once, so a node can order its rows by ticking off their ranks in a set of bits. That leaves equal
values in one fixed order, which does no harm where sums are exact. Where they round, the rounding decides between cuts
that are equally good. The rows must then come in the very order that scikit-learn's `BestSplitter` has them in.
"""

from typing import NamedTuple

import numpy as np

from doubleloop.arrays import Array, Floats, Ints
from doubleloop_worker.training.shortcuts.compiling import compiled, inlined, lowest_bit, part
from doubleloop_worker.training.shortcuts.trees.introsort import introsort

# scikit-learn does not cut between values that are this close.
SAME = np.float32(1e-7)
_FEW = 16
_ABOVE_ALL = 2**31 - 1


class Columns(NamedTuple):
    """The training rows, column by column: each row's float32 value and its rank, and the row of each rank."""

    values: Array
    ranks: Array
    rows: Array
    # For each column, the chance that two rows have the same value.
    tie_chances: Floats


def sort_columns(x: Floats) -> Columns:
    """Sort each column of the training rows."""
    values = np.ascontiguousarray(x.T, np.float32)
    rows = np.argsort(values, axis=1)
    ranks = np.empty(values.shape, np.uint32)
    places = np.arange(len(x), dtype=np.uint32)
    np.put_along_axis(ranks, rows, places, axis=1)
    starts_run = np.diff(np.take_along_axis(values, rows, axis=1), prepend=np.float32(-np.inf)) > 0
    earlier_equals = places - np.maximum.accumulate(places * starts_run, axis=1)
    return Columns(values, ranks, rows.astype(np.uint32), 2 * earlier_equals.mean(axis=1) / len(x))


class SortingRoom(NamedTuple):
    """The arrays that sorting works in. `ticks` has a bit for each rank, and is all 0 between sorts."""

    ordered: Array
    ticks: Ints
    ranks: Array
    keys: Array
    ranges: Array


@compiled
def sorting_room(count: int) -> SortingRoom:
    """Room to sort up to this many rows."""
    return SortingRoom(
        np.empty(count, np.uint32),
        np.zeros(count // 64 + 1, np.int64),
        np.empty(count + _FEW, np.int32),
        np.empty(count, np.float32),
        np.empty((64, 3), np.uint64),
    )


@inlined
def order_by_rank(rows: Array, ranks: Array, row_of_rank: Array, room: SortingRoom) -> None:
    """Write the rows to the front of `room.ordered`, by their rising ranks."""
    ticks = room.ticks
    ordered = room.ordered
    if len(rows) <= _FEW or len(rows) ** 2 < 16 * len(ticks):
        _order_by_counting(rows, ranks, room.ranks, ordered)
        return
    for place in range(len(rows)):
        rank = ranks[rows[place]]
        ticks[rank >> 6] |= 1 << (np.int64(rank) & 63)
    done = 0
    for word in range(len(ticks)):
        bits = ticks[word]
        ticks[word] = 0
        while bits:
            ordered[np.uint64(done)] = row_of_rank[np.uint64(64 * word + lowest_bit(bits))]
            done += 1
            bits &= bits - 1


@inlined
def _order_by_counting(rows: Array, ranks: Array, gathered: Array, ordered: Array) -> None:
    """Put each row after as many as have a lower rank. For few rows that is quickest, as it takes no branch."""
    for place in range(_FEW):
        gathered[place] = _ABOVE_ALL
    for place in range(len(rows)):
        gathered[place] = ranks[rows[place]]
    for place in range(len(rows)):
        rank = gathered[place]
        lower = np.int32(0)
        # A loop of a fixed length becomes two vector instructions.
        for other in range(_FEW):
            lower = np.int32(lower + (gathered[other] < rank))
        for other in range(_FEW, len(rows)):
            lower = np.int32(lower + (gathered[other] < rank))
        ordered[np.uint32(lower)] = rows[place]


@part
def order_in_place(rows: Array, data: Columns, column: int, room: SortingRoom) -> None:
    """Sort the rows themselves as introsort would. Where no two of them tie, the ranks give that order sooner."""
    values = data.values[column]
    ordered = room.ordered
    keys = room.keys
    if len(rows) ** 2 * data.tie_chances[column] < 2:
        order_by_rank(rows, data.ranks[column], data.rows[column], room)
        ties = 0
        for place in range(1, len(rows)):
            ties += values[ordered[place]] == values[ordered[place - 1]]
        if ties == 0:
            for place in range(len(rows)):
                rows[place] = ordered[place]
            return
    for place in range(len(rows)):
        keys[place] = values[rows[place]]
    introsort(keys[: len(rows)], rows, room.ranges)


@inlined
def divide(rows: Array, values: Array, threshold: float) -> int:
    """Move the rows up to the threshold to the front, in any order, and give their number."""
    count = 0
    for place in range(len(rows)):
        row = rows[place]
        rows[place] = rows[np.uint64(count)]
        rows[np.uint64(count)] = row
        count += values[row] <= threshold
    return count


@inlined
def divide_in_order(rows: Array, values: Array, threshold: float) -> int:
    """As `divide`, but in scikit-learn's order: a row past the threshold changes place with the last unseen one."""
    count = 0
    unseen_end = len(rows)
    while count < unseen_end:
        if values[rows[count]] <= threshold:
            count += 1
        else:
            unseen_end -= 1
            rows[count], rows[unseen_end] = rows[unseen_end], rows[count]
    return count
