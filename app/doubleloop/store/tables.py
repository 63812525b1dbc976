"""Keep a typed table in the database, in chunks, so that a worker needs no shared disk."""

from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import Any

from sqlalchemy import bindparam, insert, select

from doubleloop.data.lines import Lines
from doubleloop.data.table import Column, Table
from doubleloop.errors import NotFound
from doubleloop.store.database import Database
from doubleloop.store.models import Dataset, DatasetChunk

# Part of the stored format.
_CHUNK = 1 << 20
_CHUNKS_A_QUERY = 16
_CHUNKS = (
    select(DatasetChunk.data)
    .where(DatasetChunk.dataset == bindparam("dataset"))
    .where(DatasetChunk.position.between(bindparam("first"), bindparam("last")))
    .order_by(DatasetChunk.position)
)


def column_rows(columns: list[Column]) -> list[Any]:
    """The columns' descriptions as JSON lists, the form in which a dataset stores them."""
    return [list(vars(column).values()) for column in columns]


def write_chunks(database: Database, dataset: int, path: Path) -> None:
    """Store a table's file, in many short transactions, because SQLite has one writer and others are waiting."""
    with path.open("rb") as file:
        chunks = enumerate(iter(lambda: file.read(_CHUNK), b""))
        while batch := [
            {"dataset": dataset, "position": n, "data": data} for n, data in islice(chunks, _CHUNKS_A_QUERY)
        ]:
            with database.write() as session:
                session.connection().execute(insert(DatasetChunk), batch)


def open_table(database: Database, dataset: Dataset) -> Table:
    """A dataset's table, which fetches its columns from the database as they are asked for."""
    serial = dataset.serial
    name = dataset.name

    def chunks(first: int, stop: int) -> bytearray:
        data = bytearray()
        for start in range(first, stop, _CHUNKS_A_QUERY):
            wanted = {"dataset": serial, "first": start, "last": min(start + _CHUNKS_A_QUERY, stop) - 1}
            for chunk in database.rows(_CHUNKS, wanted):
                data += chunk.data
        return data

    # All the columns of a small table lie in one chunk.
    one_chunk = lru_cache(1)(chunks)

    def read(offset: int, size: int) -> memoryview:
        first, start = divmod(offset, _CHUNK)
        stop = (offset + size - 1) // _CHUNK + 1
        is_in_one = stop == first + 1
        data = one_chunk(first, stop) if is_in_one else chunks(first, stop)
        if len(data) < start + size:
            raise NotFound(f"The dataset {name!r} was deleted. Upload it again.")
        part = slice(start, start + size)
        # A chunk that is kept must not be written into, so its part is copied.
        return memoryview(data[part]) if is_in_one else memoryview(data)[part]

    # Release 0.1.0 stored neither of these.
    lines = Lines(**dataset.description.get("lines", {}))
    keeps_spellings = dataset.description.get("keeps_spellings")
    return Table(dataset.rows, _columns(database, dataset.id), read, lines, not keeps_spellings)


@lru_cache(4)
def _columns(database: Database, id: str) -> tuple[Column, ...]:
    """A dataset's columns. They are cached, since reading thousands takes longer than a small experiment."""
    with database.read() as session:
        if (rows := session.scalar(select(Dataset.columns).filter_by(id=id))) is None:
            raise NotFound("The dataset was deleted. Upload it again.")
    return tuple(Column(*row) for row in rows)
