"""Tell a column of numbers that counts or identifies the rows from one that measures them."""

import math
import re

import numpy as np

from doubleloop.arrays import Floats
from doubleloop.data.table import Coded
from doubleloop.spec.labels import without_exponent

_FEWEST_ROWS = 10
# A sorted measurement with no ties, such as an income, takes larger steps than what is left of a counter.
_LARGEST_STEP = 200
# A few rows may have been added, repeated or left without their number.
_MOSTLY = 0.95
_MOST_DIFFER = 0.8
_CHANCE = 1e-6
# Such names also suit measurements, such as a copy number.
_MAYBE_MEASURED = re.compile(r"(?i:.*(index|num|number))")
_NUMBERED_PERSON = re.compile(r"(?i:(patient|subject|participant|sample|record|case)[ _.-]?num)")
# Tables are often sorted by these.
_MEASUREMENT = re.compile(r"(?i:(\b|_)(age|weight|height|dose|price|income|salary|k?g|mg|[cmn]m|ml)(\b|_))")
_ID = re.compile(r"(?i:(.*[ _.-])?id|(sample|subject|patient)id)|.*[a-z](Id|ID)")
_IDENTIFIER = re.compile(
    r"(?i:(.*[ _.-])?(id|idx|index|no\.?|nr\.?|num|number|#)|(row|case|obs|sample|subject|patient|record)(id|s)?)"
    r"|.*[a-z](Id|ID)"
)


def identifies_rows(name: str, values: Floats, *, is_only_feature: bool) -> bool:
    """Whether a column counts or identifies the rows, judged by its values and its name.

    The only feature, such as a dose, goes only by its name.
    """
    top = values[:200]
    mostly_differ = len(np.unique(top, equal_nan=False)) >= _MOST_DIFFER * len(top)
    if np.any(np.floor(top) < top):
        # Such as 101.2, for the second visit of subject 101.
        return mostly_differ and len(top) >= _FEWEST_ROWS and _ID.fullmatch(name) is not None
    # A counter may start again with each class.
    if not (mostly_differ or np.mean(top[1:] == top[:-1] + 1) >= _MOSTLY):
        return False
    known = values[np.isfinite(values)]
    if len(known) < _FEWEST_ROWS or np.any(known % 1):
        return False
    count = len(known)
    span = float(np.ptp(known)) + 1
    repeats = count - len(np.unique(known))
    if _IDENTIFIER.fullmatch(name):
        if _MAYBE_MEASURED.fullmatch(name) and not _NUMBERED_PERSON.match(name):
            is_identifier = repeats == 0 and span <= 3 * count
        else:
            is_identifier = repeats <= (1 - _MOST_DIFFER) * count
        if is_identifier:
            return True
    if is_only_feature or _MEASUREMENT.search(name) or count < 0.9 * len(values):
        return False
    return _counts(known) or (repeats <= (1 - _MOSTLY) * count and _too_dense_to_differ(count, span, repeats))


def in_full_digits(names: Coded) -> Coded:
    """Identifiers that are all whole numbers, with those that R wrote as 1e+05 spelled like the rest."""
    others = [name for name in names.levels if not name.isdecimal()]
    if others and all(without_exponent(name).isdecimal() for name in others):
        return names.relabel(without_exponent)
    return names


def _counts(values: Floats) -> bool:
    """Whether the values nearly always go one way, in steps that are small or all equal."""
    steps = np.diff(values)
    steps = steps if np.median(steps) > 0 else -steps
    return bool(np.mean(steps > 0) >= _MOSTLY and (np.median(steps) <= _LARGEST_STEP or np.ptp(steps) == 0))


def _too_dense_to_differ(count: int, span: float, repeats: int) -> bool:
    """Whether measurements in so small a range would have had more ties. This finds a counter in shuffled rows."""
    if repeats == 0:
        return float(np.log1p(-np.arange(count) / span).sum()) < math.log(_CHANCE)
    from scipy.special import pdtr  # Slow to import, and few files need it.

    expected = count + span * math.expm1(-count / span)
    return bool(pdtr(repeats, expected) < _CHANCE)
