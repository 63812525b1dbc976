"""Long tables as Arrow batches, whose files are written a column at a time and in flat memory."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import parquet

from doubleloop.arrays import Array
from doubleloop.rendering.csv_files import cell_text, csv_chunks

Column = Any
Batch = Any


def flat_batch(columns: Mapping[str, Column], spread: Mapping[str, Sequence[str]], as_text: Iterable[str]) -> Batch:
    """The columns as a file has them: a struct or a list as JSON, and a column for each key that `spread` names."""
    flat = {
        name: _text(each) if name in as_text or pa.types.is_nested(each.type) else each
        for name, each in columns.items()
    }
    for name, keys in spread.items():
        by_key = dict(zip(columns[name].type.names, columns[name].flatten(), strict=True))
        flat |= {f"{name}.{key}": by_key.get(key, pa.nulls(len(columns[name]), pa.float64())) for key in keys}
    return pa.record_batch(flat)


def repeated(value: str | int | None, count: int, kind: str = "string") -> Column:
    """A column of one value."""
    return pa.repeat(pa.scalar(value, pa.type_for_alias(kind)), count)


def named_codes(codes: Array, name: Callable[[Any], Any]) -> Column:
    """The names of codes, or the lists of names of rows of labels."""
    distinct, which = np.unique(codes, return_inverse=True, axis=0 if codes.ndim == 2 else None)
    return pa.array(map(name, distinct), pa.string() if codes.ndim == 1 else pa.list_(pa.string())).take(which.ravel())


def without_json(columns: Mapping[str, Column]) -> dict[str, Column]:
    """The columns, with the items of each list parted by semicolons."""
    return {name: pc.binary_join(each, ";") if pa.types.is_list(each.type) else each for name, each in columns.items()}


def marked_batch(batch: Batch, external: Iterable[str]) -> Batch:
    """The batch with a last column that says whether each row's method is one of these."""
    return batch.append_column("external", pc.is_in(batch["method"], pa.array(external)))


def rows_of_batches(batches: Iterable[Batch]) -> Iterator[list[object]]:
    """A header, and then the rows of all the batches."""
    for index, batch in enumerate(batches):
        if index == 0:
            yield batch.schema.names
        yield from map(list, zip(*(column.to_pylist() for column in batch.columns), strict=True))


def csv_of_batches(batches: Iterable[Batch]) -> Iterator[bytes]:
    """The batches as CSV with a header, just as `csv_chunks` would write their rows."""
    for index, batch in enumerate(batches):
        if index == 0:
            yield from csv_chunks([batch.schema.names])
        lines = _joined(_joined(*map(_cells, batch.columns), between=","), "\r\n")
        yield pc.binary_join(pa.ListArray.from_arrays([0, len(lines)], lines), "")[0].as_buffer().to_pybytes()


def write_parquet(file: IO[bytes], batches: Iterator[Batch], *, complete: bool) -> None:
    """Write the batches as a Parquet file. There must be a first batch, which may be empty."""
    first = next(batches)
    schema = first.schema.with_metadata({"complete": json.dumps(complete)})
    # Scores hardly repeat, so trying a dictionary on them only takes time.
    repeating = [name for name in schema.names if not name.startswith("scores")]
    with parquet.ParquetWriter(file, schema, use_dictionary=repeating) as writer:
        writer.write_batch(first)
        for batch in batches:
            writer.write_batch(batch)


def _joined(*parts: Column | str, between: str = "") -> Column:
    return pc.binary_join_element_wise(*parts, between)


def _text(column: Column) -> Column:
    if pa.types.is_struct(column.type):
        keys = (json.dumps(name, ensure_ascii=False) + ": " for name in column.type.names)
        values = (_text(each).fill_null("null") for each in column.flatten())
        parts = [part for key, value in zip(keys, values, strict=True) for part in (", ", key, value)]
        whole = _joined("{", *parts[1:], "}")
        return pc.if_else(column.is_valid(), whole, None) if column.null_count or not parts else whole
    if pa.types.is_list(column.type):
        items = _mapped(column.flatten(), lambda item: json.dumps(item, ensure_ascii=False))
        return _joined("[", pc.binary_join(pa.ListArray.from_arrays(column.offsets, items), ", "), "]")
    text = column.cast(pa.string())
    if not pa.types.is_floating(column.type) or not pc.any(pc.equal(pc.floor(column), column)).as_py():
        return text
    # Arrow writes 1.0 as 1, which a reader would take for a whole number.
    return pc.if_else(pc.ascii_is_decimal(pc.ascii_ltrim(text, "-")), _joined(text, ".0"), text)


def _mapped(texts: Column, function: Callable[[str], str]) -> Column:
    coded = texts.dictionary_encode()
    return pa.array(map(function, coded.dictionary.to_pylist()), pa.string()).take(coded.indices)


def _cells(column: Column) -> Column:
    if not pa.types.is_string(column.type):
        return _text(column).fill_null("")
    if pc.any(pc.match_substring_regex(column, r"^[^\pL\pN{\[]")).as_py():
        column = _mapped(column, cell_text)
    quoted = _joined('"', pc.replace_substring(column, '"', '""'), '"')
    return pc.if_else(pc.match_substring_regex(column, r'[",\r\n]'), quoted, column).fill_null("")
