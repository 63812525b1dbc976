"""Go through many columns in bounded memory."""

from collections.abc import Iterator, Sequence

import numpy as np

from doubleloop.arrays import Floats
from doubleloop.data.table import Column, Table

_BLOCK_CELLS = 500_000


def numbers_or_codes(table: Table, column: Column) -> Floats:
    """A numeric column's values, or another's codes, with NaN for missing."""
    return table.numbers(column) if column.type == "numeric" else table.coded(column).as_numbers()


def blocks_of(table: Table, columns: Sequence[Column]) -> Iterator[tuple[Sequence[Column], Floats]]:
    """A few columns at a time, as rows of numbers or codes. The columns must be in table order."""
    step = max(_BLOCK_CELLS // table.rows, 1)
    for start in range(0, len(columns), step):
        block = columns[start : start + step]
        held = table.holding(block)
        yield block, np.array([numbers_or_codes(held, column) for column in block])
