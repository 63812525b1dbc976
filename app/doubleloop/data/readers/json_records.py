"""JSON records, and JSON Lines."""

import json
from collections.abc import Iterable, Iterator
from typing import Any

from doubleloop.data.readers.python_values import as_text, cells_of
from doubleloop.data.sheet import Sheet, Source, unreadable

_DEEPEST = 20


def read_json(source: Source) -> Sheet:
    """The sheet of a JSON list of records, of an object that wraps one, or of an object of `columns` and `data`."""
    document = _parse(source.path.read_text(encoding="utf-8"), "The file")
    if isinstance(document, dict):
        if isinstance(document.get("columns"), list) and isinstance(document.get("data"), list):
            return _from_rows(document["columns"], document["data"], source)
        wrapped = [
            value for value in document.values() if isinstance(value, list) and value and isinstance(value[0], dict)
        ]
        if len(wrapped) == 1:
            document = wrapped[0]
    if not isinstance(document, list):
        raise unreadable('The JSON is not a list of records. Save it as [{"x": 1, "y": "a"}, ...], one object a row.')
    return _from_records(document, source)


def read_json_lines(source: Source) -> Sheet:
    """The sheet of a file with one JSON record on each line."""
    with source.path.open(encoding="utf-8") as file:
        return _from_records((_parse(line, f"Line {n}") for n, line in enumerate(file, 1) if line.strip()), source)


def _parse(text: str, where: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise unreadable(f"{where} is not valid JSON ({str(error)[:200]}). Correct it, or give format.") from None


def _from_rows(names: list[Any], rows: list[Any], source: Source) -> Sheet:
    """The sheet of pandas' `split` form, which lists the names and then the rows."""
    source.limits.check_shape(len(rows), len(names))
    for index, row in enumerate(rows):
        if not isinstance(row, list) or len(row) != len(names):
            raise unreadable(f"Row {index} of data does not have one value for each of the columns. Correct it.")
    return Sheet(list(map(as_text, names)), [cells_of([row[index] for row in rows]) for index in range(len(names))])


def _from_records(records: Iterable[Any], source: Source) -> Sheet:
    columns: dict[tuple[str, ...], list[Any]] = {}
    rows = 0
    for record in records:
        if not isinstance(record, dict):
            raise unreadable(f'Record {rows} is not an object. Give one such as {{"x": 1, "y": "a"}} for each row.')
        for path, value in _flattened(record, ()):
            values = columns.setdefault(path, [])
            values += [None] * (rows - len(values))  # For the records that lacked this field.
            values.append(value)
        rows += 1
        source.limits.check_shape(rows, len(columns))
    cells = [cells_of(values + [None] * (rows - len(values))) for values in columns.values()]
    return Sheet([".".join(path) for path in columns], cells)


def _flattened(record: dict[str, Any], above: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], Any]]:
    if len(above) > _DEEPEST:
        raise unreadable(f"Records are nested more than {_DEEPEST} deep. Flatten them.")
    for key, value in record.items():
        if isinstance(value, dict):
            yield from _flattened(value, (*above, key))
        else:
            yield (*above, key), value
