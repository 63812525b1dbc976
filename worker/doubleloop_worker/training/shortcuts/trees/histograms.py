"""A leaf's sums of gradients and hessians by column and bin, and the best cut between bins.

The gain is Newton's (Chen and Guestrin 2016), and the larger side's sums are the parent's less the smaller side's (Ke
et al. 2017). Every sum must equal that of scikit-learn's histogram boosting to the last bit. A small leaf leaves most
bins empty, so a histogram lists only the others.
"""

from typing import NamedTuple

import numpy as np

from doubleloop.arrays import Array, Floats, Ints
from doubleloop_worker.training.shortcuts.compiling import add_line, copy_line, inlined, part

# A line of a histogram. BIN numbers the bins of all the columns together.
GRADIENT, HESSIAN, COUNT, BIN = range(4)
# scikit-learn cuts off no side with less curvature than this, and adds the other constant to every divisor.
LEAST_HESSIAN = 1e-3
_TINY = 1e-15


class Histogram(NamedTuple):
    """The lines of the bins that are not empty, column after column, and where each column's lines end."""

    lines: Floats
    ends: Ints


class Cut(NamedTuple):
    """Rows up to this bin of the column go left. It has no column, -1, if no cut gains anything."""

    gain: float
    column: int
    bin: int
    left_gradient: float
    left_hessian: float


@inlined
def newton_step(gradient: float, hessian: float, l2: float) -> float:
    """The value of a leaf with these sums."""
    return -gradient / (hessian + l2 + _TINY)


@part
def count_rows(rows: Array, bins: Array, derivatives: Floats, by_bin: Floats) -> None:
    """Add each row's line of `derivatives` to the line of its bin in every column."""
    for row in rows:
        for column in range(bins.shape[1]):
            add_line(by_bin, bins[row, column], derivatives, row, 1.0)


@part
def list_bins(by_bin: Floats, bin_ends: Ints, histogram: Histogram) -> None:
    """Move the counted rows to an empty histogram, and leave `by_bin` all 0."""
    listed = 0
    start = 0
    for column in range(len(bin_ends)):
        for number in range(start, bin_ends[column]):
            copy_line(histogram.lines, listed, by_bin, number)
            histogram.lines[listed, BIN] = number
            listed += by_bin[number, COUNT] > 0
            add_line(by_bin, number, by_bin, number, -1.0)
        start = bin_ends[column]
        histogram.ends[column] = listed


@part
def part_bins(by_bin: Floats, parent: Histogram, smaller: Histogram) -> None:
    """Move the counted rows from the parent's histogram to an empty one, and leave `by_bin` all 0."""
    kept = np.uint64(0)
    moved = np.uint64(0)
    start = np.uint64(0)
    lines = parent.lines
    for column in range(len(parent.ends)):
        stop = np.uint64(parent.ends[column])
        for line in range(start, stop):
            number = np.uint32(lines[line, BIN])
            # A bin without rows stays if rounding has left something in it, as that can still move a cut.
            stays = (
                (lines[line, COUNT] != by_bin[number, COUNT])
                | (lines[line, GRADIENT] != by_bin[number, GRADIENT])
                | (lines[line, HESSIAN] != by_bin[number, HESSIAN])
            )
            copy_line(smaller.lines, moved, by_bin, number)
            smaller.lines[moved, BIN] = lines[line, BIN]
            moved += np.uint64(by_bin[number, COUNT] > 0)
            copy_line(lines, kept, lines, line)
            add_line(lines, kept, by_bin, number, -1.0)
            kept += np.uint64(stays)
            add_line(by_bin, number, by_bin, number, -1.0)
        start = stop
        parent.ends[column] = kept
        smaller.ends[column] = moved


@part
def best_cut(
    histogram: Histogram,
    is_tried: Array,
    gradient: float,
    hessian: float,
    count: int,
    value: float,
    leaf: int,
    l2: float,
) -> Cut:
    """The first of the cuts that gain most, in a leaf with these sums and this value."""
    best = Cut(0.0, -1, 0, 0.0, 0.0)
    lines = histogram.lines
    loss = gradient * value
    to_beat = -loss * (1 - 1e-12)
    for column in range(len(histogram.ends)):
        if not is_tried[column]:
            continue
        left_gradient = 0.0
        left_hessian = 0.0
        left_count = 0.0
        for line in range(np.uint64(histogram.ends[column - 1] if column else 0), np.uint64(histogram.ends[column])):
            left_gradient += lines[line, GRADIENT]
            left_hessian += lines[line, HESSIAN]
            left_count += lines[line, COUNT]
            if left_count < leaf:
                continue
            if left_count > count - leaf:
                break
            right_gradient = gradient - left_gradient
            right_hessian = hessian - left_hessian
            if left_hessian < LEAST_HESSIAN:
                continue
            if right_hessian < LEAST_HESSIAN:
                break
            # Most cuts are plainly worse, which can be seen without dividing.
            left_divisor = left_hessian + l2
            right_divisor = right_hessian + l2
            reach = left_gradient * left_gradient * right_divisor + right_gradient * right_gradient * left_divisor
            if reach < to_beat * left_divisor * right_divisor:
                continue
            gain = loss - left_gradient * newton_step(left_gradient, left_hessian, l2)
            gain -= right_gradient * newton_step(right_gradient, right_hessian, l2)
            if gain > best.gain:
                best = Cut(gain, column, int(lines[line, BIN]), left_gradient, left_hessian)
                to_beat = (gain - loss) * (1 - 1e-12)
    return best
