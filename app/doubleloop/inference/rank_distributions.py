"""The p-values of rank tests, from the ranks that were seen, ties and all. Ranks are doubled, to keep them whole."""

from functools import lru_cache
from itertools import permutations

import numpy as np

from doubleloop.arrays import Ints

# Each dataset's doubled ranks.
Rows = tuple[tuple[int, ...], ...]

# These keep each test to a fraction of a second.
_MOST_SUMS = 2_000_000
_MOST_METHODS = 8
_SHUFFLES = 49_999


def signed_rank_p(ranks: Ints, positive: int) -> float:
    """The exact two-sided p of the sum of the positive ranks, where each rank is as likely to have either sign."""
    chances = np.zeros(int(ranks.sum()) + 1)
    chances[0] = 1
    for rank in ranks:
        chances = (chances + np.roll(chances, rank)) / 2
    return min(2 * float(chances[: min(positive, len(chances) - 1 - positive) + 1].sum()), 1)


@lru_cache(maxsize=32)
def exact_friedman_p(rows: Rows, observed: int) -> float | None:
    """The chance that the squared rank sums add up to `observed` or more. None where counting would take too long."""
    if len(rows[0]) > _MOST_METHODS:
        return None
    # The methods are exchangeable, so sums that differ only in their order are kept as one.
    sums = np.array(rows[:1])
    chances = np.ones(1)
    work = 0
    shape = (2 * len(rows) * len(rows[0]) + 1,) * len(rows[0])
    for done, row in enumerate(rows[1:], 1):
        orders = np.array(sorted(set(permutations(row))))
        # Later steps are larger still, so a hopeless count stops early.
        if work + len(sums) * len(orders) * (len(rows) - done) > _MOST_SUMS or shape[0] ** len(shape) >= 2**63:
            return None
        work += len(sums) * len(orders)
        reached = np.sort((sums[:, None] + orders).reshape(-1, len(row)), axis=1)
        codes, which = np.unique(np.ravel_multi_index(tuple(reached.T), shape), return_inverse=True)
        sums = np.column_stack(np.unravel_index(codes, shape))
        chances = np.bincount(which, np.repeat(chances, len(orders))) / len(orders)
    return min(float(chances[(sums**2).sum(axis=1) >= observed].sum()), 1)


@lru_cache(maxsize=32)
def simulated_friedman_p(rows: Rows, observed: int) -> float:
    """The chance that the squared rank sums add up to `observed` or more, from seeded shuffles.

    The observed ranks count as one of the shuffles, so it is never 0.
    """
    random = np.random.default_rng(0)
    sums = np.zeros((_SHUFFLES, len(rows[0])), int)
    for row in rows:
        sums += random.permuted(np.tile(row, (_SHUFFLES, 1)), axis=1)
    return (int(np.count_nonzero((sums**2).sum(axis=1) >= observed)) + 1) / (_SHUFFLES + 1)
