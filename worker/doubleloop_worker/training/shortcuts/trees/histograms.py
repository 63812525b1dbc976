"""A leaf's sums of gradients and hessians by column and bin, and the best cut between bins.

The gain is Newton's (Chen and Guestrin 2016), and the larger side's sums are the parent's less the smaller side's (Ke
et al. 2017). Every sum must equal that of scikit-learn's histogram boosting to the last bit. A small leaf leaves most
bins empty, so a histogram lists only the others.
"""

from typing import Any, NamedTuple

import numpy as np

from doubleloop.arrays import Array, Floats, Ints
from doubleloop_worker.training.shortcuts.compiling import inlined, part
from doubleloop_worker.training.shortcuts.trees.lines import add_line, clear_line, copy_line, subtract_line

# A line of a histogram. Its fourth place is 0.
GRADIENT, HESSIAN, COUNT = range(3)
# scikit-learn cuts off no side with less curvature than this, and adds the other constant to every divisor.
LEAST_HESSIAN = 1e-3
_TINY = 1e-15


class Histogram(NamedTuple):
    """The lines and the numbers of the bins that are not empty, column after column, and where each column's end."""

    lines: Floats
    bins: Array
    ends: Ints


class Cut(NamedTuple):
    """Rows up to this bin of the column go left. It has no column, -1, if no cut gains anything."""

    gain: float
    column: int
    bin: Any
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
        of_row = bins[row]
        for column in range(len(of_row)):
            add_line(by_bin, of_row[column], derivatives, row)


@part
def list_every_bin(bin_ends: Ints, histogram: Histogram) -> None:
    """Give the histogram a line of zeros for every bin, so that rows can be counted straight into it."""
    for number in range(bin_ends[-1]):
        clear_line(histogram.lines, number, histogram.lines, number)
        histogram.bins[number] = number
    for column in range(len(bin_ends)):
        histogram.ends[column] = bin_ends[column]


@part
def pairwise_sum(lines: Floats, place: int, count: int) -> float:
    """The sum of one place of up to 256 lines, rounded as NumPy's is. Lines past the end count as 0.

    That is pairwise summation (Higham 1993), down to blocks of at most 128 that are summed in eight strands.
    """
    second = count // 16 * 8 if count > 128 else count
    third = second + (count - second) // 16 * 8 if count - second > 128 else count
    total = 0.0
    for start, stop in ((third, count), (second, third), (0, second)):
        total += _block_sum(lines, place, start, stop)
    return total


@inlined
def _block_sum(lines: Floats, place: int, start: int, stop: int) -> float:
    in_strands = stop - (stop - start) % 8
    total = 0.0
    for four in (start, start + 4):
        of_four = 0.0
        for two in (four, four + 2):
            of_four += _strand(lines, place, two, in_strands) + _strand(lines, place, two + 1, in_strands)
        total += of_four
    for line in range(in_strands, min(stop, len(lines))):
        total += lines[line, place]
    return total


@inlined
def _strand(lines: Floats, place: int, start: int, stop: int) -> float:
    total = 0.0
    for line in range(start, min(stop, len(lines)), 8):
        total += lines[line, place]
    return total


@part
def part_bins(by_bin: Floats, parent: Histogram, smaller: Histogram) -> None:
    """Move the counted rows from the parent's histogram to an empty one, and leave `by_bin` all 0."""
    kept = np.uint64(0)
    moved = np.uint64(0)
    start = np.uint64(0)
    for column in range(len(parent.ends)):
        stop = np.uint64(parent.ends[column])
        for line in range(start, stop):
            number = parent.bins[line]
            # A bin without rows stays if rounding has left something in it, as that can still move a cut.
            stays = subtract_line(parent.lines, line, by_bin, number)
            copy_line(parent.lines, kept, parent.lines, line)
            has_rows = copy_line(smaller.lines, moved, by_bin, number)
            clear_line(by_bin, number, by_bin, number)
            parent.bins[kept] = number
            smaller.bins[moved] = number
            kept += np.uint64(stays)
            moved += np.uint64(has_rows)
        start = stop
        parent.ends[column] = kept
        smaller.ends[column] = moved


@part
def best_cut(
    histogram: Histogram,
    is_tried: Array,
    gradient: float,
    hessian: float,
    value: float,
    leaf: int,
    l2: float,
) -> Cut:
    """The first of the cuts that gain most, in a leaf with these sums and this value. It has over `leaf` rows."""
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
        start = histogram.ends[column - 1] if column else 0
        stop = histogram.ends[column]
        # The cuts after the lines from `start` to before `stop` are to leave enough rows on both sides.
        while left_count + lines[np.uint64(start), COUNT] < leaf:
            left_gradient += lines[np.uint64(start), GRADIENT]
            left_hessian += lines[np.uint64(start), HESSIAN]
            left_count += lines[np.uint64(start), COUNT]
            start += 1
        right_count = 0.0
        while right_count < leaf:
            stop -= 1
            right_count += lines[np.uint64(stop), COUNT]
        for line in range(np.uint64(start), np.uint64(stop)):
            left_gradient += lines[line, GRADIENT]
            left_hessian += lines[line, HESSIAN]
            right_gradient = gradient - left_gradient
            right_hessian = hessian - left_hessian
            # Most cuts are plainly worse, which can be seen without dividing.
            left_divisor = left_hessian + l2
            right_divisor = right_hessian + l2
            reach = left_gradient * left_gradient * right_divisor + right_gradient * right_gradient * left_divisor
            if reach < to_beat * left_divisor * right_divisor:
                continue
            if left_hessian < LEAST_HESSIAN or right_hessian < LEAST_HESSIAN:
                continue
            gain = loss - left_gradient * newton_step(left_gradient, left_hessian, l2)
            gain -= right_gradient * newton_step(right_gradient, right_hessian, l2)
            if gain > best.gain:
                best = Cut(gain, column, np.int64(histogram.bins[line]), left_gradient, left_hessian)
                to_beat = (gain - loss) * (1 - 1e-12)
    return best
