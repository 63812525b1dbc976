"""What every reader gives: named columns of text or numbers, not yet typed."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from doubleloop.arrays import Array, Ints
from doubleloop.data.options import Decimal, Limits, ReadOptions
from doubleloop.data.table import ColumnType
from doubleloop.errors import Invalid
from doubleloop.spec.base import Notice
from doubleloop.spec.roles import Roles, target_names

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
    excluded: Collection[str] = ()
    # The column of identifiers, which stay as they are written.
    sample_id: str | None = None
    # The columns of the outcome, which decide how rows are merged.
    targets: Sequence[str] = ()
    time: str | None = None
    entry: str | None = None
    # Whether a row with no values stays, so that the later rows keep their places.
    keeps_empty_rows: bool = False
    read_as: dict[str, Any] = field(default_factory=dict)
    notices: list[Notice] = field(default_factory=list)
    # The header is one name short, and is taken to leave out the first.
    lacks_a_name: bool = False
    # The target's labels in those rows of start and stop times that were joined to a later one.
    goes_on_after: Sequence[str] = ()

    @classmethod
    def of(cls, path: Path, options: ReadOptions, limits: Limits, roles: Roles) -> Self:
        """The source of an upload with these roles. The file's folder serves as scratch."""
        targets = target_names(roles)
        labelled = [*targets, *filter(None, [roles.origin])]
        excluded = {*(roles.exclude or ()), *filter(None, [roles.sample_id])}
        return cls(
            path, path.parent, options, limits, labelled, excluded, roles.sample_id, targets, roles.time, roles.entry
        )

    def warn(self, code: str, message: str, **remedy: Any) -> None:
        """Record a warning. `remedy` holds the upload fields that cure it, or confirm the guess."""
        self.notices.append(Notice(code=code, message=message, remedy=remedy or None))


@dataclass
class Sheet:
    """A file's named columns of text or numbers, before their types are decided."""

    # An empty name is made up later.
    names: list[str]
    columns: list[Cells]
    # Types that the file itself states, by position.
    declared: dict[int, ColumnType] = field(default_factory=dict)
    # Where the format settles them.
    decimal: Decimal | None = None
    row_names: bool | None = None
    # By column, default missing codes that the file itself declares to be values.
    real_values: dict[str, set[str]] = field(default_factory=dict)
    # The line of each row, from 1, as a spreadsheet would number it.
    lines: Ints | None = None
    line_word: str = "line"

    @property
    def rows(self) -> int:
        """The number of rows."""
        return len(self.columns[0]) if self.columns else 0

    def keep(self, positions: Sequence[int]) -> "Sheet":
        """A sheet of only the columns at these positions."""
        declared = {new: self.declared[old] for new, old in enumerate(positions) if old in self.declared}
        names = [self.names[i] for i in positions]
        columns = [self.columns[i] for i in positions]
        return replace(self, names=names, columns=columns, declared=declared)

    def without_rows(self, rows: Sequence[int] | Ints) -> "Sheet":
        """A sheet of all but the rows at these positions."""
        kept = np.delete(np.arange(self.rows), rows)
        # A slice copies nothing.
        if len(kept) == 0 or kept[-1] - kept[0] < len(kept):
            columns = [cells.slice(kept[0] if len(kept) else 0, len(kept)) for cells in self.columns]
        else:
            columns = [cells.take(kept) for cells in self.columns]
        return replace(self, columns=columns, lines=None if self.lines is None else self.lines[kept])


def texts(values: Sequence[str | None]) -> Cells:
    """Strings as text cells, with None as an empty cell."""
    try:
        return pa.chunked_array([pa.array(values, pa.string())])
    except UnicodeEncodeError:
        raise unreadable("A cell holds a lone surrogate, which is not text. Correct it.") from None


def numbers(values: Any) -> Cells:
    """Numbers as float64 cells, with None and NaN as empty cells."""
    return pa.chunked_array([pa.array(values, pa.float64(), from_pandas=True)])


def is_text(cells: Cells) -> bool:
    """Whether the cells hold strings, rather than numbers."""
    return bool(cells.type == pa.string())


def mask(cells: Cells) -> Array:
    """Cells of true, false and null as an array, with null as false."""
    return np.asarray(cells.fill_null(False).to_numpy(zero_copy_only=False))


def distinct(cells: Cells, most: int | None = None) -> list[str]:
    """The values of text cells, each once."""
    return list(pc.unique(cells).drop_null()[:most].to_pylist())


def text_of(value: object) -> str:
    """One cell as trimmed text."""
    return "" if value is None else str(value).strip()


def stated_for_strings(cells: Cells) -> ColumnType | None:
    """The type that a typed file means by strings: categorical for a few codes, and None, to be guessed, for many."""
    return "categorical" if pc.count_distinct(cells).as_py() <= min(20, len(cells) // 2) else None


def joined(columns: Sequence[Cells]) -> Cells:
    """The columns end to end, so that a wide table costs one call rather than one a column."""
    if len(columns) == 1:
        return columns[0]
    return pa.chunked_array([pa.concat_arrays([chunk for cells in columns for chunk in cells.chunks])])


def unreadable(detail: str) -> Invalid:
    """The refusal, to be raised, of a file that cannot be read."""
    return Invalid.at("file", detail)
