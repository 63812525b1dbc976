"""Grow one tree of gradient boosting on binned columns, always splitting the leaf that gains most (Ke et al. 2017).

The tree must be that of scikit-learn's `HistGradientBoostingClassifier` and `HistGradientBoostingRegressor`, for
columns of numbers without gaps.
"""

from typing import Any, NamedTuple

import numpy as np

from doubleloop.arrays import Array, Floats, Ints
from doubleloop_worker.training.shortcuts.compiling import compiled, inlined, part
from doubleloop_worker.training.shortcuts.trees.histograms import (
    COUNT,
    GRADIENT,
    HESSIAN,
    LEAST_HESSIAN,
    Histogram,
    best_cut,
    count_rows,
    list_every_bin,
    newton_step,
    pairwise_sum,
    part_bins,
)
from doubleloop_worker.training.shortcuts.trees.lines import empty_lines

# A leaf holds `rows[start:stop]` of the training rows and `tested[first:last]` of the others. The rest is its best cut.
LEAF = np.dtype(
    [(name, np.int64) for name in ("start", "stop", "first", "last", "depth", "column", "bin")]
    + [(name, float) for name in ("gradient", "hessian", "value", "gain", "left_gradient", "left_hessian")]
)


class Grower(NamedTuple):
    """What all the trees of one fit share: the rows' bins, the limits, and the arrays that a tree works in."""

    # By row and column, the training rows first. The bins of all the columns are numbered together.
    bins: Array
    bin_ends: Ints
    most_bins: int
    fewest_rows: int
    most_levels: int
    l2: float
    learning_rate: float
    # These four have a place for each leaf that a tree may have.
    leaves: Array
    lines: Floats
    listed_bins: Array
    ends: Ints
    by_bin: Floats
    derivatives: Floats
    rows: Array
    spare_rows: Array

    @staticmethod
    def of(bins: Array, bin_ends: Ints, trained: int, most_leaves: int, model: Any) -> "Grower":
        """A grower for the first `trained` rows of `bins`, with the limits of scikit-learn's unfitted model."""
        by_bin = empty_lines(bin_ends[-1])
        derivatives = empty_lines(trained)
        by_bin[:] = 0
        derivatives[:] = 0
        return Grower(
            bins,
            bin_ends,
            most_bins=model.max_bins,
            fewest_rows=model.min_samples_leaf,
            most_levels=model.max_depth or trained,
            l2=float(model.l2_regularization),
            learning_rate=float(model.learning_rate),
            leaves=np.empty(most_leaves, LEAF),
            lines=empty_lines(most_leaves, bin_ends[-1]),
            listed_bins=np.empty((most_leaves, bin_ends[-1]), np.uint32),
            ends=np.empty((most_leaves, len(bin_ends)), np.int64),
            by_bin=by_bin,
            derivatives=derivatives,
            rows=np.empty(len(bins), np.uint32),
            spare_rows=np.empty(len(bins), np.uint32),
        )


@compiled
def add_tree(fields: tuple[Any, ...], gradients: Array, hessians: Array, masks: Array, scores: Floats) -> int:
    """Grow a tree, and add its values to the `scores` of all rows. `fields` is a Grower as a plain tuple.

    Each search of a leaf takes the next of `masks`, which says what columns it tries. It gives the number of searches.
    """
    grower = Grower(*fields)
    leaves = grower.leaves
    trained = len(gradients)
    for row in range(len(scores)):
        grower.rows[row] = row
    for row in range(trained):
        grower.derivatives[row, GRADIENT] = gradients[row]
        grower.derivatives[row, HESSIAN] = hessians[row]
        grower.derivatives[row, COUNT] = 1
    list_every_bin(grower.bin_ends, _histogram(grower, 0))
    count_rows(grower.rows[:trained], grower.bins, grower.derivatives, grower.lines[0])
    # scikit-learn sums the root over its first column's histogram, which has one more bin for gaps.
    of_first = grower.lines[0, : grower.bin_ends[0]]
    gradient = pairwise_sum(of_first, GRADIENT, grower.most_bins + 1)
    hessian = pairwise_sum(of_first, HESSIAN, grower.most_bins + 1)
    if trained < 2 * grower.fewest_rows or hessian < LEAST_HESSIAN:
        return 0
    _set_leaf(leaves[0], 0, trained, trained, len(scores), 0, gradient, hessian, 0.0)

    queue = np.empty(len(leaves), np.int64)
    queued = _search(grower, 0, masks[0], queue, 0)
    searches = 1
    leaf_count = 1
    while queued:
        parent = _pop(queue, queued, leaves)
        queued -= 1
        left, right = _split(grower, parent, leaf_count)
        leaf_count += 1
        if leaf_count == len(leaves):
            break
        if not (_can_split(grower, left) or _can_split(grower, right)):
            continue
        smaller = leaves[leaf_count - 1]
        count_rows(grower.rows[smaller.start : smaller.stop], grower.bins, grower.derivatives, grower.by_bin)
        of_smaller = _histogram(grower, leaf_count - 1)
        part_bins(grower.by_bin, _histogram(grower, parent), of_smaller)
        for side in (left, right):
            if _can_split(grower, side):
                queued = _search(grower, side, masks[searches], queue, queued)
                searches += 1

    for leaf in leaves[:leaf_count]:
        step = leaf.value * grower.learning_rate
        for row in grower.rows[leaf.start : leaf.stop]:
            scores[row] += step
        for row in grower.rows[leaf.first : leaf.last]:
            scores[row] += step
    return searches


@compiled
def _histogram(grower: Grower, number: int) -> Histogram:
    return Histogram(grower.lines[number], grower.listed_bins[number], grower.ends[number])


@inlined
def _can_split(grower: Grower, number: int) -> bool:
    leaf = grower.leaves[number]
    return bool(leaf.depth < grower.most_levels and leaf.stop - leaf.start >= 2 * grower.fewest_rows)


@inlined
def _set_leaf(
    leaf: Any, start: int, stop: int, first: int, last: int, depth: int, gradient: float, hessian: float, value: float
) -> None:
    leaf.start = start
    leaf.stop = stop
    leaf.first = first
    leaf.last = last
    leaf.depth = depth
    leaf.gradient = gradient
    leaf.hessian = hessian
    leaf.value = value


@part
def _search(grower: Grower, number: int, is_tried: Array, queue: Ints, queued: int) -> int:
    """Find a leaf's best cut, and queue the leaf if it has one. It gives the queue's new length."""
    leaf = grower.leaves[number]
    histogram = Histogram(grower.lines[number], grower.listed_bins[number], grower.ends[number])
    cut = best_cut(histogram, is_tried, leaf.gradient, leaf.hessian, leaf.value, grower.fewest_rows, grower.l2)
    if cut.column < 0:
        return queued
    leaf.gain = cut.gain
    leaf.column = cut.column
    leaf.bin = cut.bin
    leaf.left_gradient = cut.left_gradient
    leaf.left_hessian = cut.left_hessian
    _rise(queue, queued, number, grower.leaves)
    return queued + 1


@part
def _split(grower: Grower, parent: int, unused: int) -> tuple[int, int]:
    """Cut a leaf in two, and give the numbers of the left and the right. The smaller takes the number `unused`."""
    leaf = grower.leaves[parent]
    start = leaf.start
    stop = leaf.stop
    first = leaf.first
    last = leaf.last
    depth = leaf.depth + 1
    middle = start + _divide(grower, grower.rows[start:stop], leaf.column, leaf.bin)
    divide = first + _divide(grower, grower.rows[first:last], leaf.column, leaf.bin)
    left_gradient = leaf.left_gradient
    left_hessian = leaf.left_hessian
    right_gradient = leaf.gradient - left_gradient
    right_hessian = leaf.hessian - left_hessian
    left, right = (unused, parent) if middle - start < stop - middle else (parent, unused)
    left_value = newton_step(left_gradient, left_hessian, grower.l2)
    right_value = newton_step(right_gradient, right_hessian, grower.l2)
    _set_leaf(grower.leaves[left], start, middle, first, divide, depth, left_gradient, left_hessian, left_value)
    _set_leaf(grower.leaves[right], middle, stop, divide, last, depth, right_gradient, right_hessian, right_value)
    return left, right


@inlined
def _divide(grower: Grower, rows: Array, column: int, last_bin: int) -> int:
    """Move the rows up to this bin to the front, and give their number. Both sides keep their order, as sums round."""
    lefts = np.uint64(0)
    rights = np.uint64(0)
    for place in range(len(rows)):
        row = rows[place]
        goes_left = grower.bins[row, np.uint64(column)] <= last_bin
        rows[lefts] = row
        grower.spare_rows[rights] = row
        lefts += np.uint64(goes_left)
        rights += np.uint64(not goes_left)
    for moved in range(rights):
        rows[lefts + moved] = grower.spare_rows[moved]
    return len(rows) - int(np.int64(rights))


@inlined
def _rise(queue: Ints, place: int, number: int, leaves: Array) -> None:
    """Put a leaf into a binary heap at this free place, or as far above it as its gain takes it."""
    while place and leaves[number].gain > leaves[queue[(place - 1) // 2]].gain:
        queue[place] = queue[(place - 1) // 2]
        place = (place - 1) // 2
    queue[place] = number


@inlined
def _pop(queue: Ints, queued: int, leaves: Array) -> int:
    """Take the top of the heap in Floyd's way, which orders equal gains as Python's `heapq` does."""
    top = queue[0]
    size = queued - 1
    place = 0
    while 2 * place + 1 < size:
        child = 2 * place + 1
        if child + 1 < size and leaves[queue[child]].gain <= leaves[queue[child + 1]].gain:
            child += 1
        queue[place] = queue[child]
        place = child
    _rise(queue, place, queue[size], leaves)
    return int(top)
