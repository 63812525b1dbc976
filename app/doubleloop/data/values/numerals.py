"""Read text cells as numbers: with either decimal mark, as accountants write them, and beyond a detection limit."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from doubleloop.arrays import Array, Floats
from doubleloop.data.lines import Lines
from doubleloop.data.options import Censored, Decimal
from doubleloop.data.sheet import Cells, distinct, is_text, joined, mask
from doubleloop.data.values.durations import durations_in_days
from doubleloop.data.values.missing import MissingCodes
from doubleloop.data.values.notation import ABOVE, BELOW, NOT_PLAIN, NUMBER, SIGN_BEHIND, SPACERS, UNIT, plainly_spelled
from doubleloop.data.values.several_answers import several_answers
from doubleloop.errors import Invalid, quoted
from doubleloop.spec.base import Notice

_SAMPLE_CELLS = 50_000
# A mark followed by three digits, which each convention reads differently.
_EITHER = r"^[^0-9]*[1-9][0-9]{0,2}[.,][0-9]{3}$"


@dataclass(frozen=True)
class NumberStyle:
    """How a table writes its numbers."""

    # The decimal marks that its cells prove, or the one that is stated.
    marks: frozenset[Decimal]
    stated: Decimal | None = None
    # In a file with semicolons, 1.234 may be a thousand and more.
    semicolons: bool = False
    censored: Censored = "limit"

    @property
    def points_are_decimal(self) -> bool:
        """Whether a point is read as the decimal mark, and not as a thousands separator."""
        return self.marks == {"."} or not (self.marks or self.semicolons)


@dataclass(frozen=True)
class Numerals:
    """A column of text, read as numbers. The masks have one item a row."""

    # NaN where a cell is missing, or is not a number.
    values: Floats
    stray: Array
    # Cells such as <1.78 and >90.
    censored: Array
    # Cells such as (4.50) and 4.50-.
    signed_behind: Array
    notices: list[Notice]


def plain_numbers(cells: Cells) -> Floats | None:
    """The cells as numbers if all are written as a program would write them, and otherwise None."""
    try:
        # A cast goes on to the end after a failure, and failures are slow.
        pc.cast(cells[:50], pa.float64())
        return np.asarray(pc.cast(cells, pa.float64()).to_numpy())
    except pa.ArrowInvalid:
        return None


def marks_in_file(
    columns: Sequence[Cells], rows: int, missing: MissingCodes, *, expects_points: bool
) -> tuple[frozenset[Decimal], bool]:
    """The decimal marks that a sample from all over the table proves, and whether some cell is like 1.234."""
    text = [cells for cells in columns if is_text(cells)]
    text = text[:: max(len(text) // 500, 1)]
    if not text:
        return frozenset(), False
    picked = pa.array(np.unique(np.linspace(0, rows - 1, min(rows, _SAMPLE_CELLS // len(text))).astype(int)))
    written = missing.blank_text("*", joined([cells.take(picked) for cells in text]))
    sample = pc.replace_substring_regex(_respelled(written), f"{BELOW}|{ABOVE}|{UNIT}", "")
    dot, comma, either = (_matching(sample, pattern).reshape(len(text), -1) for pattern in (*NUMBER.values(), _EITHER))
    numeric = (dot | comma).sum(axis=1) >= 0.5 * mask(sample.is_valid()).reshape(len(text), -1).sum(axis=1)
    points = bool((dot & ~comma)[numeric].any())
    commas = any(
        not several_answers(written.slice(index * len(picked), len(picked)), expects_points=points or expects_points)
        for index in np.flatnonzero(numeric & (comma & ~dot).any(axis=1)).tolist()
    )
    proven: dict[Decimal, bool] = {".": points, ",": commas}
    return frozenset(mark for mark in proven if proven[mark]), bool(either[numeric].any())


def read_numerals(name: str, cells: Cells, style: NumberStyle, lines: Lines) -> Numerals:
    """Read a column of text as numbers. `cells` are trimmed, with null for missing."""
    present = mask(cells.is_valid())
    below = above = behind = np.zeros(len(cells), bool)
    if (days := durations_in_days(cells)) is not None:
        none = np.zeros(len(cells), bool)
        return Numerals(days, stray=none, censored=none, signed_behind=none, notices=_in_days(name, cells))
    if _matching(cells, f"{NOT_PLAIN}|^[<>]").any():
        # Beside 2+, the cell 2- is a grade.
        behind = _matching(cells, SIGN_BEHIND)
        cells = cells if _matching(cells, r"[0-9]\+$").any() else _respelled(cells)
        below = _matching(cells, BELOW)
        above = _matching(cells, ABOVE)
        cells = pc.replace_substring_regex(cells, f"{BELOW}|{ABOVE}", "")
    if _matching(cells, UNIT).sum() >= 0.9 * present.sum():
        cells = pc.replace_substring_regex(cells, UNIT, "")
    valid: dict[Decimal, Array] = {mark: _matching(cells, pattern) for mark, pattern in NUMBER.items()}
    decimal = style.stated or _decimal_mark(name, cells, valid, style, lines)
    thousands = "," if decimal == "." else "."
    read = valid[decimal]

    digits = pc.replace_substring_regex(pc.if_else(pa.array(read), cells, None), f"[{thousands}{SPACERS}]", "")
    values = np.asarray(pc.cast(pc.replace_substring(digits, ",", "."), pa.float64()).to_numpy())
    if style.censored == "half":
        values = np.where(below, values / 2, values)
    elif style.censored == "missing":
        values = np.where(below | above, np.nan, values)

    notices = []
    if style.stated is None and read.sum() >= 0.5 * present.sum():
        grouped = cells.filter(pa.array(read & mask(pc.match_substring(cells, thousands))))
        # A cell like 1,250.5 or 1,250,000 would show that the column groups its digits.
        if len(grouped) and _matching(grouped, _EITHER).all():
            message = (
                f"In {quoted(name)}, the mark in {quoted(grouped[0].as_py())} is taken to separate thousands, as other "
                f"cells have the decimal mark {decimal!r}. If wrong, correct the file; to confirm it, give decimal."
            )
            notices.append(Notice(code="decimal_guessed", message=message, remedy={"decimal": decimal}))
    return Numerals(values, present & ~read, (below | above) & read, behind & read, notices)


def _in_days(name: str, cells: Cells) -> list[Notice]:
    """The warning that durations in other units are read as days, which matters for a horizon and new rows."""
    in_other_units = cells.filter(pa.array(_matching(cells, "(?i) (week|hour|min|sec)")))
    if len(in_other_units) == 0:
        return []
    message = f"The durations in {quoted(name)}, such as {quoted(in_other_units[0].as_py())}, are read as days."
    return [Notice(code="durations_in_days", message=message)]


def _matching(cells: Cells, pattern: str) -> Array:
    return mask(pc.match_substring_regex(cells, pattern))


def _respelled(cells: Cells) -> Cells:
    if not (not_plain := distinct(cells.filter(pc.match_substring_regex(cells, NOT_PLAIN)))):
        return cells
    plain = pa.array(list(map(plainly_spelled, not_plain)), pa.string())
    return pc.coalesce(pc.take(plain, pc.index_in(cells, pa.array(not_plain, pa.string()))), cells)


def _decimal_mark(name: str, cells: Cells, valid: dict[Decimal, Array], style: NumberStyle, lines: Lines) -> Decimal:
    if lead := int(valid["."].sum()) - int(valid[","].sum()):
        return "." if lead > 0 else ","
    if len(style.marks) == 1:
        return next(iter(style.marks))
    if valid["."].sum() >= 0.5 * (len(cells) - cells.null_count):
        for row in np.flatnonzero(_matching(cells, _EITHER))[:1].tolist():
            cell = cells[row].as_py()
            if "," in cell or style.marks or style.semicolons:
                raise Invalid.at(
                    "decimal",
                    f"In the column {quoted(name)}, {lines.place([row])}, the mark in {quoted(cell)} could be a "
                    'decimal mark or separate thousands. Set decimal to "." or ",".',
                )
    return "."


def censored_notice(examples: dict[str, str], count: int, policy: Censored) -> Notice:
    """The warning about values beyond a detection limit. `examples` says where one stands, for each column."""
    outcome = {
        "limit": 'Each is read as its limit. Set censored to "half" to halve lower limits, or to "missing".',
        "half": "Each is read as half of a lower limit, or as an upper limit.",
        "missing": "Each is read as missing, and so gets the median, though it is known to be extreme.",
    }[policy]
    places = "; ".join(f"{quoted(name)} has {where}" for name, where in list(examples.items())[:5])
    more = f"; and {len(examples) - 5} more columns" if len(examples) > 5 else ""
    amount = "1 value lies" if count == 1 else f"{count:,} values lie"
    return Notice(code="censored_values", message=f"{amount} beyond a detection limit: {places}{more}. {outcome}")
