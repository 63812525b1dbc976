"""The quick way through a large delimited file: numbers go straight to float64.

It gives up at the first surprise, and the careful reader then starts again, so it changes no table.
"""

import csv
import re
from itertools import islice
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from doubleloop.arrays import Floats
from doubleloop.data.layout.header import Layout
from doubleloop.data.layout.headings import Row
from doubleloop.data.sheet import EXACT_INTEGERS, Cells, Source, numbers, texts
from doubleloop.data.values.notation import MISSING_CODES

LARGE_BYTES = 4_000_000
WIDE_COLUMNS = 2000
# Not 007, whose spelling may matter.
_PLAIN = re.compile(r"-?(0|[1-9]\d{0,14})(\.\d+)?([eE][-+]?\d+)?")
# 1.234 might be a thousand and more; these cannot.
_PROVES_POINT = re.compile(r"-?\d*\.(\d{1,2}|\d{4,})")
_SAMPLE_ROWS = 3


def read_in_bulk(
    path: Path, delimiter: str, layout: Layout, rows: list[Row], block_size: int, source: Source
) -> list[Cells] | None:
    """The file's columns, with plain numbers already parsed; or None where the careful reader must do it."""
    options = source.options
    sample = [row for row in rows[layout.first_data_row :] if len(row) == layout.width]
    careful = options.decimal == "," or options.not_missing or options.types or options.transpose
    size = path.stat().st_size
    # A table that may be past a limit is read bit by bit, so that it is refused in time.
    if careful or size < LARGE_BYTES or not sample or size / max(sum(map(len, sample[0])), 1) > source.limits.rows:
        return None
    if any("," in cell for row in sample[:50] for cell in row):
        return None
    columns = list(zip(*sample[:_SAMPLE_ROWS], strict=True))
    numeric = {i for i, cells in enumerate(columns) if all(_PLAIN.fullmatch(c) or c in MISSING_CODES for c in cells)}
    numeric -= {i for i in numeric if all(cell in MISSING_CODES for cell in columns[i])}
    proof = next((i for i in sorted(numeric) if any(map(_PROVES_POINT.fullmatch, columns[i]))), None)
    if proof is None and delimiter == ";":
        return None
    # One column stays text as evidence of the decimal mark, or of the doubt about it.
    if proof is None:
        proof = next((i for i in sorted(numeric) if "." in "".join(columns[i])), None)
    numeric -= {proof}
    # So do the target and the origin, whose spellings matter.
    numeric -= {i for i, name in enumerate(layout.names) if (name or f"col{i + 1}") in source.labelled}
    try:
        if layout.width >= WIDE_COLUMNS:
            return _by_row(path, delimiter, layout, sorted(numeric), source)
        return _by_block(path, delimiter, layout, numeric, block_size, source)
    except (pa.ArrowInvalid, csv.Error):
        return None


def _is_surprising(values: Floats) -> bool:
    """Whether a number may be a long identifier, or a row has no number and so may have been empty."""
    return bool(np.fmax.reduce(np.abs(values), axis=None) >= EXACT_INTEGERS or np.isnan(values).all(axis=1).any())


def _by_block(
    path: Path, delimiter: str, layout: Layout, numeric: set[int], block_size: int, source: Source
) -> list[Cells] | None:
    names = [str(index) for index in range(layout.width)]
    table = arrow_csv.read_csv(
        pa.OSFile(str(path)),
        arrow_csv.ReadOptions(column_names=names, skip_rows=layout.first_data_row, block_size=block_size),
        arrow_csv.ParseOptions(delimiter=delimiter, ignore_empty_lines=False),
        arrow_csv.ConvertOptions(
            column_types={name: pa.float64() if i in numeric else pa.string() for i, name in enumerate(names)},
            null_values=list(MISSING_CODES),
            check_utf8=False,
        ),
    )
    table = table.slice(0, table.num_rows - _empty_lines_at_end(path))
    source.limits.check_shape(table.num_rows, layout.width)
    batches = table.select(sorted(numeric)).to_batches() if numeric else ()
    if any(_is_surprising(np.asarray(batch.to_tensor(null_to_nan=True, row_major=False))) for batch in batches):
        return None
    return list(table.columns)


def _empty_lines_at_end(path: Path) -> int:
    with path.open("rb") as file:
        file.seek(max(path.stat().st_size - 1000, 0))
        tail = file.read()
    return max(len(tail[len(tail.rstrip(b"\r\n")) :].splitlines()) - 1, 0)


def _by_row(path: Path, delimiter: str, layout: Layout, numeric: list[int], source: Source) -> list[Cells] | None:
    """Read a wide table row by row, as pyarrow's reader takes over 10 kB for each column."""
    with path.open(encoding="utf-8") as text:
        lines = sum(line != "\n" for line in islice(text, layout.first_data_row, None))
    if not numeric or lines * layout.width > source.limits.cells:
        return None
    picked = pa.array(numeric)
    codes = pa.array(MISSING_CODES)
    matrix = np.empty((len(numeric), lines))
    rows = 0
    worded: dict[int, list[str | None]] = {index: [] for index in set(range(layout.width)) - set(numeric)}
    if len(worded) > len(numeric):
        return None
    with path.open(encoding="utf-8", newline="") as text:
        reader = csv.reader(islice(text, layout.first_data_row, None), delimiter=delimiter, strict=True)
        for count, row in enumerate(reader):
            if not row:
                continue
            if len(row) != layout.width or count > rows:
                return None
            cells = pa.array(row, pa.string()).take(picked)
            values = pc.cast(pc.if_else(pc.is_in(cells, codes), None, cells), pa.float64()).to_numpy(False)
            if _is_surprising(values[None]):
                return None
            matrix[:, rows] = values
            rows += 1
            for index, column in worded.items():
                column.append(row[index] or None)
    whole = numbers(matrix.ravel())
    parsed = {index: whole.slice(place * lines, rows) for place, index in enumerate(numeric)}
    return [texts(worded[index]) if index in worded else parsed[index] for index in range(layout.width)]
