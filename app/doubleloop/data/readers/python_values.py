"""Turn a column of Python values, as workbooks and JSON hold them, into cells."""

import json
import math
from collections.abc import Sequence
from decimal import Decimal
from typing import Any

from doubleloop.data.sheet import EXACT_INTEGERS, Cells, numbers, texts


def as_text(value: Any) -> str:
    """A value as a cell would spell it: 3.0 as 3, None as nothing, and booleans, lists and objects as JSON."""
    if isinstance(value, float) and value.is_integer() and abs(value) < EXACT_INTEGERS:
        return str(int(value))
    if isinstance(value, bool | list | dict):
        return json.dumps(value)
    return "" if value is None else str(value)


def cells_of(values: Sequence[Any]) -> Cells:
    """The values as numeric cells if float64 holds them all exactly, and otherwise as text cells."""
    present = [None if value == "" else value for value in values]
    if all(v is None or type(v) is float or (type(v) is int and abs(v) < EXACT_INTEGERS) for v in present):
        return numbers([None if value is None else float(value) for value in present])
    return texts([None if value is None else _among_text(value) for value in present])


def _among_text(value: Any) -> str:
    """A true number is written without a decimal mark, so that no guess about marks can change it."""
    if not isinstance(value, float) or value.is_integer() or not math.isfinite(value):
        return as_text(value)
    is_negative, digits, exponent = Decimal(repr(value)).as_tuple()
    sign = "-" if is_negative else ""
    return f"{sign}{''.join(map(str, digits))}e{exponent}"
