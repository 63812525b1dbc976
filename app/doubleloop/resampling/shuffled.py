"""What hold-outs and k-fold share: seeded repeats, strata and whole origins.

A seed must give the same splits in every release. So only numpy's RandomState is used, whose stream is frozen, and each
repeat has its own seed and looks only at the repeats before it.
"""

from collections.abc import Callable, Iterator

import numpy as np

from doubleloop.arrays import Ints
from doubleloop.resampling.base import Seeds
from doubleloop.resampling.grouped import GroupedSplitter
from doubleloop.resampling.splits import Draw, partition_key
from doubleloop.tasks.problem import Problem

_REDRAWS = 20

# Makes the division of one repeat, whose number it is given.
Divider = Callable[[np.random.RandomState, int], Draw]


def repeat_draws(divide: Divider, repeats: int, seeds: Seeds) -> Iterator[Draw]:
    """One division for each repeat, from that repeat's seed."""
    random = np.random.RandomState(0)
    for repeat in range(repeats):
        random.seed(seeds(repeat))
        yield divide(random, repeat)


def without_duplicates(once: Divider) -> Divider:
    """The divider, made to draw again a few times where it repeats an earlier division."""
    seen: set[bytes] = set()

    def divide(random: np.random.RandomState, repeat: int) -> Draw:
        draw = once(random, repeat)
        for _ in range(_REDRAWS):
            if (key := partition_key(draw.side)) not in seen:
                seen.add(key)
                break
            draw = once(random, repeat)
        return draw

    return divide


def needs_grouping(problem: Problem, strata: Ints | None) -> bool:
    """Whether rows cannot simply be dealt out, as they have origins or may each be in several strata."""
    return problem.groups is not None or (strata is not None and strata.ndim == 2)


def grouped_divider(problem: Problem, strata: Ints | None, shares: list[float], *, holdout: bool) -> Divider:
    """A divider that keeps origins whole, and gives each part its share of every stratum."""
    groups = np.arange(len(problem.y)) if problem.groups is None else np.unique(problem.groups, return_inverse=True)[1]
    sizes = np.bincount(groups)
    if strata is None:
        counts = np.zeros((len(sizes), 0), int)
    elif strata.ndim == 2:
        counts = np.zeros((len(sizes), strata.shape[1]), int)
        np.add.at(counts, groups, strata)
    else:
        counts = np.zeros((len(sizes), strata.max() + 1), int)
        np.add.at(counts, (groups, strata), 1)
    splitter = GroupedSplitter(counts, sizes, shares, holdout=holdout)
    return lambda random, _: Draw.of(splitter.draw(random)[groups])
