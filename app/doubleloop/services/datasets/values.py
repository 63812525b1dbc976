"""A dataset's table as it was read, as the rows of a result."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from doubleloop.data.deriving.copying import in_blocks
from doubleloop.data.profile import for_json
from doubleloop.data.sheet import EXACT_INTEGERS
from doubleloop.data.table import Column, Table
from doubleloop.rendering.batches import Batch
from doubleloop.results.rows import Key, Rows

_VALUES_A_BATCH = 4_000_000
_VALUES_A_PAGE = 500_000


def rows_of(table: Table) -> Rows:
    """The table with its own columns alone. A row's place in it is the `row` of the splits and the predictions."""
    width = len(table.columns)
    page_size = max(_VALUES_A_PAGE // width, 1)

    def keyed(after: Key) -> Iterator[tuple[Key, dict[str, Any]]]:
        row = after[0] + 1 if after else 0
        # One more than a page, which tells whether another follows.
        for batch in _batches(table, row, page_size + 1):
            for values in batch.to_pylist():
                yield (row,), {name: for_json(each) if type(each) is float else each for name, each in values.items()}
                row += 1

    return Rows(
        TableRow, keyed, batches=lambda: _batches(table, 0, max(_VALUES_A_BATCH // width, 1)), most_per_page=page_size
    )


class TableRow(dict[str, Any]):
    """One row's values by column."""


def _batches(table: Table, first: int, size: int) -> Iterator[Batch]:
    kinds = {column.name: _kind(block, column) for block in in_blocks(table) for column in block.columns}
    for start in range(first, table.rows, size):
        rows = range(start, min(start + size, table.rows))
        yield pa.record_batch(
            {column.name: _values(table, column, rows, kinds[column.name]) for column in table.columns}
        )


def _kind(table: Table, column: Column) -> Any:
    """A numeric column's Arrow type, which is the same for all its rows; or any other column's levels."""
    if column.type != "numeric":
        return pa.array(table.coded(column).levels, pa.string())
    values = table.numbers(column)
    known = values[~np.isnan(values)]
    are_whole = np.all(np.abs(known) < EXACT_INTEGERS) and np.all(known == np.floor(known))
    return pa.int64() if are_whole else pa.float64()


def _values(table: Table, column: Column, rows: range, kind: Any) -> Any:
    if column.type == "numeric":
        return pa.array(table.numbers(column, rows), from_pandas=True).cast(kind)
    codes = table.codes(column, rows)
    return kind.take(pa.array(codes, mask=codes < 0))
