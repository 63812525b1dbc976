"""How cells spell numbers, dates and missing values. The patterns suit both Python's `re` and pyarrow's RE2."""

import re

from doubleloop.intake.options import Decimal

MISSING_CODES = ("", "?", "NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "#N/A", "<NA>", ".")
SPACERS = " '\u2019\u00a0\u202f\u2009"
UNITS = "%$€£¥"


def _number(decimal: str, thousands: str) -> str:
    grouped = f"[1-9][0-9]{{0,2}}(?:[{thousands}{SPACERS}][0-9]{{3}})+"
    digits = f"(?:(?:{grouped}|[0-9]+)(?:[{decimal}][0-9]*)?|[{decimal}][0-9]+)"
    return f"^[+\u2212-]?(?:{digits}(?:[eE][+-]?[0-9]+)?|(?i:inf|infinity))$"


NUMBER: dict[Decimal, str] = {".": _number(".", ","), ",": _number(",", ".")}
UNIT = f"^[{UNITS}][ \u00a0]?|[ \u00a0]?[{UNITS}]$"

_MONTH = r"(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-zA-Z]*\.?"
_DAY = (
    r"(?:[0-9]{4}[-/.][0-9]{1,2}[-/.][0-9]{1,2}|[0-9]{1,2}[-/.][0-9]{1,2}[-/.](?:[0-9]{4}|[0-9]{2})"
    rf"|[0-9]{{1,2}}[- ]{_MONTH}[- ,]+[0-9]{{2,4}}|{_MONTH} [0-9]{{1,2}},? [0-9]{{4}})"
)
_TIME = r"[0-9]{1,2}:[0-9]{2}(?::[0-9]{2}(?:\.[0-9]+)?)? ?(?i:am|pm|utc|z|[+-][0-9]{2}:?[0-9]{0,2})?"
DATE = f"^(?:{_DAY}(?:[T ]{_TIME})?|{_TIME})$"

_ANY_NUMBER = re.compile("|".join(NUMBER.values()))
_UNIT = re.compile(UNIT)
_DATE = re.compile(DATE)


def looks_numeric(cell: str) -> bool:
    return len(cell) < 100 and _ANY_NUMBER.match(_UNIT.sub("", cell)) is not None


def looks_like_value(cell: str) -> bool:
    return looks_numeric(cell) or (len(cell) < 100 and _DATE.match(cell) is not None)
