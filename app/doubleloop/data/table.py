"""A typed table, and its stored form.

The columns lie one after another, so that one can be read without the rest. A numeric column is little-endian float64,
with NaN for missing. Any other is little-endian int32 codes, -1 for missing, and then its levels as a JSON list.
"""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Literal

import numpy as np

from doubleloop.arrays import Floats, Ints
from doubleloop.data.lines import Lines
from doubleloop.errors import Invalid, Path, listed, unknown
from doubleloop.spec.labels import label_of, ordered, spelled_apart, spelling_of
from doubleloop.spec.roles import front_of

ColumnType = Literal["numeric", "categorical", "text", "date"]


@dataclass(frozen=True)
class Coded:
    """A column of labels: each row's position in `levels`, or -1 where it is missing."""

    codes: Ints
    levels: list[str]

    def take(self, rows: Ints) -> "Coded":
        """Only these rows, and only the levels that they use."""
        codes = self.codes[rows]
        used = np.unique(codes[codes >= 0])
        return Coded(np.where(codes >= 0, np.searchsorted(used, codes), -1), [self.levels[code] for code in used])

    def relabel(self, rename: Callable[[str], str]) -> "Coded":
        """The column with each level renamed. Levels that get one name merge, and all are put in class order."""
        names = [rename(level) for level in self.levels]
        levels = ordered(names)
        position = {level: code for code, level in enumerate(levels)}
        return Coded(np.array([*(position[name] for name in names), -1])[self.codes], levels)

    def as_numbers(self) -> Floats:
        """The codes, with NaN for missing."""
        return np.where(self.codes < 0, np.nan, self.codes)

    def to_bytes(self) -> bytes:
        """The stored form: int32 codes, and then the levels as JSON."""
        return self.codes.astype("<i4").tobytes() + json.dumps(self.levels).encode()


@dataclass(frozen=True)
class Column:
    """A column's name, type and count of missing values, and where its bytes lie in the stored table."""

    name: str
    type: ColumnType
    missing: int
    # False for free text, dates and row identifiers.
    feature: bool
    offset: int
    size: int
    first_infinite_row: int | None = None


@dataclass(frozen=True)
class Table:
    """A typed table, whose columns are fetched through `read(offset, size)` only when they are asked for."""

    rows: int
    columns: Sequence[Column]
    read: Callable[[int, int], bytes | memoryview]
    lines: Lines = field(default_factory=Lines)
    # Release 0.1.0 made 007 and 7 one label even in a column of text, and its datasets keep that reading.
    merges_spellings: bool = False

    @cached_property
    def by_name(self) -> dict[str, Column]:
        """The columns, keyed by their names."""
        return {column.name: column for column in self.columns}

    def column(self, name: str, asked_at: Path | str) -> Column:
        """The column of this name. If there is none, raises Invalid at the request's field `asked_at`."""
        if name not in self.by_name:
            raise Invalid.at(asked_at, unknown("column", name, self.by_name))
        return self.by_name[name]

    def numbers(self, column: Column, rows: range | None = None) -> Floats:
        """A numeric column's values, with NaN for missing: in a run of rows, or in all."""
        if rows is None:
            return np.frombuffer(self.read(column.offset, column.size), "<f8")
        return np.frombuffer(self.read(column.offset + 8 * rows.start, 8 * len(rows)), "<f8")

    def coded(self, column: Column, rows: range | None = None) -> Coded:
        """The codes and levels of a column that is not numeric: in a run of rows, or in all."""
        if rows is None:
            data = self.read(column.offset, column.size)
            return Coded(np.frombuffer(data, "<i4", self.rows), json.loads(bytes(data[4 * self.rows :])))
        levels = self.read(column.offset + 4 * self.rows, column.size - 4 * self.rows)
        return Coded(self.codes(column, rows), json.loads(bytes(levels)))

    def codes(self, column: Column, rows: range) -> Ints:
        """The codes alone of a column that is not numeric, in a run of rows."""
        return np.frombuffer(self.read(column.offset + 4 * rows.start, 4 * len(rows)), "<i4")

    def labels(self, column: Column) -> Coded:
        """Any column as labels, in class order."""
        if column.type != "numeric":
            return self.as_labels(self.coded(column))
        values = self.numbers(column)
        known = np.isfinite(values)
        distinct = np.unique(values[known])
        codes = np.where(known, np.searchsorted(distinct, values), -1)
        return Coded(codes, [label_of(value) for value in distinct.tolist()])

    def distinct(self, column: Column) -> Coded:
        """Any column as its distinct values. Unlike `labels` it merges no spellings, so it matches the features."""
        return self.labels(column) if column.type == "numeric" else self.coded(column)

    def as_labels(self, texts: Coded) -> Coded:
        """The texts as labels, with numbers in their plainest spelling unless that would merge 007 and 7."""
        return texts.relabel(spelling_of if not self.merges_spellings and spelled_apart(texts.levels) else label_of)

    def cut(
        self, column: Column, separator: str | None, parts: int | None, asked_at: str, rows: Ints | None = None
    ) -> Coded:
        """A column's labels, in these rows or in all; or, with a separator, the front of each."""
        names = self.labels(column) if rows is None else self.labels(column).take(rows)
        if separator is None:
            return names
        if any(separator in name for name in names.levels):
            uncut = [name for name in names.levels if not front_of(name, separator, parts)]
        else:
            uncut = names.levels
        if uncut:
            raise Invalid.at(
                asked_at,
                f"Nothing stands before {separator!r} in {listed(uncut, 3)}. Name another, or give parts.",
            )
        return self.as_labels(names.relabel(lambda name: front_of(name, separator, parts)))

    def holding(self, columns: Sequence[Column]) -> "Table":
        """These columns, which are in table order, fetched in one read."""
        start = columns[0].offset
        data = memoryview(self.read(start, columns[-1].offset + columns[-1].size - start))
        return replace(self, columns=columns, read=lambda offset, size: data[offset - start : offset - start + size])

    def detached(self, columns: Sequence[Column]) -> "Table":
        """A copy of these columns that can be sent to another process."""
        held = []
        parts = []
        offset = 0
        for column in columns:
            held.append(replace(column, offset=offset))
            parts.append(self.read(column.offset, column.size))
            offset += column.size
        return replace(self, columns=held, read=partial(_part_of, b"".join(parts)))


def _part_of(data: bytes, offset: int, size: int) -> memoryview:
    return memoryview(data)[offset : offset + size]
