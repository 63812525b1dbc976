"""Tables as CSV, in flat memory, with no cell that a spreadsheet would run."""

import csv
import io
import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain
from typing import Any

from doubleloop.spec.labels import is_number

_CHUNK = 1 << 16


def cell_text(value: object) -> str:
    """A value as a CSV cell. Text that a spreadsheet would run as a formula gets an apostrophe in front."""
    if isinstance(value, str):
        # A lone + or - is a common class label, and no formula.
        formula = value.lstrip().startswith(("=", "+", "-", "@")) and len(value) > 1 and not is_number(value)
        return f"'{value}" if formula else value
    if type(value) in (int, float):
        return repr(value)
    return "" if value is None else json.dumps(value, ensure_ascii=False)


def unescaped(cell: str) -> str:
    """The text that `cell_text` wrote as this cell."""
    return cell[1:] if cell.startswith("'") and cell_text(cell[1:]) == cell else cell


def csv_chunks(rows: Iterable[Iterable[object]]) -> Iterator[bytes]:
    """The rows as UTF-8 CSV, in pieces of about 64 kB."""
    buffer = io.StringIO()
    writer = csv.writer(buffer)
    for row in rows:
        writer.writerow(map(cell_text, row))
        if buffer.tell() > _CHUNK:
            yield buffer.getvalue().encode()
            buffer.seek(0)
            buffer.truncate()
    yield buffer.getvalue().encode()


def long_rows(
    fields: Sequence[str], spread: Mapping[str, Sequence[str]], items: Iterable[Mapping[str, Any]]
) -> Iterator[list[object]]:
    """A header, and a row for each item. A field that `spread` names is an object, and adds a column for each key."""
    inner = [(field, key) for field, keys in spread.items() for key in keys]
    header: list[object] = [*fields, *(f"{field}.{key}" for field, key in inner)]
    rows = ([*map(item.get, fields), *((item[field] or {}).get(key) for field, key in inner)] for item in items)
    return chain([header], rows)
