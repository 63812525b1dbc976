"""What every reader gives: named columns of text or numbers, not yet typed."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pyarrow as pa

from doubleloop.errors import Invalid
from doubleloop.intake.options import Limits, ReadOptions
from doubleloop.protocol.table import ColumnType
from doubleloop.spec.base import Notice

# A pyarrow ChunkedArray of strings or of float64, with null for an empty cell.
Cells = Any


@dataclass
class Source:
    """An unpacked file, and what is learned while reading it."""

    path: Path
    name: str
    scratch: Path
    options: ReadOptions
    limits: Limits
    # The target and origin columns that the user named.
    labelled: Sequence[str] = ()
    read_as: dict[str, Any] = field(default_factory=dict)
    notices: list[Notice] = field(default_factory=list)

    def warn(self, code: str, message: str) -> None:
        self.notices.append(Notice(code=code, message=message))


@dataclass
class Sheet:
    # An empty name is made up later.
    names: list[str]
    columns: list[Cells]
    # Types that the file itself states, by position.
    declared: dict[int, ColumnType] = field(default_factory=dict)

    @property
    def rows(self) -> int:
        return len(self.columns[0]) if self.columns else 0

    def keep(self, positions: Sequence[int]) -> "Sheet":
        declared = {new: self.declared[old] for new, old in enumerate(positions) if old in self.declared}
        return Sheet([self.names[i] for i in positions], [self.columns[i] for i in positions], declared)


def texts(values: Sequence[str | None]) -> Cells:
    return pa.chunked_array([pa.array(values, pa.string())])


def numbers(values: Any) -> Cells:
    return pa.chunked_array([pa.array(values, pa.float64(), from_pandas=True)])


def is_text(cells: Cells) -> bool:
    return bool(cells.type == pa.string())


def joined(columns: Sequence[Cells]) -> Cells:
    """One after another, so that a wide table costs one call rather than one a column."""
    if len(columns) == 1:
        return columns[0]
    return pa.chunked_array([pa.concat_arrays([chunk for cells in columns for chunk in cells.chunks])])


def unreadable(detail: str) -> Invalid:
    return Invalid.at("file", detail)
