"""The observed chance of the event among the test rows, in thirds by predicted risk."""

from dataclasses import dataclass

import numpy as np
from scipy import stats

from doubleloop.arrays import Floats
from doubleloop.inference.pooling import Pool
from doubleloop.portable.follow_up import aalen_johansen, entry_times

GROUPS = ("low", "middle", "high")
# Smaller test sets have no thirds to speak of, so their risks are ranked together.
_FEWEST_ROWS = 6


@dataclass(frozen=True)
class RiskGroup:
    """The rows of one third: their distinct times, the chance not to have had the event by each, and their targets."""

    times: Floats
    surviving: Floats
    y: Floats
    events: int
    has_competing: bool

    def at_risk(self, time: float) -> int:
        """The number of rows that have entered by this time, and have not left before it."""
        return int(np.count_nonzero((self.entries <= time) & (time <= self.y[:, 1])))

    @property
    def entries(self) -> Floats:
        """When each row came under observation."""
        entries = entry_times(self.y)
        return np.zeros(len(self.y)) if entries is None else entries


def risk_groups(pool: Pool) -> dict[str, RiskGroup]:
    """The thirds that have rows. Risks are ranked within each test set, as different fits need not share a scale."""
    risks = [part.output.predicted for part in pool.parts]
    risks = risks if np.median([len(of_split) for of_split in risks]) >= _FEWEST_ROWS else [pool.output.predicted]
    # A row that several splits test counts once, by its mean rank.
    positions, row = np.unique(pool.positions, return_inverse=True)
    mean = np.bincount(row, np.concatenate(list(map(_ranks, risks)))) / np.bincount(row)
    third = (_ranks(mean.round(12)) * len(GROUPS)).astype(int)
    groups = {}
    for index in np.unique(third).tolist():
        rows = pool.problem.subset(positions[third == index])
        times, incidence = aalen_johansen(rows.y, rows.weights)
        groups[GROUPS[index]] = RiskGroup(times, 1 - incidence, rows.y, rows.event_count or 0, bool(rows.competing))
    return groups


def _ranks(values: Floats) -> Floats:
    return (stats.rankdata(values) - 0.5) / len(values)
