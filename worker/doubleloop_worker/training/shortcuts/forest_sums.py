"""Have the kernel grow the trees of a forest, for any criterion, and sum their predictions."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from doubleloop.arrays import Array, Floats
from doubleloop.portable.class_weights import with_class_weights
from doubleloop.portable.rows import Rows
from doubleloop_worker.training.shortcuts.bare_trees import features_tried
from doubleloop_worker.training.shortcuts.interface import Prepared
from doubleloop_worker.training.shortcuts.trees.growing import (
    LARGEST_SEED,
    NO_RECORD,
    Criterion,
    Draws,
    Limits,
    add_trees,
    draw_for_trees,
)
from doubleloop_worker.training.shortcuts.trees.ordering import Columns, sort_columns

# The kernel keeps three tables of 4 bytes, and sorting takes twice as much again.
_BYTES_A_VALUE = 36
# Trees are drawn in batches of about so many weights, and only a forest of one batch keeps its draws.
_MOST_WEIGHTS = 2_000_000


@dataclass
class Sample:
    """Training and test rows, with what all the forests on them share."""

    rows: Rows
    test: Floats
    _latest_draws: tuple[Any, Draws] | None = None

    @classmethod
    def of_fold(cls, data: Prepared) -> "Sample":
        """The one sample of these prepared rows."""
        return data.shared("sample for trees", lambda: cls(data.rows, data.test))

    @cached_property
    def columns(self) -> Columns:
        """The training rows' columns, sorted."""
        return sort_columns(self.rows.x)

    @cached_property
    def test_columns(self) -> Array:
        """The test rows, column by column."""
        return np.array(self.test.T, np.float32, order="C")

    def draws(self, forest: Any, trees: range) -> Draws:
        """The draws of these trees of a forest. The candidates of a grid usually have the same."""
        class_weight = getattr(forest, "class_weight", None)
        key = (forest.random_state, forest.bootstrap, class_weight, trees)
        if self._latest_draws is None or self._latest_draws[0] != key:
            seeds = np.random.RandomState(forest.random_state).randint(LARGEST_SEED, size=trees.stop)[trees.start :]
            weights = with_class_weights(self.rows, class_weight).weights
            cdf = np.zeros(0)
            if weights is None:
                weights = np.ones(len(self.rows.y))
            else:
                cdf = np.cumsum(weights / weights.sum())
                cdf /= cdf[-1]
            self._latest_draws = key, draw_for_trees(seeds, np.array(weights, float), forest.bootstrap, cdf)
        return self._latest_draws[1]


def has_room(data: Prepared) -> bool:
    """Whether the kernel's tables of these rows fit in memory."""
    return _BYTES_A_VALUE * data.train.size < data.fold.memory_bytes / 3


def has_whole_weights(forest: Any, rows: Rows) -> bool:
    """Whether its trees weigh each row by a whole number. With a bootstrap, weights only decide the draws."""
    return bool(forest.bootstrap or (rows.weights is None and getattr(forest, "class_weight", None) is None))


def limits_of(model: Any, x: Floats) -> Limits:
    """The limits of a model's trees on these training rows. A fraction stands for a share of the rows."""
    rows, columns = x.shape
    leaf, split = (
        limit if isinstance(limit, int) else math.ceil(limit * rows)
        for limit in (model.min_samples_leaf, model.min_samples_split)
    )
    return Limits(features_tried(model.max_features, columns), max(split, 2 * leaf), leaf, model.max_depth or rows)


def tree_sums(forest: Any, sample: Sample, criterion: Criterion, width: int, sizes: Sequence[int]) -> Iterator[Floats]:
    """For each of the rising sizes, the `width` predictions for each test row, summed over that many trees."""
    limits = limits_of(forest, sample.rows.x)
    total = np.zeros((len(sample.test), width))
    batch = max(_MOST_WEIGHTS // len(sample.rows.y), 1)
    grown = 0
    for size in sizes:
        while grown < size:
            first = grown - grown % batch
            draws = sample.draws(forest, range(first, min(first + batch, sizes[-1])))
            wanted = slice(grown - first, min(size - first, batch))
            further = Draws(draws.weights[wanted], draws.states[wanted])
            add_trees(sample.columns, criterion, limits, further, sample.test_columns, total, NO_RECORD)
            grown += len(further.states)
        yield total
