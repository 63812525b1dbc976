"""Read text cells as numbers, with either decimal mark."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from doubleloop.errors import Invalid, quoted
from doubleloop.intake.notation import NUMBER, SPACERS, UNIT
from doubleloop.intake.options import Decimal
from doubleloop.intake.sheet import Cells, Source, is_text, joined
from doubleloop.protocol.arrays import Array, Floats

_SAMPLE_CELLS = 50_000
# A mark followed by three digits, which each convention reads differently.
_EITHER = r"^[^0-9]*[1-9][0-9]{0,2}[.,][0-9]{3}$"


@dataclass(frozen=True)
class Numerals:
    # NaN where a cell is missing, or is not a number.
    values: Floats
    stray: Array
    decimal: Decimal


def mask(cells: Cells) -> Array:
    return np.asarray(cells.fill_null(False).to_numpy(zero_copy_only=False))


def plain_numbers(cells: Cells) -> Floats | None:
    """The quick way, for cells that are all written as a program would write them."""
    try:
        # A cast goes on to the end after a failure, and failures are slow.
        pc.cast(cells[:50], pa.float64())
        return np.asarray(pc.cast(cells, pa.float64()).to_numpy())
    except pa.ArrowInvalid:
        return None


def marks_in_file(columns: Sequence[Cells], rows: int, source: Source) -> set[Decimal]:
    """The decimal marks that a sample from all over the table proves."""
    text = [cells for cells in columns if is_text(cells)]
    text = text[:: max(len(text) // 500, 1)]
    if not text:
        return set()
    picked = pa.array(np.unique(np.linspace(0, rows - 1, min(rows, _SAMPLE_CELLS // len(text))).astype(int)))
    sample = pc.replace_substring_regex(pc.utf8_trim_whitespace(joined([c.take(picked) for c in text])), UNIT, "")
    dot, comma = (mask(pc.match_substring_regex(sample, NUMBER[mark])).reshape(len(text), -1) for mark in (".", ","))
    numeric = (dot | comma).sum(axis=1) >= 0.5 * mask(sample.is_valid()).reshape(len(text), -1).sum(axis=1)
    proofs: dict[Decimal, Array] = {".": dot & ~comma, ",": comma & ~dot}
    marks = {mark for mark, proof in proofs.items() if proof[numeric].any()}
    doubtful = mask(pc.match_substring_regex(sample, _EITHER)).reshape(len(text), -1)[numeric].any()
    if doubtful and not marks and source.read_as.get("delimiter", ",") != ",":
        source.warn("decimal_guessed", "Numbers like 1.234 are read as decimals. If they are thousands, give decimal.")
    return marks


def read_numerals(name: str, cells: Cells, marks: set[Decimal], source: Source) -> Numerals:
    """`cells` are trimmed, with null for missing."""
    present = mask(cells.is_valid())
    if mask(pc.match_substring_regex(cells, UNIT)).sum() >= 0.9 * present.sum():
        cells = pc.replace_substring_regex(cells, UNIT, "")
    dot, comma = (mask(pc.match_substring_regex(cells, NUMBER[mark])) for mark in (".", ","))
    decimal = source.options.decimal
    if decimal is None and (lead := int(dot.sum()) - int(comma.sum())):
        decimal = "." if lead > 0 else ","
    if decimal is None and len(marks) == 1:
        (decimal,) = marks
    if decimal is None and dot.sum() >= 0.5 * present.sum():
        for row in np.flatnonzero(mask(pc.match_substring_regex(cells, _EITHER)))[:1].tolist():
            if "," in (cell := cells[row].as_py()) or marks or source.read_as.get("delimiter") == ";":
                raise Invalid.at(
                    "decimal",
                    f"In the column {quoted(name)}, row {row}, the mark in {quoted(cell)} could be a decimal mark or "
                    'separate thousands. Set decimal to "." or ",".',
                )
    decimal = decimal or "."
    thousands = "," if decimal == "." else "."
    valid = dot if decimal == "." else comma
    if source.options.decimal is None and valid.sum() >= 0.5 * present.sum():
        grouped = cells.filter(pa.array(valid & mask(pc.match_substring(cells, thousands))))
        # A cell like 1,250.5 or 1,250,000 would show that the column groups its digits.
        if len(grouped) and mask(pc.match_substring_regex(grouped, _EITHER)).all():
            source.warn(
                "decimal_guessed",
                f"In {quoted(name)}, the mark in {quoted(grouped[0].as_py())} is taken to separate thousands, as other "
                f"cells have the decimal mark {decimal!r}. If wrong, correct the file; to confirm it, give decimal.",
            )
    digits = pc.if_else(pa.array(valid), cells, None)
    digits = pc.replace_substring_regex(digits, f"[{',' if decimal == '.' else '.'}{SPACERS}]", "")
    digits = pc.replace_substring(pc.replace_substring(digits, ",", "."), "\u2212", "-")
    return Numerals(np.asarray(pc.cast(digits, pa.float64()).to_numpy()), present & ~valid, decimal)
