"""The quick way through a large delimited file: numbers go straight to float64, on all cores.

It gives up at the first surprise, and the careful reader then starts again, so it changes no table.
"""

import re
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import csv as arrow_csv

from doubleloop.intake.layout import Layout, Row
from doubleloop.intake.notation import MISSING_CODES
from doubleloop.intake.sheet import EXACT_INTEGERS, Cells, Source

LARGE_BYTES = 4_000_000
_PLAIN = re.compile(r"-?\d{1,15}(\.\d+)?([eE][-+]?\d+)?")
# 1.234 might be a thousand and more; these cannot.
_PROVES_POINT = re.compile(r"-?\d*\.(\d{1,2}|\d{4,})")
_SAMPLE_ROWS = 3


def read_in_bulk(
    path: Path, delimiter: str, layout: Layout, rows: list[Row], block_size: int, source: Source
) -> list[Cells] | None:
    options, sample = source.options, [row for row in rows[layout.first_data_row :] if len(row) == layout.width]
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
    # One column stays text as evidence of the decimal mark.
    numeric -= {proof}
    names = [str(index) for index in range(layout.width)]
    try:
        table = arrow_csv.read_csv(
            pa.OSFile(str(path)),
            arrow_csv.ReadOptions(column_names=names, skip_rows=layout.first_data_row, block_size=block_size),
            arrow_csv.ParseOptions(delimiter=delimiter),
            arrow_csv.ConvertOptions(
                column_types={name: pa.float64() if i in numeric else pa.string() for i, name in enumerate(names)},
                null_values=list(MISSING_CODES),
                check_utf8=False,
            ),
        )
    except pa.ArrowInvalid:
        return None
    source.limits.check_shape(table.num_rows, layout.width)
    found = list(table.columns)
    for batch in table.select(sorted(numeric)).to_batches() if numeric else ():
        values = np.asarray(batch.to_tensor(null_to_nan=True, row_major=False))
        if np.fmax.reduce(np.abs(values), axis=None) >= EXACT_INTEGERS or np.isnan(values).all(axis=1).any():
            return None  # Long identifiers, or a row of which it is no longer known whether it was empty.
    return found
