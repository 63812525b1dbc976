"""Read a file into a table on disk."""

import hashlib
import json
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from doubleloop.data.amending import amended
from doubleloop.data.layout.tidy import tidy
from doubleloop.data.lines import Lines
from doubleloop.data.readers import read_sheet
from doubleloop.data.readers.unpack import unpack
from doubleloop.data.sheet import Source
from doubleloop.data.table import Coded, Column, Table
from doubleloop.data.values.columns import ColumnTyper, Typed
from doubleloop.spec.base import Notice

# Hashing a column takes as long as preparing and writing the next.
_WORTH_A_THREAD = 1 << 20


@dataclass(frozen=True)
class Reading:
    """A file that has been read: where its typed table lies on disk, its columns, and the guesses and warnings."""

    path: Path
    rows: int
    columns: list[Column]
    # Of the typed table, so two files that hold the same table share it.
    content_hash: str
    read_as: dict[str, Any]
    notices: list[Notice]
    lines: Lines

    @contextmanager
    def table(self) -> Iterator[Table]:
        """Open the typed table, for as long as the block lasts."""
        with self.path.open("rb") as file:

            def read(offset: int, size: int) -> bytes:
                file.seek(offset)
                return file.read(size)

            yield Table(self.rows, self.columns, read, self.lines)


def read_table(source: Source) -> Reading:
    """Unpack, read, tidy and type a file, and write its table to the scratch folder."""
    unpack(source)
    sheet = tidy(read_sheet(source), source)
    source.limits.check_shape(sheet.rows, len(sheet.columns))
    lines = Lines.of(sheet.lines, sheet.line_word)
    typed_columns, kept = amended(ColumnTyper(sheet, source, lines).columns(), sheet.rows, source, lines)
    if sheet.lines is not None:
        lines = Lines.of(sheet.lines[kept], sheet.line_word)
    path = source.scratch / "table"
    columns, content_hash = write_table(typed_columns, path)
    return Reading(path, len(kept), columns, content_hash, source.read_as, source.notices, lines)


def write_table(typed_columns: Iterable[Typed], path: Path) -> tuple[list[Column], str]:
    """Write the columns in the stored form. Gives where each lies, and the hash of the whole."""
    columns = []
    hasher = hashlib.sha256()
    offset = 0
    hashing: Future[None] | None = None
    with path.open("wb") as out, ThreadPoolExecutor(1) as beside:
        for typed in typed_columns:
            infinite = None
            data: bytes | memoryview
            if isinstance(typed.values, Coded):
                data = typed.values.to_bytes()
                missing = int(np.sum(typed.values.codes < 0))
            elif np.isfinite(typed.values).all():
                data = np.ascontiguousarray(typed.values, "<f8").view(np.uint8).data
                missing = 0
            else:
                # NaN has many bit patterns, and the hash must not see them.
                blank = np.isnan(typed.values)
                data = np.where(blank, np.nan, typed.values).astype("<f8").tobytes()
                missing = int(blank.sum())
                infinite = next(iter(np.flatnonzero(np.isinf(typed.values)).tolist()), None)
            columns.append(Column(typed.name, typed.type, missing, typed.feature, offset, len(data), infinite))
            if hashing is not None:
                hashing.result()
            if len(data) < _WORTH_A_THREAD:
                hasher.update(data)
            else:
                hashing = beside.submit(hasher.update, data)
            offset += out.write(data)
    hasher.update(json.dumps([(column.name, column.type) for column in columns]).encode())
    return columns, hasher.hexdigest()
