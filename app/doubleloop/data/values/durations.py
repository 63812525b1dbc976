"""Read durations as R, pandas and spreadsheets write them, such as `123 days` and `4 days 06:00:00`."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from doubleloop.arrays import Floats
from doubleloop.data.sheet import Cells, distinct

_SECONDS_A_DAY = 86_400
_SECONDS = {"week": 7 * _SECONDS_A_DAY, "day": _SECONDS_A_DAY, "hour": 3600, "min": 60, "sec": 1}
# Months and years have no fixed number of days.
_AMOUNT = r"(-?[0-9]+(?:\.[0-9]+)?(?:e[+-][0-9]+)?) +(week|day|hour|min|sec)(?:ute|ond)?s?"
_CLOCK = r"\+?([0-9]{1,2}):([0-9]{2}):([0-9]{2}(?:\.[0-9]+)?)"
_DURATION = re.compile(f"(?:{_AMOUNT})?(?:,? ?{_CLOCK})?", re.IGNORECASE)
_UNKNOWN = re.compile(r"NaT|NA +[a-z]+")


def durations_in_days(cells: Cells) -> Floats | None:
    """The days of each cell, with NaN for missing; or None unless all are durations. `cells` are trimmed."""
    if not pc.any(pc.match_substring_regex(cells, f"(?i)^{_AMOUNT}")).as_py():
        return None
    spellings = distinct(cells)
    days = []
    for text in spellings:
        if parts := _DURATION.fullmatch(text):
            days.append(_seconds(parts) / _SECONDS_A_DAY)
        elif _UNKNOWN.fullmatch(text):
            days.append(np.nan)
        else:
            return None
    positions = pc.index_in(cells, pa.array(spellings, pa.string()))
    return np.asarray(pc.take(pa.array(days, pa.float64()), positions).to_numpy(zero_copy_only=False))


def _seconds(parts: re.Match[str]) -> float:
    amount, unit, hours, minutes, seconds = parts.groups()
    total = float(amount) * _SECONDS[unit.lower()] if amount else 0.0
    if hours:
        total += 3600 * int(hours) + 60 * int(minutes) + float(seconds)
    return total
