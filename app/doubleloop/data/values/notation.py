"""How cells spell numbers, dates and missing values. The patterns suit both Python's `re` and pyarrow's RE2."""

import re
import unicodedata

from doubleloop.data.options import Decimal

MISSING_CODES = ("", "?", "NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "#N/A", "<NA>", ".")
SPACERS = " '\u2019\u00a0\u202f\u2009"
UNITS = "%$€£¥"


def _number(decimal: str, thousands: str) -> str:
    grouped = f"[1-9][0-9]{{0,2}}(?:[{thousands}{SPACERS}][0-9]{{3}})+"
    digits = f"(?:(?:{grouped}|[0-9]+)(?:[{decimal}][0-9]*)?|[{decimal}][0-9]+)"
    return f"^[+-]?(?:{digits}(?:[eE][+-]?[0-9]+)?|(?i:inf|infinity))$"


NUMBER: dict[Decimal, str] = {".": _number(".", ","), ",": _number(",", ".")}
UNIT = f"^[{UNITS}][ \u00a0]?|[ \u00a0]?[{UNITS}]$"
BELOW = "^(?:<=?|\u2264) *"
ABOVE = "^(?:>=?|\u2265) *"
SIGN_BEHIND = "[)\uff09\u2212\uff0d-]$"
# What `plainly_spelled` may change.
NOT_PLAIN = f"[^ -~]|{SIGN_BEHIND}|^-[{UNITS}]"

# Full-width forms and dashes. NFKC would also turn 10\u00b2 into 102.
_NARROW = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)} | dict.fromkeys([0x2010, 0x2011, 0x2013, 0x2212], 45)
_NEGATIVE = re.compile(rf"([{UNITS}]?) ?(?:\(([^-()]+)\)|([^-()]+)-)( ?[{UNITS}]?)|-([{UNITS}][^-]+)")

_MONTH = r"(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-zA-Z]*\.?"
_DAY = (
    r"(?:[0-9]{4}[-/.][0-9]{1,2}[-/.][0-9]{1,2}|[0-9]{1,2}[-/.][0-9]{1,2}[-/.](?:[0-9]{4}|[0-9]{2})"
    rf"|[0-9]{{1,2}}[- ]{_MONTH}[- ,]+[0-9]{{2,4}}|{_MONTH} [0-9]{{1,2}},? [0-9]{{4}})"
)
_TIME = r"[0-9]{1,2}:[0-9]{2}(?::[0-9]{2}(?:\.[0-9]+)?)? ?(?i:am|pm|utc|z|[+-][0-9]{2}:?[0-9]{0,2})?"
DATE = f"^(?:{_DAY}(?:[T ]{_TIME})?|{_TIME})$"

_ANY_NUMBER = re.compile("|".join(NUMBER.values()))
_AFFIX = re.compile(f"{BELOW}|{ABOVE}|{UNIT}")
_NOT_PLAIN = re.compile(NOT_PLAIN)
_DATE = re.compile(DATE)


def plainly_spelled(cell: str) -> str:
    """The cell with ASCII digits, and any minus in front of them: (4.50) and 4.50- become -4.50."""
    cell = "".join(str(unicodedata.decimal(character, character)) for character in cell.translate(_NARROW))
    if not (negative := _NEGATIVE.fullmatch(cell)):
        return cell
    amount = "".join(filter(None, negative.groups())).strip()
    return f"{amount[0]}-{amount[1:].lstrip()}" if amount.startswith(tuple(UNITS)) else f"-{amount}"


def as_it_looks(text: str) -> str:
    """The text in one normal form, so that spellings which no reader can tell apart are one value."""
    return text if text.isascii() else unicodedata.normalize("NFC", text).replace("\xa0", " ")


def looks_numeric(cell: str) -> bool:
    """Whether some convention reads it as a number."""
    if len(cell) >= 100:
        return False
    return _ANY_NUMBER.match(_AFFIX.sub("", plainly_spelled(cell) if _NOT_PLAIN.search(cell) else cell)) is not None


def looks_like_value(cell: str) -> bool:
    """Whether a cell reads as a number or a date, and so is unlikely to be a heading."""
    return looks_numeric(cell) or (len(cell) < 100 and _DATE.match(cell) is not None)
