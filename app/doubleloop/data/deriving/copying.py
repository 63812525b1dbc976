"""Copy some rows of a stored table, a few columns at a time."""

from collections.abc import Iterator, Sequence

from doubleloop.arrays import Ints
from doubleloop.data.table import Column, Table
from doubleloop.data.values.columns import Typed

_VALUES_AT_ONCE = 500_000


def in_blocks(table: Table) -> Iterator[Table]:
    """The table as narrow ones, each fetched in one read."""
    step = max(_VALUES_AT_ONCE // table.rows, 1)
    for start in range(0, len(table.columns), step):
        yield table.holding(table.columns[start : start + step])


def taken(table: Table, rows: Ints) -> Iterator[Typed]:
    """Each column with only these rows."""
    for block in in_blocks(table):
        for column in block.columns:
            yield column_at(block, column, rows)


def column_at(table: Table, column: Column, rows: Ints) -> Typed:
    """One column with only these rows. As in an upload, one with no values is no feature."""
    values = table.numbers(column)[rows] if column.type == "numeric" else table.coded(column).take(rows)
    typed = Typed(column.name, column.type, values, column.feature)
    if column.missing >= len(rows) and not typed.is_known.any():
        return Typed(column.name, column.type, values, feature=False)
    return typed


def are_equal(tables: Sequence[Table], name: str, rows: Sequence[Ints]) -> bool:
    """Whether the column of this name has the same values in these rows of two tables."""
    first, second = (table.labels(table.by_name[name]).take(at) for table, at in zip(tables, rows, strict=True))
    return first.levels == second.levels and bool((first.codes == second.codes).all())
