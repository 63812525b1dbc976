"""Divide test predictions by origin, or by any other column."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from doubleloop.abandonment import stop_if_abandoned
from doubleloop.data.table import Coded
from doubleloop.errors import Invalid, listed, quoted, unknown
from doubleloop.experiment.entry import Entry
from doubleloop.inference.independence import why_dependent
from doubleloop.inference.pooling import Pool
from doubleloop.results.view import View
from doubleloop.tasks.aggregation import mixed_origins

_MOST_GROUPS = 20_000
# On average.
_FEWEST_IN_A_LOCKED_GROUP = 5


@dataclass(frozen=True)
class Grouping:
    """A column, and the group that it puts each position of a dataset in."""

    column: str
    groups: Coded

    def name_of(self, code: int) -> str | None:
        """The group's value, or None for the group of missing values."""
        return self.groups.levels[code] if code < len(self.groups.levels) else None


def groupings(view: View, by: str | None) -> dict[Entry, Grouping]:
    """The groups of each dataset that has this column, or origins if none is named. Raises Invalid if none has."""
    by_entry = {entry: grouping for entry in view.entries if (grouping := _grouping(entry, by))}
    for entry, grouping in by_entry.items():
        check_hides_outcomes(view, entry, grouping)
    if by_entry:
        return by_entry
    if by is not None:
        raise Invalid.at("by", unknown("column", by, view.entries[0].table.by_name))
    raise Invalid.at("by", "No dataset here has origins. Name the column to group by, as in ?by=sex.")


def check_hides_outcomes(view: View, entry: Entry, grouping: Grouping) -> None:
    """Raises Invalid if the groups of a locked cohort are so small that their scores would tell single outcomes."""
    if not view.source.is_locked:
        return
    problem = entry.problem
    subjects = problem.independent_count() if why_dependent(problem) else len(problem.y)
    if subjects < _FEWEST_IN_A_LOCKED_GROUP * len(grouping.groups.levels):
        cause = f"The cohort is locked, and groups by {quoted(grouping.column)} are so small that they show outcomes."
        raise Invalid.at("by", f"{cause} Choose a column with fewer values.")


def _grouping(entry: Entry, by: str | None) -> Grouping | None:
    if by is None:
        return Grouping(entry.spec.origin or "", entry.problem.origins) if entry.problem.origins else None
    if by not in entry.table.by_name:
        return None
    groups = entry.table.labels(entry.table.by_name[by]).take(entry.problem.rows)
    if len(groups.levels) > _MOST_GROUPS:
        raise Invalid.at("by", f"{quoted(by)} has over {_MOST_GROUPS:,} distinct values. Group by a column with fewer.")
    mixed = mixed_origins(entry.problem, groups.codes) if entry.problem.aggregate else []
    if mixed:
        raise Invalid.at(
            "by",
            f"Each origin of {quoted(entry.name)} has one prediction, and {quoted(by)} differs within "
            f"{listed(mixed, 3)}. Group by a column that is the same in all the rows of an origin.",
        )
    return Grouping(by, groups)


def pools_by_group(pool: Pool, groups: Coded, first: int = 0) -> Iterator[tuple[int, Pool]]:
    """Each tested group's code and predictions, from the code `first` on. Missing values make the last group."""
    if not pool.parts:
        return
    codes = groups.codes[pool.positions]
    codes = np.where(codes < 0, len(groups.levels), codes)
    order = np.argsort(codes, kind="stable")
    sizes = np.bincount(codes)
    ends = np.cumsum(sizes)
    for code in np.flatnonzero(sizes).tolist():
        if code >= first:
            stop_if_abandoned()
            yield code, pool.within(order[ends[code] - sizes[code] : ends[code]])
