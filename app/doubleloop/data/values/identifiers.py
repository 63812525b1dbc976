"""Tell a column of numbers that counts or identifies the rows from one that measures them."""

import math
import re

import numpy as np

from doubleloop.arrays import Floats

_FEWEST_ROWS = 10
# A sorted measurement with no ties, such as an income, takes larger steps than what is left of a counter.
_LARGEST_STEP = 200
# A few rows may have been added, repeated or left without their number.
_MOSTLY = 0.95
_CHANCE = 1e-6
# Such names also suit measurements, such as a copy number.
_MAYBE_MEASURED = re.compile(r"(?i:.*(index|num|number))")
# Tables are often sorted by these.
_MEASUREMENT = re.compile(r"(?i:(\b|_)(age|weight|height|dose|price|income|salary|k?g|mg|[cmn]m|ml)(\b|_))")
_ID = re.compile(r"(?i:(.*[ _.-])?id|(sample|subject|patient)id)|.*[a-z](Id|ID)")
_IDENTIFIER = re.compile(
    r"(?i:(.*[ _.-])?(id|idx|index|no\.?|nr\.?|num|number|#)|(row|case|obs|sample|subject|patient|record)(id|s)?)"
    r"|.*[a-z](Id|ID)"
)


def identifies_rows(name: str, values: Floats, *, is_only_feature: bool) -> bool:
    """By its values, or by its name and distinct values. The only feature, such as a dose, goes only by its name."""
    top = values[:200]
    mostly_differ = len(np.unique(top, equal_nan=False)) >= 0.8 * len(top)
    if np.any(np.floor(top) < top):
        # Such as 101.2, for the second visit of subject 101.
        return mostly_differ and len(top) >= _FEWEST_ROWS and _ID.fullmatch(name) is not None
    # A counter may start again with each class.
    if not (mostly_differ or np.mean(top[1:] == top[:-1] + 1) >= _MOSTLY):
        return False
    known = values[np.isfinite(values)]
    if len(known) < max(_FEWEST_ROWS, 0.9 * len(values)) or np.any(known % 1):
        return False
    count, span, all_differ = len(known), float(np.ptp(known)) + 1, len(np.unique(known)) == len(known)
    if all_differ and _IDENTIFIER.fullmatch(name) and not (_MAYBE_MEASURED.fullmatch(name) and span > 3 * count):
        return True
    if is_only_feature or _MEASUREMENT.search(name):
        return False
    return _counts(known) or (all_differ and _too_dense_to_differ(count, span))


def _counts(values: Floats) -> bool:
    steps = np.diff(values)
    steps = steps if np.median(steps) > 0 else -steps
    return bool(np.mean(steps > 0) >= _MOSTLY and (np.median(steps) <= _LARGEST_STEP or np.ptp(steps) == 0))


def _too_dense_to_differ(count: int, span: float) -> bool:
    """Whether measurements in so small a range would have had ties. This finds a counter in shuffled rows."""
    return float(np.log1p(-np.arange(count) / span).sum()) < math.log(_CHANCE)
