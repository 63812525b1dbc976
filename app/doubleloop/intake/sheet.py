"""What every reader gives: named columns of text or numbers, not yet typed."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from doubleloop.errors import Invalid
from doubleloop.intake.options import Decimal, Limits, ReadOptions
from doubleloop.protocol.table import ColumnType
from doubleloop.spec.base import Notice

# A pyarrow ChunkedArray of strings or of float64, with null for an empty cell.
Cells = Any
# From here on float64 cannot tell whole numbers apart.
EXACT_INTEGERS = 2**53


@dataclass
class Source:
    """An unpacked file, and what is learned while reading it."""

    path: Path
    scratch: Path
    options: ReadOptions
    limits: Limits
    # The target and origin columns that the user named.
    labelled: Sequence[str] = ()
    read_as: dict[str, Any] = field(default_factory=dict)
    notices: list[Notice] = field(default_factory=list)
    # The header is one name short, and is taken to leave out the first.
    lacks_a_name: bool = False

    def warn(self, code: str, message: str) -> None:
        self.notices.append(Notice(code=code, message=message))


@dataclass
class Sheet:
    # An empty name is made up later.
    names: list[str]
    columns: list[Cells]
    # Types that the file itself states, by position.
    declared: dict[int, ColumnType] = field(default_factory=dict)
    # Where the format settles them.
    decimal: Decimal | None = None
    row_names: bool | None = None

    @property
    def rows(self) -> int:
        return len(self.columns[0]) if self.columns else 0

    def keep(self, positions: Sequence[int]) -> "Sheet":
        declared = {new: self.declared[old] for new, old in enumerate(positions) if old in self.declared}
        names, columns = [self.names[i] for i in positions], [self.columns[i] for i in positions]
        return replace(self, names=names, columns=columns, declared=declared)


def texts(values: Sequence[str | None]) -> Cells:
    return pa.chunked_array([pa.array(values, pa.string())])


def numbers(values: Any) -> Cells:
    return pa.chunked_array([pa.array(values, pa.float64(), from_pandas=True)])


def is_text(cells: Cells) -> bool:
    return bool(cells.type == pa.string())


def stated_for_strings(cells: Cells) -> ColumnType | None:
    """A typed file that stores a few codes as strings means categories. Many are judged by their looks."""
    return "categorical" if pc.count_distinct(cells).as_py() <= min(20, len(cells) // 2) else None


def joined(columns: Sequence[Cells]) -> Cells:
    """One after another, so that a wide table costs one call rather than one a column."""
    if len(columns) == 1:
        return columns[0]
    return pa.chunked_array([pa.concat_arrays([chunk for cells in columns for chunk in cells.chunks])])


def unreadable(detail: str) -> Invalid:
    return Invalid.at("file", detail)
