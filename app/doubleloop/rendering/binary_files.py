"""Tables as Excel and Parquet."""

import io
import json
import math
from collections.abc import Iterable, Sequence

import pyarrow as pa
import xlsxwriter
from pyarrow import parquet

from doubleloop.errors import Invalid

_EXCEL_ROWS = 1_048_576
_EXCEL_COLUMNS = 16_384
_EXCEL_CHARACTERS = 32_767
_MOST_CELLS = 20_000_000


def _text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _too_large(format: str) -> Invalid:
    return Invalid.at("format", f"This table, or a cell of it, is too large for {format}. Filter it, or use csv.")


def excel_file(rows: Iterable[Sequence[object]], sheet_name: str) -> bytes:
    """The rows as an .xlsx workbook of one sheet. Refuses a table that is too large for it."""
    file = io.BytesIO()
    with xlsxwriter.Workbook(file, {"constant_memory": True}) as book:
        sheet = book.add_worksheet(sheet_name[:31])
        for y, row in enumerate(rows):
            if y >= _EXCEL_ROWS or len(row) > _EXCEL_COLUMNS or y * len(row) > _MOST_CELLS:
                raise _too_large("Excel")
            for x, value in enumerate(row):
                if isinstance(value, float) and not math.isfinite(value):
                    sheet.write_string(y, x, str(value))
                elif type(value) in (int, float):
                    sheet.write_number(y, x, value)
                elif isinstance(value, bool):
                    sheet.write_boolean(y, x, value)
                elif value is not None:
                    text = _text(value)
                    if len(text) > _EXCEL_CHARACTERS:
                        raise _too_large("Excel")
                    sheet.write_string(y, x, text)  # Never a formula or a link, whatever it starts with.
    return file.getvalue()


def parquet_file(names: Sequence[object], rows: Iterable[Sequence[object]], *, complete: bool) -> bytes:
    """The rows as a Parquet file, with `complete` in its metadata. A column of mixed types becomes text."""
    columns: list[list[object]] = [[] for _ in names]
    for count, row in enumerate(rows):
        if count * len(names) > _MOST_CELLS:
            raise _too_large("Parquet")
        for column, value in zip(columns, row, strict=True):
            column.append(value)
    arrays = []
    for column in columns:
        kinds = set(map(type, column)) - {type(None)}
        numeric = kinds <= {int, float} and all(abs(value) < 2**53 for value in column if isinstance(value, int))
        as_it_is = numeric or kinds == {bool}
        arrays.append(pa.array(column if as_it_is else [None if value is None else _text(value) for value in column]))
    table = pa.table(arrays, names=list(map(_text, names)), metadata={"complete": json.dumps(complete)})
    file = io.BytesIO()
    parquet.write_table(table, file)
    return file.getvalue()
