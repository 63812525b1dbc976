"""Dates that are written as one number, such as 25032021."""

from typing import Literal

import numpy as np

from doubleloop.arrays import Array, Floats

DateOrder = Literal["day_first", "month_first", "year_first"]

# A number has lost the zero in front of its first field.
_LAYOUTS: list[dict[DateOrder, str]] = [
    {"year_first": "yyyymmdd", "day_first": "ddmmyyyy", "month_first": "mmddyyyy"},
    {"year_first": "yyyymm", "month_first": "mmyyyy"},
    {"year_first": "yymmdd", "day_first": "ddmmyy", "month_first": "mmddyy"},
]
# The rest may be slips, or stand for unknown.
_NEARLY_ALL = 0.9


def digit_dates(numbers: Floats, first_year: int | None = None) -> dict[DateOrder, Array]:
    """For each order that makes dates of nearly all the distinct numbers: the day of each number, or NaT."""
    is_known = np.isfinite(numbers)
    distinct = np.unique(numbers[is_known])
    if len(distinct) == 0 or np.any(distinct % 1):
        return {}
    for layouts in _LAYOUTS:
        fitting = {
            order: _days(np.where(is_known, numbers, 0), layout, first_year or 1969)
            for order, layout in layouts.items()
            if np.mean(~np.isnat(_days(distinct, layout, first_year or 1969))) >= _NEARLY_ALL
            and _is_no_count_of_days(distinct, layout)
        }
        if fitting:
            return fitting
    return {}


def _is_no_count_of_days(distinct: Floats, layout: str) -> bool:
    """Whether the numbers cannot be a spreadsheet's counts of days, such as 41005.

    Those can pass for short dates, but never with a full first field.
    """
    return len(layout) == 8 or distinct[-1] >= 100_000


def _days(numbers: Floats, layout: str, first_year: int) -> Array:
    fits = (numbers >= 10 ** (len(layout) - 2)) & (numbers < 10 ** len(layout))
    whole = np.where(fits, numbers, 0).astype(np.int64)

    def field(letter: str) -> Array:
        digits_behind = len(layout) - 1 - layout.rindex(letter)
        return np.asarray(whole // 10**digits_behind % 10 ** layout.count(letter))

    year = field("y")
    if "yyyy" not in layout:
        year = first_year + (year - first_year) % 100
    month = field("m")
    day = field("d") if "d" in layout else np.ones_like(month)
    months = ((year - 1970) * 12 + month - 1).astype("datetime64[M]")
    days = months.astype("datetime64[D]") + (day - 1).astype("timedelta64[D]")
    # Databases close an open period in the year 9999.
    fits &= ((year >= 1750) & (year <= 2200)) | (year == 9999)
    fits &= (month >= 1) & (month <= 12) & (days.astype("datetime64[M]") == months)
    return np.where(fits, days.astype("datetime64[us]"), np.datetime64("NaT", "us"))
