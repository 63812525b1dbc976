"""Pivot a long table, keeping the order in which rows and columns first appear."""

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from doubleloop.errors import Invalid

MAX_WIDE_CELLS = 2_000_000

Key = tuple[Any, ...]


@dataclass(frozen=True)
class Wide:
    """A pivoted table, whose rows and columns are each labelled by a tuple."""

    index_names: Sequence[str]
    column_names: Sequence[str]
    index: list[Key]
    columns: list[Key]
    data: list[list[Any]]

    def tight(self) -> dict[str, Any]:
        """The table as `pandas.DataFrame.from_dict(..., orient="tight")` takes it."""

        def labels(keys: list[Key]) -> list[Any]:
            return [key[0] if len(key) == 1 else list(key) for key in keys]

        return {
            "index": labels(self.index),
            "columns": labels(self.columns),
            "data": self.data,
            "index_names": list(self.index_names),
            "column_names": list(self.column_names),
        }

    def flat_names(self) -> list[str]:
        """One name for each column, the index's too, for a format with one line of names."""
        return [*self.index_names, *(" / ".join(str(part) for part in key if part is not None) for key in self.columns)]

    def body(self) -> Iterator[list[object]]:
        """Each row's labels and then its values, without the header."""
        return ([*key, *values] for key, values in zip(self.index, self.data, strict=True))

    def rows(self) -> Iterator[list[object]]:
        """The header's lines and then the body, as `DataFrame.to_csv` lays them out."""
        if len(self.column_names) == 1:
            yield [*self.index_names, *(key[0] for key in self.columns)]
        else:
            for level, name in enumerate(self.column_names):
                yield [name, *[None] * (len(self.index_names) - 1), *(key[level] for key in self.columns)]
            yield [*self.index_names, *[None] * len(self.columns)]
        yield from self.body()


def column_label(value: Any) -> Any:
    """A parameter's value as pandas can index by it. None is kept for a parameter that a method does not have."""
    return json.dumps(value) if value is None or isinstance(value, list | dict) else value


def pivot(
    index_names: Sequence[str], column_names: Sequence[str], cells: Iterable[tuple[Key, Key, Any]], *, sort: bool = True
) -> Wide:
    """The wide table of (row, column, value) cells. Raises Invalid past MAX_WIDE_CELLS."""
    rows: dict[Key, dict[int, Any]] = {}
    # By repr, because 1, 1.0 and true are different parameters but equal keys.
    positions: dict[str, int] = {}
    columns: list[Key] = []
    for row, column, value in cells:
        if (position := positions.setdefault(repr(column), len(columns))) == len(columns):
            columns.append(column)
        rows.setdefault(row, {})[position] = value
        if len(rows) * len(columns) > MAX_WIDE_CELLS:
            raise Invalid.at("layout", f"A wide table holds at most {MAX_WIDE_CELLS:,} values. Filter it, or use long.")
    index = sorted(rows) if sort else list(rows)
    data = [[rows[row].get(position) for position in range(len(columns))] for row in index]
    return Wide(index_names, column_names, index, columns, data)
