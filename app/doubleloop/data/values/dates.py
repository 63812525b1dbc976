"""Read a column of dates.

Every format is spelled out. Left to guess, pandas reads each cell its own way and takes what is missing from today.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import pandas as pd

from doubleloop.arrays import Array, Floats, Ints
from doubleloop.data.table import Coded
from doubleloop.data.values.digit_dates import DateOrder, digit_dates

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


@dataclass(frozen=True)
class DateReading:
    """One way to read a column's distinct texts."""

    order: DateOrder | None
    values: Array
    known: Array
    has_short_years: bool = False

    @property
    def ranks(self) -> Ints:
        """The place of each text in time order, or -1 where it is no time."""
        return np.where(self.known, np.unique(self.values, return_inverse=True)[1], -1)


def as_days(dates: Array) -> Floats:
    """Dates as days since 1970, with NaN for NaT."""
    return np.asarray((dates - np.datetime64(0, "us")) / np.timedelta64(1, "D"))


def numbers_among(texts: Sequence[str]) -> Floats:
    """The number that each text spells, or NaN."""
    return np.asarray(pd.to_numeric(pd.Series(texts, dtype=object), errors="coerce"), float)


def days_of(values: Floats | Coded) -> list[Floats]:
    """For each way to read the column as dates, if it has any: each row's days since 1970, or NaN."""
    if not isinstance(values, Coded):
        return _distinct([as_days(dates) for dates in digit_dates(values).values()])
    if not values.levels:
        return []
    readings = readings_of(tuple(values.levels), None, None)[0]
    if readings[0].values.dtype.kind != "M":
        return days_of(np.append(readings[0].values, np.nan)[values.codes])
    days = [
        np.append(as_days(reading.values), np.nan)[values.codes] for reading in readings if reading.known.mean() > 0.5
    ]
    return _distinct(days)


def _distinct(readings: list[Floats]) -> list[Floats]:
    return list({days.tobytes(): days for days in readings}.values())


@lru_cache(maxsize=4)
def readings_of(
    levels: tuple[str, ...], order: DateOrder | None, first_year: int | None
) -> tuple[list[DateReading], Array]:
    """The readings that understand the most of these texts, and which of the texts have a time zone."""
    texts = pd.Series(levels, dtype=object).str.strip().str.upper()
    has_zone = texts.str.contains(rf":\d\d(?:\.\d+)? ?(?:AM|PM)? ?{_ZONE}$").to_numpy(bool)
    if texts.str.fullmatch(_ISO).all():
        times = _naive(pd.to_datetime(texts, format="ISO8601", utc=True, errors="coerce"))
        return [DateReading(None, times, ~np.isnat(times))], has_zone
    numbers = pd.to_numeric(texts, errors="coerce").to_numpy()
    if np.isfinite(numbers).mean() > 0.5:
        return [DateReading(None, numbers, np.isfinite(numbers))], has_zone
    parts = texts.str.extract(_DAY_AND_CLOCK)
    days = _as_words(parts[0].fillna(""))
    clocks = _since_midnight(parts[1].fillna("0:00"))
    plain = _dates(days, _UNAMBIGUOUS, None)[0]
    orders = [order] if order else list(_FORMATS)
    readings = []
    for tried in orders:
        dates, has_short_years = _dates(days, _FORMATS[tried], first_year)
        times = np.where(np.isnat(plain), dates, plain) + clocks
        readings.append(DateReading(tried, times, ~np.isnat(times), has_short_years))
    most = max(reading.known.sum() for reading in readings)
    return [reading for reading in readings if reading.known.sum() == most], has_zone


def _as_words(days: "pd.Series[str]") -> "pd.Series[str]":
    """The days spelled as "3 MAR 2021", from "3RD MARCH, 2021", "3-MAR-2021" or "3MAR2021"."""
    days = days.str.replace(r"(?<=\d)(?:ST|ND|RD|TH)\b", "", regex=True)
    days = days.str.replace(r"[-/., ]+|(?<=\d)(?=[A-Z])|(?<=[A-Z])(?=\d)", " ", regex=True).str.strip()
    return days.str.replace(_MONTH, r"\1", regex=True)


def _dates(days: "pd.Series[str]", formats: tuple[str, ...], first_year: int | None) -> tuple[Array, bool]:
    """Each day by the first format that fits it, or NaT; and whether any had a two-digit year."""
    dates = np.full(len(days), np.datetime64("NaT", "us"))
    has_short_years = False
    for format in formats:
        unread = np.isnat(dates)
        parsed = pd.to_datetime(days[unread], format=format, utc=True, errors="coerce")
        if "%y" in format and parsed.notna().any():
            has_short_years = True
            if first_year is not None:
                centuries = (first_year + 99 - parsed.dt.year) // 100
                for count in centuries.dropna().unique():
                    parsed[centuries == count] += pd.DateOffset(years=100 * int(count))
        dates[unread] = _naive(parsed)
    return dates, has_short_years


def _since_midnight(clocks: "pd.Series[str]") -> Array:
    """The time since midnight of each clock; in UTC, where it has a zone."""
    codes, distinct = pd.factorize(clocks)
    times = pd.to_datetime("2000-01-01 " + pd.Series(distinct), format="mixed", utc=True, errors="coerce")
    return np.asarray((_naive(times) - np.datetime64("2000-01-01", "us"))[codes])


def _naive(times: "pd.Series[pd.Timestamp]") -> Array:
    return times.dt.tz_localize(None).to_numpy().astype("datetime64[us]")
