"""Whether new rows differ from the training rows: by enough to matter, and by more than two halves of a table do."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import stats

from doubleloop.arrays import Array, Floats, Ints

# The chance that each kind of shift is found, in any column, between two random parts of one table.
_FALSE_ALARMS = 0.001
# Between two cumulative distributions, as Kolmogorov and Smirnov measure it.
_NOTABLE_DISTANCE = 0.25
_NOTABLE_OUTSIDE = 0.05
_RARE = 5


@dataclass(frozen=True)
class Evidence:
    """Judges the columns of two tables. A weight is what one row is worth: below 1 where an origin's are dependent."""

    columns: int
    old_weight: float = 1.0
    new_weight: float = 1.0

    def share_differs(self, old: Array, new: Array, least: float, looks: int = 1) -> bool:
        """Whether the shares of true values differ by at least so much, and by Fisher's test, as one of `looks`."""
        if abs(old.mean() - new.mean()) < least:
            return False
        sides = ((old, self.old_weight), (new, self.new_weight))
        counts = [[round(np.sum(marks == value) * weight) for value in (True, False)] for marks, weight in sides]
        return bool(stats.fisher_exact(np.array(counts)).pvalue < _FALSE_ALARMS / (self.columns * looks))

    def numbers_differ(self, old: Floats, new: Floats) -> bool:
        """Whether many new values lie outside the old range, or their distribution has moved."""
        if self.share_differs(np.zeros(len(old), bool), outside(old, new), _NOTABLE_OUTSIDE, looks=10):
            return True
        old = np.sort(old)
        new = np.sort(new)
        both = np.concatenate([old, new])
        below_old, below_new = (np.searchsorted(side, both, "right") / len(side) for side in (old, new))
        distance = np.abs(below_old - below_new).max()
        size = 1 / (1 / (len(old) * self.old_weight) + 1 / (len(new) * self.new_weight))
        chance = 2 * math.exp(-2 * size * distance**2)
        return bool(distance >= _NOTABLE_DISTANCE and chance < _FALSE_ALARMS / self.columns)


def outside(old: Floats, new: Floats) -> Array:
    """Which of the new values lie beyond all the old ones."""
    return np.asarray((new < old.min()) | (new > old.max()))


def unseen_by_chance(counts: Ints, new_rows: int) -> int:
    """How many new rows may well have unseen categories, given the training rows of each category that was seen.

    By Good and Turing's estimate, the unseen categories are together about as common as those that were seen once.
    Counting all the rare ones steadies that.
    """
    rare = int(np.sum(counts <= _RARE))
    return min(round((rare + 3 * math.sqrt(rare) + 2) * new_rows / int(counts.sum())), new_rows // 2)
