"""Find dates such as 1900-01-01 that stand for an unknown one."""

from collections.abc import Sequence

import numpy as np

from doubleloop.arrays import Array, Floats, Ints
from doubleloop.errors import listed, quoted
from doubleloop.spec.base import Notice

_LEAST_GAP_DAYS = 5 * 365
_MOST_AT_AN_END = 3


def placeholder_notices(name: str, spellings: Sequence[str], days: Floats, counts: Ints) -> list[Notice]:
    """A warning if some dates lie years off all others. Each distinct spelling comes with its day and its rows."""
    used = np.flatnonzero(np.isfinite(days) & (counts > 0))
    distinct, position = np.unique(days[used], return_inverse=True)
    rows = np.bincount(position, counts[used])
    late = _far_off(distinct, rows)
    kept = len(distinct) - late
    early = _far_off(-distinct[:kept][::-1], rows[:kept][::-1])
    apart = used[(position < early) | (position >= kept)]
    if len(apart) == 0:
        return []
    placeholders = [spellings[index] for index in apart]
    message = (
        f"In {quoted(name)}, the date {listed(placeholders)} ({counts[apart].sum():,} of {counts.sum():,} rows) lies "
        "years off all others, and is used as a real one. If it stands for unknown, those rows may be of any time: "
        "list it in missing, and give the column in drop_rows_without."
    )
    remedy = {"missing": {name: placeholders}, "drop_rows_without": [name]}
    return [Notice(code="placeholder_dates", message=message, remedy=remedy)]


def _far_off(ascending: Floats, rows: Array) -> int:
    """How many of the last days stand apart from the bulk of the others."""
    count = 0
    for size in range(1, min(_MOST_AT_AN_END, len(ascending) - 5) + 1):
        rest = ascending[:-size]
        gap = ascending[-size] - rest[-1]
        # From the middle, since the other end may hold placeholders too.
        spread = 2 * (rest[-1] - np.median(rest))
        is_heap = rows[-size] >= 5 * np.median(rows[:-size])
        if gap >= max(_LEAST_GAP_DAYS, spread / 5 if is_heap else 2 * spread):
            count = size
    return count
