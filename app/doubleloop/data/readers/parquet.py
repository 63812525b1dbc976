"""Parquet."""

from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import parquet

from doubleloop.data.readers.python_values import as_text, cells_of
from doubleloop.data.sheet import Cells, Sheet, Source, numbers, stated_for_strings, texts
from doubleloop.data.table import ColumnType
from doubleloop.errors import TooLarge


def read_parquet(source: Source) -> Sheet:
    """The sheet of a Parquet file, with the types that it states, and without pandas' unnamed index."""
    with parquet.ParquetFile(source.path) as file:
        meta = file.metadata
        source.limits.check_shape(meta.num_rows, meta.num_columns)
        if sum(meta.row_group(i).total_byte_size for i in range(meta.num_row_groups)) > source.limits.unpacked_bytes:
            raise TooLarge(
                f"The file unpacks to more than {source.limits.unpacked_bytes:,} bytes. Upload a part of it."
            )
        table = file.read(use_threads=False)
    # Parquet itself keeps only categories of text.
    described = (table.schema.pandas_metadata or {}).get("columns", ())
    categories = {field["field_name"] for field in described if field["pandas_type"] == "categorical"}
    sheet = Sheet([], [])
    for name, column in zip(table.column_names, table.columns, strict=True):
        if name.startswith("__index_level_"):
            continue  # pandas' unnamed index
        cells, stated = _cells(column)
        if name in categories:
            stated = "categorical"
        if stated:
            sheet.declared[len(sheet.names)] = stated
        sheet.names.append(name)
        sheet.columns.append(cells)
    return sheet


def _cells(column: Cells) -> tuple[Cells, ColumnType | None]:
    kind = column.type
    if pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_null(kind):
        try:
            return pc.cast(column, pa.float64()), None
        except pa.ArrowInvalid:
            return pc.cast(column, pa.string()), None  # Identifiers too long for float64.
    if pa.types.is_duration(kind):
        return numbers(column.to_numpy() / np.timedelta64(1, "D")), "numeric"
    if pa.types.is_decimal(kind):
        return cells_of([_exactly(value) for value in column.to_pylist()]), None
    if pa.types.is_nested(kind):
        return texts([None if value is None else str(value) for value in column.to_pylist()]), "text"
    try:
        cells = pc.cast(column, pa.string())
        cells.validate(full=True)
    except pa.ArrowException:
        cells = None
    # UUIDs and hashes, which are identifiers.
    if cells is None or isinstance(kind, pa.BaseExtensionType):
        cells = texts(
            [value.hex() if isinstance(value, bytes) else as_text(value) or None for value in column.to_pylist()]
        )
    if pa.types.is_temporal(kind):
        return cells, "date"
    return cells, "categorical" if pa.types.is_dictionary(kind) else stated_for_strings(cells)


def _exactly(value: Decimal | None) -> int | float | None:
    """A decimal as a Python number. A whole one is an int, as it may be an identifier too long for float64."""
    if value is None:
        return None
    return int(value) if value == value.to_integral_value() else float(value)
