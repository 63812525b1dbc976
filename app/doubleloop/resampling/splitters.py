"""Make the splits of one loop, from its resolved spec and the experiment's seed."""

from doubleloop.data.table import Table
from doubleloop.resampling.spec import SplitSpec, load
from doubleloop.resampling.splits import Splits
from doubleloop.tasks.problem import Problem


def outer_splits(problem: Problem, spec: SplitSpec, seed: int, table: Table | None = None) -> Splits:
    """All the outer splits, whichever `only` chooses, as positions within the problem."""
    return Splits.of(load(spec).draws(problem, table, lambda repeat: (1_000_003 * seed + repeat) % 2**32, inner=False))


def inner_folds(training: Problem, spec: SplitSpec, seed: int, split: int, table: Table | None = None) -> Splits:
    """Folds of one outer training set, as positions within that set."""
    return Splits.of(load(spec).draws(training, table, lambda repeat: [seed, split, repeat], inner=True))
