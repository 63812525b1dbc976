"""Read an upload: to store it, to preview it, or to predict for its rows."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO

from doubleloop.data.inspection import Inspection, inspect
from doubleloop.data.options import ReadOptions
from doubleloop.data.readers.unpack import is_packed
from doubleloop.data.reading import Reading
from doubleloop.data.sheet import Source
from doubleloop.data.table import Table
from doubleloop.errors import Invalid, TooLarge, listed
from doubleloop.services.context import Service
from doubleloop.services.datasets import storing
from doubleloop.services.datasets.info import ColumnInfo, DatasetInfo, TableInfo
from doubleloop.services.datasets.sources import Holding
from doubleloop.services.datasets.storing import NewDataset
from doubleloop.services.queue.accepting import digest
from doubleloop.spec.base import Notice
from doubleloop.spec.labels import label_of
from doubleloop.spec.roles import Roles
from doubleloop.store.projects import current_scope

_QUICK_BYTES = 5_000_000


@dataclass(frozen=True)
class Upload:
    """A file to be read as a dataset, with its name, the roles of its columns, and the options for reading it."""

    file: IO[bytes]
    name: str
    roles: Roles
    options: ReadOptions
    keeps_empty_rows: bool = False


def preview(service: Service, upload: Upload) -> TableInfo:
    """Read and describe an upload, and store nothing."""
    with _received(service, upload) as (source, _):
        return _table_info(_inspect(service, source, upload.roles), upload)


@contextmanager
def opened(service: Service, upload: Upload) -> Iterator[tuple[Table, Reading]]:
    """An upload's table, for as long as the block lasts. Nothing is stored."""
    with _received(service, upload) as (source, _):
        reading = _inspect(service, source, upload.roles).reading
        with reading.table() as table:
            yield table, reading


def create(service: Service, upload: Upload, owner: str | None) -> tuple[DatasetInfo, bool]:
    """Store an upload. Returns the dataset and whether it is new, which it is not for the same upload again."""
    project = current_scope().working
    with _received(service, upload) as (source, upload_hash):
        if same := storing.stored_before(service, upload.name, project, upload_hash):
            same.warnings += _changed_reading(service, source, upload, same)
            return same, False
        with source.path.open("rb") as file:
            file_hash = hashlib.file_digest(file, "sha256").hexdigest()
        inspection = _inspect(service, source, upload.roles)
        holding = _of_file(file_hash, inspection.reading)
        new = NewDataset(upload.name, project, owner, upload_hash, upload.roles, [holding], upload.options.model_dump())
        return storing.store(service, new, inspection)


def _of_file(file_hash: str, reading: Reading) -> Holding:
    """All the rows of the file. Another sheet of it, or its columns taken as rows, are other rows."""
    which = [reading.read_as.get(option) for option in ("member", "sheet", "transpose")]
    return Holding(digest([file_hash, *which]), reading.rows)


@contextmanager
def _received(service: Service, upload: Upload) -> Iterator[tuple[Source, str]]:
    with TemporaryDirectory(prefix="doubleloop-") as folder:
        path = Path(folder, "upload")
        hasher = hashlib.sha256()
        # As release 0.1.0 spelled it, so that its uploads are still recognised.
        positive = upload.roles.positive and label_of(upload.roles.positive)
        for model in (upload.roles.model_copy(update={"positive": positive}), upload.options):
            hasher.update(model.model_dump_json(exclude_none=True).encode())
        with path.open("wb") as copy:
            while chunk := upload.file.read(1 << 20):
                hasher.update(chunk)
                copy.write(chunk)
        source = Source.of(path, upload.options, storing.limits_of(service.settings), upload.roles)
        source.keeps_empty_rows = upload.keeps_empty_rows
        yield source, hasher.hexdigest()


def _inspect(service: Service, source: Source, roles: Roles) -> Inspection:
    is_heavy = source.path.stat().st_size > _QUICK_BYTES or is_packed(source)
    with service.readers if is_heavy else nullcontext():
        return inspect(source, roles)


def _changed_reading(service: Service, source: Source, upload: Upload, stored: TableInfo) -> list[Notice]:
    """The warning that this file would now be read otherwise than by the release that stored it."""
    try:
        now = _table_info(_inspect(service, source, upload.roles), upload)
    except (Invalid, TooLarge) as error:
        change = f"refused. {error}"
    else:
        facts = {"rows": "rows", "classes": "classes", "origins": "origins", "positive": "positive class"}
        changes = [words for field, words in facts.items() if getattr(now, field) != getattr(stored, field)]
        if names := [new.name for new, old in zip(now.columns, stored.columns, strict=False) if new != old]:
            changes.append(f"column {listed(names)}")
        if not changes and now.content_hash == stored.content_hash:
            return []
        change = f"read differently, in its {' and '.join(changes or ['values'])}."
    advice = "The dataset keeps its earlier reading. To get the new one, upload the file under another name."
    return [Notice(code="read_differently", message=f"This file would now be {change} {advice}")]


def _table_info(inspection: Inspection, upload: Upload) -> TableInfo:
    columns = [ColumnInfo.model_validate(vars(column)) for column in inspection.reading.columns]
    return TableInfo(
        name=upload.name, columns=columns, **storing.describe(inspection, upload.roles, upload.options.model_dump())
    )
