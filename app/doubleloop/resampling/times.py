"""Put the rows in time order, from a column of numbers or dates."""

import numpy as np
import pandas as pd

from doubleloop.arrays import Array, Ints
from doubleloop.data.table import Coded, Table
from doubleloop.data.values.dates import DateReading, as_days, numbers_among, readings_of
from doubleloop.data.values.digit_dates import DateOrder, digit_dates
from doubleloop.data.values.placeholder_dates import placeholder_notices
from doubleloop.errors import Invalid, listed, quoted
from doubleloop.spec.base import Notice

# Within this many years, any other choice of centuries would spread the dates wider.
_PLAIN_SPAN = 50
_DATE_ORDERS = 3
_LEAST_WITH_FULL_YEAR = 1_000_000


def read_times(table: Table, name: str, rows: Ints, order: DateOrder | None, first_year: int | None) -> Coded:
    """These rows' times, as codes that rise with time. Raises Invalid where a time or the order is in doubt."""
    texts = _spelled(table, name)
    codes = texts.codes[rows]
    _refuse_missing(table, name, rows[codes < 0])
    # The whole column decides how it is read, so that every training set reads it alike.
    dates = _digit_dates(texts, first_year).get(order) if order else None
    if dates is not None and not np.isnat(dates).any():
        values = dates
    elif table.by_name[name].type == "numeric":
        return texts.take(rows)
    else:
        values = _read_texts(table, name, rows, order, first_year)
    _, first, ranks = np.unique(values[codes], return_index=True, return_inverse=True)
    return Coded(ranks, [texts.levels[code] for code in codes[first].tolist()])


def order_of_digits(table: Table, name: str) -> DateOrder | None:
    """The order of dates such as 25032021, if the column settles it and their values are not in time order."""
    texts = _spelled(table, name)
    readings = _digit_dates(texts, None)
    if not readings or "year_first" in readings or max(map(float, texts.levels)) < _LEAST_WITH_FULL_YEAR:
        return None
    first, *others = readings.values()
    if np.isnat(first).any() or any(not np.array_equal(_ranks(first), _ranks(other)) for other in others):
        return None
    return next(iter(readings))


def time_notices(table: Table, name: str, rows: Ints, order: DateOrder | None, first_year: int | None) -> list[Notice]:
    """Warnings that the column, which `read_times` accepts, puts some rows in the wrong period."""
    texts = _spelled(table, name)
    readings = _digit_dates(texts, first_year)
    notices = []
    if readings:
        dates = readings.get(order or "year_first", next(iter(readings.values())))
        if order not in readings or np.isnat(dates).any():
            notices += _sorted_as_numbers(name, texts, readings, order)
    elif table.by_name[name].type == "numeric":
        return []
    else:
        dates = readings_of(tuple(texts.levels), order, first_year)[0][0].values
    if dates.dtype.kind == "M":
        counts = np.bincount(texts.codes[rows], minlength=len(texts.levels))
        notices += placeholder_notices(name, texts.levels, as_days(dates), counts)
    return notices


def _sorted_as_numbers(
    name: str, texts: Coded, readings: dict[DateOrder, Array], order: DateOrder | None
) -> list[Notice]:
    numbers = np.array(texts.levels, float)
    if order in readings:
        readings = {order: readings[order]}
    is_date = ~np.isnat(next(iter(readings.values())))
    no_dates = [text for text, fits in zip(texts.levels, is_date, strict=True) if not fits]
    cause = f"{quoted(name)} seems to hold dates, such as {texts.levels[int(is_date.argmax())]}"
    harm = "It is sorted by its numbers, so a split may train on the future."
    if no_dates:
        message = f"{cause}, but {listed(no_dates, 3)} is none. {harm} Correct that, or leave those rows out."
        remedy = {"missing": {name: no_dates[:100]}, "drop_rows_without": [name]}
        return [Notice(code="dates_as_numbers", message=message, remedy=remedy)]
    if all(np.array_equal(_ranks(dates), _ranks(numbers)) for dates in readings.values()):
        return []
    choices = " or ".join(f'"{choice}"' for choice in readings)
    return [Notice(code="dates_as_numbers", message=f"{cause}. {harm} Set date_order to {choices}.")]


def _spelled(table: Table, name: str) -> Coded:
    column = table.column(name, "column")
    return table.labels(column) if column.type == "numeric" else table.coded(column)


def _digit_dates(texts: Coded, first_year: int | None) -> dict[DateOrder, Array]:
    numbers = numbers_among(texts.levels)
    return digit_dates(numbers, first_year) if np.isfinite(numbers).all() else {}


def _ranks(values: Array) -> Ints:
    return np.unique(values, return_inverse=True)[1]


def _read_texts(table: Table, name: str, rows: Ints, order: DateOrder | None, first_year: int | None) -> Array:
    """The time of each of a text column's levels."""
    texts = table.coded(table.by_name[name])
    codes = texts.codes[rows]
    readings, has_zone = readings_of(tuple(texts.levels), order, first_year)
    reading = readings[0]
    bad = np.flatnonzero(~reading.known[codes])
    if len(bad):
        examples = listed(dict.fromkeys(texts.levels[code] for code in codes[bad[:3]]))
        how = f', read as "{reading.order}"' if order or (reading.order and len(readings) < _DATE_ORDERS) else ""
        raise Invalid.at(
            "column",
            f"{quoted(name)} has {examples} in {table.lines.place(rows[bad])}, which is not a time like the rest{how}. "
            "Use numbers throughout, or dates such as 2021-03-25 or 2021-03-25T14:30+01:00.",
        )
    zoned = has_zone[codes]
    if zoned.any() and not zoned.all():
        fewer, has = (rows[zoned], "a") if zoned.mean() < 0.5 else (rows[~zoned], "no")
        raise Invalid.at(
            "column",
            f"{quoted(name)} has {has} time zone in {table.lines.place(fewer)}, unlike the rest, so the order is "
            "unknown. Give every time a zone, or none.",
        )
    _refuse_ambiguous(name, texts.levels, readings)
    if reading.has_short_years and first_year is None:
        years = pd.DatetimeIndex(reading.values[reading.known]).year
        if years.max() - years.min() >= _PLAIN_SPAN:
            raise Invalid.at(
                "first_year",
                f"{quoted(name)} has two-digit years, and their order depends on the century: they might run from "
                f"{years.min()} to {years.max()}. Which is the earliest year? Give it as first_year.",
            )
    return reading.values


def _refuse_missing(table: Table, name: str, rows: Ints) -> None:
    if len(rows):
        where = table.lines.place(rows)
        advice = "Fill that in, or upload the file with this column in drop_rows_without."
        raise Invalid.at("column", f"{quoted(name)} has no time in {where}. {advice}")


def _refuse_ambiguous(name: str, texts: list[str], readings: list[DateReading]) -> None:
    first, *others = readings
    for other in others:
        differs = (first.known != other.known) | (first.known & (first.values != other.values))
        # Nearly any date with a two-digit year could start with it, so that is asked only where it changes the order.
        if differs.any() and (other.order != "year_first" or not np.array_equal(first.ranks, other.ranks)):
            orders = [str(reading.order) for reading in readings]
            choices = " or ".join(f'"{order}"' for order in orders)
            raise Invalid.at(
                "date_order",
                f"Are the dates in {quoted(name)}, such as {quoted(texts[int(differs.argmax())])}, "
                f"{' or '.join(order.replace('_', '-') for order in orders)}? The column does not settle it. "
                f"Set date_order to {choices}.",
            )
