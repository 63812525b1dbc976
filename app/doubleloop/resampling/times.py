"""Put the rows in time order, from a column of numbers or dates.

Every format is spelled out. Left to guess, pandas reads each cell its own way and takes what is missing from today.
"""

from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

import numpy as np
import pandas as pd

from doubleloop.arrays import Array, Ints
from doubleloop.data.table import Coded, Table
from doubleloop.errors import Invalid, listed, quoted

DateOrder = Literal["day_first", "month_first", "year_first"]

_UNAMBIGUOUS = ("%Y %m %d", "%d %b %Y", "%b %d %Y", "%Y %b %d", "%Y %m", "%m %Y", "%b %Y", "%Y %b")
_FORMATS: dict[DateOrder, tuple[str, ...]] = {
    "day_first": ("%d %m %Y", "%d %m %y", "%d %b %y", "%b %d %y"),
    "month_first": ("%m %d %Y", "%m %d %y", "%d %b %y", "%b %d %y"),
    "year_first": ("%y %m %d", "%y %b %d"),
}
_ISO = r"\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d(?:\.\d+)?)?(?:Z|[+-]\d\d(?::?\d\d)?)?)?"
_ZONE = r"(?:Z|UTC|GMT|[+-]\d\d(?::?\d\d)?)"
_DAY_AND_CLOCK = rf"^(.*?)(?:(?:T|,? +)(\d\d?:\d\d(?::\d\d(?:\.\d+)?)? ?(?:AM|PM)? ?{_ZONE}?))?$"
_MONTH = r"\b(?=(?:JANUARY|FEBRUARY|MARCH|APRIL|JUNE|JULY|AUGUST|SEPT|SEPTEMBER|OCTOBER|NOVEMBER|DECEMBER)\b)(\w{3})\w*"
# Within this many years, any other choice of centuries would spread the dates wider.
_PLAIN_SPAN = 50


@dataclass(frozen=True)
class _Reading:
    """One way to read a column's distinct texts."""

    order: DateOrder | None
    values: Array
    known: Array
    has_short_years: bool = False

    @property
    def ranks(self) -> Ints:
        return np.where(self.known, np.unique(self.values, return_inverse=True)[1], -1)


def read_times(table: Table, name: str, rows: Ints, order: DateOrder | None, first_year: int | None) -> Coded:
    """These rows' times, as codes that rise with time. Raises Invalid where a time or the order is in doubt."""
    column = table.column(name, "column")
    if column.type == "numeric":
        numbers = table.labels(column).take(rows)
        _refuse_missing(table, name, rows[numbers.codes < 0])
        return numbers
    texts = table.coded(column)
    codes = texts.codes[rows]
    _refuse_missing(table, name, rows[codes < 0])
    # The whole column decides how it is read, so that every training set reads it alike.
    readings, has_zone = _readings(tuple(texts.levels), order, first_year)
    reading = readings[0]
    if len(bad := np.flatnonzero(~reading.known[codes])):
        examples = listed(dict.fromkeys(texts.levels[code] for code in codes[bad[:3]]))
        how = f', read as "{reading.order}"' if order or (reading.order and len(readings) < len(_FORMATS)) else ""
        raise Invalid.at(
            "column",
            f"{quoted(name)} has {examples} in {table.lines.place(rows[bad])}, which is not a time like the rest{how}. "
            "Use numbers throughout, or dates such as 2021-03-25 or 2021-03-25T14:30+01:00.",
        )
    if (zoned := has_zone[codes]).any() and not zoned.all():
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
    _, first, ranks = np.unique(reading.values[codes], return_index=True, return_inverse=True)
    return Coded(ranks, [texts.levels[code] for code in codes[first].tolist()])


def _refuse_missing(table: Table, name: str, rows: Ints) -> None:
    if len(rows):
        where = table.lines.place(rows)
        raise Invalid.at("column", f"{quoted(name)} has no time in {where}. Fill that in, or remove those rows.")


def _refuse_ambiguous(name: str, texts: list[str], readings: list[_Reading]) -> None:
    first, *others = readings
    for other in others:
        differs = (first.known != other.known) | (first.known & (first.values != other.values))
        # Nearly any date with a two-digit year could start with it, so that is asked only where it changes the order.
        if differs.any() and (other.order != "year_first" or not np.array_equal(first.ranks, other.ranks)):
            orders = [str(each.order) for each in readings]
            choices = " or ".join(f'"{each}"' for each in orders)
            raise Invalid.at(
                "date_order",
                f"Are the dates in {quoted(name)}, such as {quoted(texts[int(differs.argmax())])}, "
                f"{' or '.join(each.replace('_', '-') for each in orders)}? The column does not settle it. "
                f"Set date_order to {choices}.",
            )


@lru_cache(maxsize=4)
def _readings(levels: tuple[str, ...], order: DateOrder | None, first_year: int | None) -> tuple[list[_Reading], Array]:
    """The readings that understand the most of these texts, and which of the texts have a time zone."""
    texts = pd.Series(levels, dtype=object).str.strip().str.upper()
    has_zone = texts.str.contains(rf":\d\d(?:\.\d+)? ?(?:AM|PM)? ?{_ZONE}$").to_numpy(bool)
    if texts.str.fullmatch(_ISO).all():
        times = _naive(pd.to_datetime(texts, format="ISO8601", utc=True, errors="coerce"))
        return [_Reading(None, times, ~np.isnat(times))], has_zone
    numbers = pd.to_numeric(texts, errors="coerce").to_numpy()
    if np.isfinite(numbers).mean() > 0.5:
        return [_Reading(None, numbers, np.isfinite(numbers))], has_zone
    parts = texts.str.extract(_DAY_AND_CLOCK)
    days, clocks = _as_words(parts[0].fillna("")), _since_midnight(parts[1].fillna("0:00"))
    plain, found = _dates(days, _UNAMBIGUOUS, None)[0], []
    for each in [order] if order else _FORMATS:
        dates, has_short_years = _dates(days, _FORMATS[each], first_year)
        times = np.where(np.isnat(plain), dates, plain) + clocks
        found.append(_Reading(each, times, ~np.isnat(times), has_short_years))
    most = max(each.known.sum() for each in found)
    return [each for each in found if each.known.sum() == most], has_zone


def _as_words(days: "pd.Series[str]") -> "pd.Series[str]":
    """As "3 MAR 2021", from "3RD MARCH, 2021", "3-MAR-2021" or "3MAR2021"."""
    days = days.str.replace(r"(?<=\d)(?:ST|ND|RD|TH)\b", "", regex=True)
    days = days.str.replace(r"[-/., ]+|(?<=\d)(?=[A-Z])|(?<=[A-Z])(?=\d)", " ", regex=True).str.strip()
    return days.str.replace(_MONTH, r"\1", regex=True)


def _dates(days: "pd.Series[str]", formats: tuple[str, ...], first_year: int | None) -> tuple[Array, bool]:
    """Each day by the first format that fits it, or NaT; and whether any had a two-digit year."""
    dates, has_short_years = np.full(len(days), np.datetime64("NaT", "us")), False
    for format in formats:
        unread = np.isnat(dates)
        found = pd.to_datetime(days[unread], format=format, utc=True, errors="coerce")
        if "%y" in format and found.notna().any():
            has_short_years = True
            if first_year is not None:
                centuries = (first_year + 99 - found.dt.year) // 100
                for count in centuries.dropna().unique():
                    found[centuries == count] += pd.DateOffset(years=100 * int(count))
        dates[unread] = _naive(found)
    return dates, has_short_years


def _since_midnight(clocks: "pd.Series[str]") -> Array:
    """From midnight in UTC, where a clock has a zone."""
    codes, distinct = pd.factorize(clocks)
    times = pd.to_datetime("2000-01-01 " + pd.Series(distinct), format="mixed", utc=True, errors="coerce")
    return np.asarray((_naive(times) - np.datetime64("2000-01-01", "us"))[codes])


def _naive(times: "pd.Series[pd.Timestamp]") -> Array:
    return times.dt.tz_localize(None).to_numpy().astype("datetime64[us]")
