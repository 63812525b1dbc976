"""The cells of one method on one dataset, and the order in which they are computed.

Inner cells run split by split, fold by fold, and then block by block, where a block holds the candidates that share
most of their work. A unit of work is a range in that order, so an experiment of any size is a few ranges at first.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, groupby

from doubleloop.learners import catalogue
from doubleloop.learners.recipes import Recipe, recipe_of
from doubleloop.resampling.plan import SplitFacts
from doubleloop.spec.base import Params
from doubleloop.tasks.base import Task
from doubleloop.tuning.candidates import candidates_of
from doubleloop.tuning.spec import Method


@dataclass(frozen=True)
class FoldCells:
    split: int
    fold: int
    # Candidate numbers, block by block.
    blocks: list[list[int]]


@dataclass(frozen=True)
class CellOrder:
    method: Method
    task: Task
    seed: int
    splits: Sequence[SplitFacts]

    @cached_property
    def candidates(self) -> list[Params]:
        return candidates_of(self.method, self.seed)

    @cached_property
    def tuned_keys(self) -> list[str]:
        return list(dict.fromkeys(key for candidate in self.candidates for key in candidate))

    @cached_property
    def recipes(self) -> list[Recipe]:
        """One for each candidate; or the only one, for a method that is not tuned."""
        return [recipe_of(self.method, candidate, self.task, self.seed) for candidate in self.candidates or [{}]]

    @cached_property
    def blocks(self) -> list[list[int]]:
        axes = catalogue.estimators()[self.method.estimator].shared_axes
        keys = [(recipe.step_keys, recipe.estimator.key(without=axes)) for recipe in self.recipes]
        # Sorted by their steps, so that blocks with the same preprocessing follow one another.
        order = sorted(range(len(self.candidates)), key=keys.__getitem__)
        return [list(block) for _, block in groupby(order, keys.__getitem__)]

    @cached_property
    def _block_starts(self) -> list[int]:
        return [0, *accumulate(map(len, self.blocks))]

    @cached_property
    def _split_starts(self) -> list[int]:
        return [0, *accumulate(facts.folds * len(self.candidates) for facts in self.splits)]

    @property
    def inner_cells(self) -> int:
        return self._split_starts[-1]

    def splits_before(self, position: int) -> int:
        """How many splits have all their inner cells before this position."""
        return bisect_right(self._split_starts, position) - 1

    def next_boundary(self, position: int, *, whole_fold: bool) -> int:
        """The first position from this one on where a fold, or else a block, begins."""
        offset = position % len(self.candidates)
        starts = [0, len(self.candidates)] if whole_fold else self._block_starts
        return position - offset + starts[bisect_left(starts, offset)]

    def folds_in(self, start: int, stop: int) -> Iterator[FoldCells]:
        width = len(self.candidates)
        for fold_start in range(start - start % width, stop, width):
            index = self.splits_before(fold_start)
            first = bisect_left(self._block_starts, start - fold_start)
            last = bisect_left(self._block_starts, stop - fold_start)
            fold = (fold_start - self._split_starts[index]) // width
            yield FoldCells(self.splits[index].split, fold, self.blocks[first:last])
