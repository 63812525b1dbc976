"""Find numbers such as -999 that stand for a missing value."""

import re

import numpy as np

from doubleloop.arrays import Array, Floats

_CODE = re.compile(r"-[1-9]|[789]|-?(?:9+[6789]|88+|77+|66+|111+)(?:\.9+)?|-9\.9+|9\.99+|-[1-9]0{2,}")
# In a wider table, some column has a few small outliers by chance.
_NARROW = 200
# From here on a code is seldom a plain value too.
LARGE_CODE = 66
_MOST_NEGATIVE_CODES = 6


def may_hold_codes(lowest: Floats, highest: Floats) -> Array:
    """Whether each column may hold a missing code, judged by its ends. It spares most a closer look."""
    ends = zip(lowest.tolist(), highest.tolist(), strict=True)
    return np.array([is_code(low) or is_code(high) or (low < 0 and low.is_integer()) for low, high in ends], bool)


def codes_in(values: Floats, columns: int) -> dict[float, int]:
    """The codes at the ends of a column that stand apart from its other values, each with its count."""
    distinct, counts = np.unique(values[np.isfinite(values)], return_counts=True)
    low = _apart(-distinct[::-1], counts[::-1], -1, columns)
    high = _apart(distinct[low:], counts[low:], 1, columns)
    # The high codes may have hidden how far off the low ones are.
    low = _apart(-distinct[: len(distinct) - high][::-1], counts[: len(distinct) - high][::-1], -1, columns)
    low = max(low, _below_amounts(distinct, counts, columns))
    codes = [*range(low), *range(len(distinct) - high, len(distinct))]
    return {_plain(distinct[index]): int(counts[index]) for index in codes}


def _below_amounts(distinct: Floats, counts: Array, columns: int) -> int:
    """How many of the first values are negative codes below a count or an amount, which starts at 0."""
    is_negative = distinct < 0
    negative = distinct[is_negative]
    amounts = distinct[~is_negative]
    if not 0 < len(negative) <= _MOST_NEGATIVE_CODES or len(amounts) < 5 or np.any(negative % 1):
        return 0
    if all(is_code(value) and value <= -LARGE_CODE for value in negative):
        return len(negative)
    # A scale that goes on below zero takes the same steps there. Codes skip some, and yet are common.
    skipped = amounts[(amounts > 0) & ~np.isin(-amounts, negative)]
    beyond = counts[distinct < -skipped[0]] if len(skipped) else counts[:0]
    is_common = beyond.max(initial=0) >= max(5 if columns <= _NARROW else 10, counts.sum() / 200)
    return len(negative) if is_common and counts[is_negative].sum() <= counts.sum() / 2 else 0


def _plain(value: float) -> float:
    """The value as it was meant, also where a file held it in single precision."""
    return int(value) if float(value).is_integer() else float(f"{value:.7g}")


def is_code(value: float) -> bool:
    """Whether a number is one that customarily stands for a missing value."""
    return abs(value) >= 1 and abs(value) < 1e12 and _CODE.fullmatch(str(_plain(value))) is not None


def _apart(ascending: Floats, counts: Array, sign: int, columns: int) -> int:
    """How many of the last values are codes. `sign` gives them their own sign back."""
    code_count = 0
    for size in range(1, min(4, len(ascending) - 2) + 1):
        code = sign * ascending[-size]
        rest = ascending[:-size]
        times = counts[-size:].sum()
        if ascending[-size] < 0 or not is_code(code):
            break
        gap = ascending[-size] - rest[-1]
        spread = rest[-1] - rest[0]
        if abs(code) >= LARGE_CODE and gap < 3 * np.median(np.diff(rest)):
            continue
        if abs(code) >= LARGE_CODE:
            # Far off; or a heap beyond the end, as of the age 99.
            is_heap = times >= 3 * counts[-size - 1] and gap >= spread / 5 and abs(code) != 100
            spreads_for_a_lone_value = 3 if columns <= _NARROW else 50
            apart = is_heap or gap >= spread * (1 if times > 1 else spreads_for_a_lone_value)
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
        if apart:
            code_count = size
    return code_count
