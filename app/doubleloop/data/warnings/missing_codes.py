"""Find numbers such as -999 that stand for a missing value."""

import re

import numpy as np

from doubleloop.arrays import Array, Floats

_CODE = re.compile(r"-[1-9]|[789]|-?(?:9+[6789]|88+|77+|66+|111+)(?:\.9+)?|-9\.9+|9\.99+|-[1-9]0{2,}")
# In a wider table, some column has a few small outliers by chance.
_NARROW = 200


def may_hold_codes(lowest: Floats, highest: Floats) -> Array:
    """For each column, by its ends alone. It spares most columns a closer look."""
    return np.array(
        [_is_code(low) or _is_code(high) for low, high in zip(lowest.tolist(), highest.tolist(), strict=True)], bool
    )


def codes_in(values: Floats, columns: int) -> dict[float, int]:
    """The codes at the ends of a column that stand apart from its other values, each with its count."""
    distinct, counts = np.unique(values[np.isfinite(values)], return_counts=True)
    low = _apart(-distinct[::-1], counts[::-1], -1, columns)
    high = _apart(distinct[low:], counts[low:], 1, columns)
    # The high codes may have hidden how far off the low ones are.
    low = _apart(-distinct[: len(distinct) - high][::-1], counts[: len(distinct) - high][::-1], -1, columns)
    found = [*range(low), *range(len(distinct) - high, len(distinct))]
    return {_plain(distinct[index]): int(counts[index]) for index in found}


def _plain(value: float) -> float:
    """Also of one that a file held in single precision."""
    return int(value) if float(value).is_integer() else float(f"{value:.7g}")


def _is_code(value: float) -> bool:
    return abs(value) >= 1 and abs(value) < 1e12 and _CODE.fullmatch(str(_plain(value))) is not None


def _apart(ascending: Floats, counts: Array, sign: int, columns: int) -> int:
    """How many of the last values are codes. `sign` gives them their own sign back."""
    found = 0
    for size in range(1, min(4, len(ascending) - 2) + 1):
        code, rest, times = sign * ascending[-size], ascending[:-size], counts[-size:].sum()
        if ascending[-size] < 0 or not _is_code(code):
            break
        gap, spread = ascending[-size] - rest[-1], rest[-1] - rest[0]
        if abs(code) >= 66 and gap < 3 * np.median(np.diff(rest)):
            continue
        if abs(code) >= 66:
            # Far off; or a heap beyond the end, as of the age 99.
            is_heap = times >= 3 * counts[-size - 1] and gap >= spread / 5 and abs(code) != 100
            apart = is_heap or gap >= spread * (1 if times > 1 else 3 if columns <= _NARROW else 50)
        elif code < 0:
            # The only negative value, and not the lowest step of a scale.
            positive = (
                np.all(rest <= 0)
                and (len(rest) > 10 or (gap > 1 and not np.any(rest % 1)))
                and gap >= np.median(np.diff(rest))
            )
            apart = positive and times >= 2 and (len(rest) > 2 or gap > spread)
        else:
            apart = columns <= _NARROW and times >= 3 and len(rest) <= 7 and gap >= max(spread, 3)
        found = size if apart else found
    return found
