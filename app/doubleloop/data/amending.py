"""Amend typed columns as an upload's options ask: fill gaps, count days, convert units, and drop or merge rows."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

import numpy as np

from doubleloop.arrays import Floats, Ints
from doubleloop.data.lines import Lines
from doubleloop.data.merging import merged
from doubleloop.data.options import used_up_by
from doubleloop.data.sheet import Source
from doubleloop.data.table import Coded
from doubleloop.data.values.columns import Typed
from doubleloop.data.values.dates import days_of
from doubleloop.data.values.placeholder_dates import placeholder_notices
from doubleloop.errors import Invalid, quoted, unknown
from doubleloop.spec.labels import label_among, label_of

_OPTIONS = {"fill_from", "elapsed_since", "divide", "drop_rows_without", "merge_rows_by"}


def amended(typed: Iterable[Typed], rows: int, source: Source, lines: Lines) -> tuple[Iterable[Typed], Ints]:
    """The columns as the options leave them, and the sheet's row behind each of their rows."""
    options = source.options
    kept: Ints = np.arange(rows)
    asked = options.model_dump(include=_OPTIONS, exclude_none=True)
    if not asked:
        return typed, kept
    columns = {column.name: column for column in typed}
    source.read_as |= asked

    def named(option: str, name: str) -> Typed:
        if name not in columns:
            raise Invalid.at(option, unknown("column", name, columns))
        return columns[name]

    for name, other in (options.fill_from or {}).items():
        columns[name] = _filled(named("fill_from", name), named("fill_from", other))
    for name, start in (options.elapsed_since or {}).items():
        columns[name] = _elapsed(named("elapsed_since", name), named("elapsed_since", start), source, lines)
    for name, by_column in (options.divide or {}).items():
        for other, divisors in by_column.items():
            columns[name] = _divided(named("divide", name), named("divide", other), divisors)
    for name in used_up_by(asked):
        columns[name] = replace(named("merge_rows_by", name), feature=False)
    for name in options.drop_rows_without or ():
        kept = _with_value(named("drop_rows_without", name), kept, source, lines)
    if options.merge_rows_by:
        return merged(columns, kept, source, lines)
    return (column.take(kept) for column in columns.values()), kept


def _labels(column: Typed) -> Coded:
    if isinstance(column.values, Coded):
        return column.values
    is_finite = np.isfinite(column.values)
    distinct = np.unique(column.values[is_finite])
    codes = np.where(is_finite, np.searchsorted(distinct, column.values), -1)
    return Coded(codes, [label_of(value) for value in distinct.tolist()])


def _filled(column: Typed, other: Typed) -> Typed:
    if not isinstance(column.values, Coded) and not isinstance(other.values, Coded):
        return replace(column, values=np.where(column.is_known, column.values, other.values))
    if not isinstance(column.values, Coded) or not isinstance(other.values, Coded):
        cause = f"Of {quoted(column.name)} and {quoted(other.name)}, only one holds numbers."
        raise Invalid.at("fill_from", f"{cause} Name two columns of one kind, or give their types in types.")
    other_codes = np.where(other.is_known, other.values.codes + len(column.values.levels), -1)
    joined = Coded(
        np.where(column.is_known, column.values.codes, other_codes), column.values.levels + other.values.levels
    )
    return replace(column, values=joined.relabel(str).take(np.arange(len(other_codes))))


def _elapsed(end: Typed, start: Typed, source: Source, lines: Lines) -> Typed:
    """The time from `start` to `end`: the days between dates, or the difference of other numbers, such as years."""
    ends = days_of(end.values)
    starts = days_of(start.values)
    if not (ends and starts):
        if ends or starts or isinstance(end.values, Coded) or isinstance(start.values, Coded):
            cause = f"{quoted(end.name)} and {quoted(start.name)} do not both hold dates, or both plain numbers."
            raise Invalid.at("elapsed_since", f"{cause} Write their dates as 2021-03-25.")
        return Typed(end.name, "numeric", end.values - start.values, feature=True)
    if len(ends) > 1 or len(starts) > 1:
        cause = f"The dates of {quoted(end.name)} and {quoted(start.name)} can be read in more than one order."
        raise Invalid.at("elapsed_since", f"{cause} Write them as 2021-03-25.")
    _check_dates(end, ends[0], source, lines)
    _check_dates(start, starts[0], source, lines)
    return Typed(end.name, "numeric", ends[0] - starts[0], feature=True)


def _check_dates(column: Typed, days: Floats, source: Source, lines: Lines) -> None:
    labels = _labels(column)
    unread = np.flatnonzero(column.is_known & np.isnan(days))
    if len(unread):
        cause = f"{quoted(column.name)} has no date like the rest in {lines.place(unread)}."
        raise Invalid.at("elapsed_since", f"{cause} Correct that, or list the value in missing.")
    codes = labels.codes[column.is_known]
    days_of_labels = np.full(len(labels.levels), np.nan)
    days_of_labels[codes] = days[column.is_known]
    counts = np.bincount(codes, minlength=len(labels.levels))
    source.notices += placeholder_notices(column.name, labels.levels, days_of_labels, counts)


def _divided(column: Typed, by: Typed, divisors: Mapping[str, float]) -> Typed:
    if isinstance(column.values, Coded):
        raise Invalid.at("divide", f"{quoted(column.name)} holds no numbers. Name another column, or give its type.")
    labels = _labels(by)
    values = column.values.copy()
    for given, divisor in divisors.items():
        if (label := label_among(given, labels.levels)) not in labels.levels:
            raise Invalid.at("divide", unknown(f"value of {quoted(by.name)},", given, labels.levels))
        values[labels.codes == labels.levels.index(label)] /= divisor
    return replace(column, values=values)


def _with_value(column: Typed, rows: Ints, source: Source, lines: Lines) -> Ints:
    is_known = column.is_known[rows]
    if not is_known.any():
        raise Invalid.at("drop_rows_without", f"No row that is left has a {quoted(column.name)}. Name another column.")
    dropped = rows[~is_known]
    if len(dropped):
        count = f"{len(dropped):,} of {len(rows):,} rows"
        source.warn("lines_skipped", f"Left out for lack of {quoted(column.name)}, {count}: {lines.place(dropped)}.")
    return np.asarray(rows[is_known])
