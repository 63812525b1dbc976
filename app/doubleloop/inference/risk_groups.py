"""Kaplan-Meier curves of the test rows, in thirds by predicted risk."""

from dataclasses import dataclass

import numpy as np
from scipy import stats

from doubleloop.arrays import Floats
from doubleloop.inference.pooling import Pool
from doubleloop.portable.survival_scores import kaplan_meier

GROUPS = ("low", "middle", "high")
# Smaller test sets have no thirds to speak of, so their risks are ranked together.
_FEWEST_ROWS = 6


@dataclass(frozen=True)
class RiskGroup:
    """The rows of one third: their distinct times, the chance of lasting past each, and every row's own time."""

    times: Floats
    surviving: Floats
    followed: Floats
    events: int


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
        groups[GROUPS[index]] = RiskGroup(*kaplan_meier(rows.y, rows.weights), rows.y[:, 1], int(rows.y[:, 0].sum()))
    return groups


def _ranks(values: Floats) -> Floats:
    return (stats.rankdata(values) - 0.5) / len(values)
