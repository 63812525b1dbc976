"""Make one row of each record's rows: of its forms, or of its intervals of follow-up."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np

from doubleloop.arrays import Array, Floats, Ints
from doubleloop.data.lines import Lines
from doubleloop.data.sheet import Source
from doubleloop.data.table import Coded
from doubleloop.data.values.columns import Typed
from doubleloop.errors import Invalid, listed, quoted, unknown
from doubleloop.spec.labels import label_of


@dataclass(frozen=True)
class Records:
    """Rows, grouped by the value of a key. Records stand in the order in which they first appear."""

    # Record after record.
    rows: Ints
    # Where each record starts in `rows`.
    starts: Ints

    @classmethod
    def of(cls, keys: Array, rows: Ints, times: Floats | None = None) -> Self:
        """The records of these rows. Within each, rows keep their order, or follow their times."""
        _, first, inverse = np.unique(keys[rows], return_index=True, return_inverse=True)
        record = first[inverse]
        order = np.lexsort((rows if times is None else times[rows], record))
        return cls(rows[order], np.flatnonzero(np.diff(record[order], prepend=-1)))

    @property
    def sizes(self) -> Ints:
        """The number of rows of each record."""
        return np.diff(self.starts, append=len(self.rows))

    def successive(self) -> tuple[Ints, Ints]:
        """Each row that another of its record follows, and that other."""
        followed = np.setdiff1d(np.arange(len(self.rows)), self.starts + self.sizes - 1)
        return self.rows[followed], self.rows[followed + 1]

    def count_known(self, values: Floats) -> Ints:
        """For each record, how many of its rows have a value."""
        return np.add.reduceat(~np.isnan(values[self.rows]), self.starts, dtype=int)

    def differ(self, values: Floats) -> Array:
        """For each record, whether its rows hold more than one value."""
        ordered = values[self.rows]
        return np.asarray(np.fmin.reduceat(ordered, self.starts) < np.fmax.reduceat(ordered, self.starts))

    def first_with(self, is_wanted: Array) -> Ints:
        """Each record's first row that is wanted, or else its first."""
        beyond = len(self.rows)
        places = np.minimum.reduceat(np.where(is_wanted[self.rows], np.arange(beyond), beyond), self.starts)
        return self.rows[np.where(places < beyond, places, self.starts)]

    def last_with(self, is_wanted: Array) -> Ints:
        """Each record's last row that is wanted, or else its first."""
        places = np.maximum.reduceat(np.where(is_wanted[self.rows], np.arange(len(self.rows)), -1), self.starts)
        return np.asarray(self.rows[np.maximum(places, self.starts)])


def merged(columns: Mapping[str, Typed], rows: Ints, source: Source, lines: Lines) -> tuple[list[Typed], Ints]:
    """The columns with one row for each value of `merge_rows_by`, and the first row of each such record."""
    key = columns[str(source.options.merge_rows_by)]
    unplaced = rows[~key.is_known[rows]]
    if len(unplaced):
        cause = f"{quoted(key.name)} is empty in {lines.place(unplaced)}."
        raise Invalid.at("merge_rows_by", f"{cause} Fill that in, or give the column in drop_rows_without.")
    for role, names in (("target", source.targets), ("time", [source.time]), ("entry", [source.entry])):
        for name in filter(None, names):
            if name not in columns:
                raise Invalid.at(role, unknown("column", name, columns))
    times = None if source.time is None else columns[source.time].as_numbers()
    records = Records.of(key.as_numbers(), rows, times)
    taken = {name: records.first_with(column.is_known) for name, column in columns.items()}
    outcome = list(source.targets)
    if source.time is None:
        for name in outcome:
            _refuse_differing(columns[name], records, lines)
    else:
        outcome.append(source.time)
        taken |= _of_follow_up(columns, records, outcome, lines)

    message = f"The {len(rows):,} rows are merged into {len(records.starts):,}, one for each {quoted(key.name)}."
    others = [column for column in columns.values() if column.name not in (*outcome, source.entry) and column.feature]
    differing = [column.name for column in others if records.differ(column.as_numbers()).any()]
    if source.time is not None and source.entry is not None:
        _refuse_changes([name for name in differing if name not in source.excluded], key.name)
        _refuse_breaks(columns[source.entry], columns[source.time], records, lines)
        source.goes_on_after = _of_earlier_rows(columns[outcome[0]], records)
    if differing:
        message += f" Where they differ in {listed(differing)}, the first value is kept."
    source.warn("lines_skipped", message)
    return [column.take(taken[name]) for name, column in columns.items()], records.rows[records.starts]


def _refuse_changes(changing: list[str], key: str) -> None:
    if changing:
        raise Invalid.at(
            "entry",
            f"The rows of one {quoted(key)} are intervals of its follow-up, and differ in {listed(changing)}. Features "
            "that change over time are not supported: a risk is predicted at the start, when later values are not "
            "known. List those columns in exclude, or give every row the value from its subject's start.",
        )


def _refuse_breaks(entry: Typed, time: Typed, records: Records, lines: Lines) -> None:
    earlier, later = records.successive()
    broken = later[~np.isclose(entry.as_numbers()[later], time.as_numbers()[earlier], rtol=1e-9, atol=0)]
    if len(broken):
        raise Invalid.at(
            "entry",
            f"The interval in {lines.place(np.sort(broken))} does not start where the one before it stopped, so they "
            "cannot become one. Correct the times, or keep each subject's rows up to its first gap.",
        )


def _of_earlier_rows(target: Typed, records: Records) -> list[str]:
    """The target's labels in the rows that another follows."""
    earlier, _ = records.successive()
    values = np.unique(target.as_numbers()[earlier[target.is_known[earlier]]]).tolist()
    levels = target.values.levels if isinstance(target.values, Coded) else None
    return [label_of(value) if levels is None else levels[int(value)] for value in values]


def _refuse_differing(target: Typed, records: Records, lines: Lines) -> None:
    differing = np.flatnonzero(records.differ(target.as_numbers()))
    if len(differing):
        rows = records.rows[records.starts[differing[0]] :][: records.sizes[differing[0]]]
        raise Invalid.at(
            "merge_rows_by",
            f"The target {quoted(target.name)} differs among {lines.place(rows)}, which would become one. If they are "
            "intervals of follow-up, name their ends in time. Otherwise give the column as origin instead.",
        )


def _of_follow_up(columns: Mapping[str, Typed], records: Records, outcome: list[str], lines: Lines) -> dict[str, Ints]:
    """By column, the row that each record takes its value from, where rows are intervals of follow-up.

    The outcome is that of the last interval, and the rest that of the first, as later values reveal survival.
    """
    has_outcome = np.all([columns[name].is_known for name in outcome], axis=0)
    last = records.last_with(has_outcome)
    timed = records.rows[has_outcome[records.rows]]
    earlier = np.setdiff1d(timed, last)
    events = columns[outcome[0]].as_numbers()
    times = columns[outcome[-1]].as_numbers()
    if not records.differ(times).any():
        _refuse_differing(columns[outcome[0]], records, lines)
        return dict.fromkeys(outcome, last)
    values, counts = np.unique(events[earlier], return_counts=True)
    if len(values) > 1:
        rows = earlier[events[earlier] != values[counts.argmax()]]
        raise Invalid.at(
            "merge_rows_by",
            f"Follow-up goes on after an event, as after {lines.place(rows)}. Keep each record's rows up to its first.",
        )
    first = records.first_with(has_outcome)
    by_interval = [name for name, column in columns.items() if column.is_known[timed].any()]
    return dict.fromkeys(by_interval, first) | dict.fromkeys(outcome, last)
