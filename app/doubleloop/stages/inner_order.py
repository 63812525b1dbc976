"""The order of a track's inner cells: round by round, then split by split, fold by fold, and candidate by candidate.

A unit of work is a range in that order, so an experiment of any size is a few ranges at first. With the rounds
outermost, every split is in the same round at about the same time, and workers need not wait for one split's scores.
"""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate


@dataclass(frozen=True)
class FoldCells:
    """The cells of one round on one fold. `split` is a position among the splits that are run."""

    round: int
    split: int
    fold: int
    start: int
    size: int


class InnerOrder:
    """Converts between positions in that order and rounds, splits and folds."""

    def __init__(self, round_sizes: Sequence[int], folds: Sequence[int]) -> None:
        self._sizes = round_sizes
        self._fold_starts = [0, *accumulate(folds)]
        # The number of each round's first candidate.
        self.firsts = [0, *accumulate(round_sizes)]
        self._round_starts = [first * self._fold_starts[-1] for first in self.firsts]
        self.cells = self._round_starts[-1]

    def at(self, position: int) -> FoldCells:
        """The fold's cells among which this position lies."""
        round = bisect_right(self._round_starts, position) - 1
        index, offset = divmod(position - self._round_starts[round], self._sizes[round])
        split = bisect_right(self._fold_starts, index) - 1
        return FoldCells(round, split, index - self._fold_starts[split], position - offset, self._sizes[round])

    def between(self, start: int, stop: int) -> Iterator[FoldCells]:
        """Each fold's cells that reach into this range."""
        while start < stop:
            cells = self.at(start)
            yield cells
            start = cells.start + cells.size

    def proposable(self, finished: int) -> int:
        """The position up to which every cell's earlier rounds lie before `finished`."""
        if finished == self.cells:
            return self.cells
        cells = self.at(finished)
        if cells.round + 1 == len(self._sizes):
            return self.cells
        return self._round_starts[cells.round + 1] + self._fold_starts[cells.split] * self._sizes[cells.round + 1]

    def tuned_splits(self, finished: int) -> int:
        """How many splits, from the first on, have all their cells before `finished`."""
        if finished == self.cells:
            return len(self._fold_starts) - 1
        cells = self.at(finished)
        return cells.split if cells.round + 1 == len(self._sizes) else 0
