"""Upload, inspect and delete datasets."""

import hashlib
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, Any

from sqlalchemy import delete, select, update
from sqlalchemy.exc import IntegrityError
from sqlalchemy.orm import undefer

from doubleloop.data.inspection import Inspection, inspect
from doubleloop.data.options import Limits, ReadOptions
from doubleloop.data.readers.unpack import is_packed
from doubleloop.data.reading import Reading
from doubleloop.data.sheet import Source
from doubleloop.data.table import Table
from doubleloop.data.warnings import CHECKS, with_whole_remedy
from doubleloop.errors import Conflict, Invalid, TooLarge, listed, quoted
from doubleloop.services.context import Service
from doubleloop.services.datasets.info import ColumnInfo, DatasetInfo, TableInfo, dataset_info
from doubleloop.spec.base import Notice
from doubleloop.spec.labels import label_of
from doubleloop.spec.roles import Roles
from doubleloop.store.database import Now
from doubleloop.store.models import Dataset
from doubleloop.store.projects import current_scope
from doubleloop.store.tables import column_rows, write_chunks

_ABANDONED_SECONDS = 6 * 3600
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
    with _received(service, upload) as (source, upload_hash):
        if same := _same_upload(service, upload.name, upload_hash):
            same.warnings += _changed_reading(service, source, upload, same)
            return same, False
        inspection = _inspect(service, source, upload.roles)
        reading = inspection.reading
        dataset = Dataset(
            id=f"ds_{secrets.token_hex(8)}",
            upload_hash=upload_hash,
            owner=owner,
            project=current_scope().working,
            content_hash=reading.content_hash,
            rows=reading.rows,
            roles=upload.roles.model_dump(exclude_none=True),
            description=_describe(inspection, upload),
            columns=column_rows(reading.columns),
            created_at=Now(),
        )
        try:
            _store(service, dataset, upload.name, reading.path)
        except IntegrityError:
            # Another request took the name while this one was reading.
            if same := _same_upload(service, upload.name, upload_hash):
                return same, False
            raise
        return dataset_info(service, dataset), True


def _store(service: Service, dataset: Dataset, name: str, path: Path) -> None:
    """Store the dataset and its table. The name comes last, so that nobody sees a dataset that is not whole."""
    with service.database.write() as session:
        session.execute(delete(Dataset).where(Dataset.name.is_(None), Dataset.created_at < Now() - _ABANDONED_SECONDS))
        session.add(dataset)
        session.flush()
        session.refresh(dataset, ["created_at"])
    is_this_dataset = Dataset.serial == dataset.serial
    try:
        write_chunks(service.database, dataset.serial, path)
        with service.database.write() as session:
            session.execute(update(Dataset).where(is_this_dataset).values(name=name))
    except BaseException:
        with service.database.write() as session:
            session.execute(delete(Dataset).where(is_this_dataset, Dataset.name.is_(None)))
        raise
    dataset.name = name


@contextmanager
def _received(service: Service, upload: Upload) -> Iterator[tuple[Source, str]]:
    settings = service.settings
    limits = Limits(
        unpacked_bytes=int(settings.max_unpacked_mb * 1e6),
        rows=settings.max_rows,
        columns=settings.max_columns,
        cells=settings.max_table_cells,
        cell_length=settings.max_cell_length,
        memory_bytes=settings.read_memory_mb << 20,
        seconds=settings.read_timeout_seconds,
    )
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
        source = Source.of(path, upload.options, limits, upload.roles)
        source.keeps_empty_rows = upload.keeps_empty_rows
        yield source, hasher.hexdigest()


def _same_upload(service: Service, name: str, upload_hash: str) -> DatasetInfo | None:
    with service.database.read() as session:
        dataset = session.scalar(
            select(Dataset).options(undefer("*")).filter_by(name=name, project=current_scope().working)
        )
    if dataset and dataset.upload_hash != upload_hash:
        raise Conflict(
            f"The name {quoted(name)} is taken by a dataset with other bytes or options, and a dataset never changes. "
            "Choose another name, or delete that one."
        )
    return dataset_info(service, dataset) if dataset else None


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
    return TableInfo(name=upload.name, columns=columns, **_describe(inspection, upload))


def _describe(inspection: Inspection, upload: Upload) -> dict[str, Any]:
    reading = inspection.reading
    roles = upload.roles
    given = roles.model_dump() | upload.options.model_dump()
    return {
        **roles.model_dump(),
        "exclude": roles.exclude or [],
        "rows": reading.rows,
        "read_as": reading.read_as,
        "content_hash": reading.content_hash,
        "warnings": [with_whole_remedy(n, given).model_dump() for n in reading.notices + inspection.role_notices],
        "lines": vars(reading.lines),
        "keeps_spellings": True,
        "checks": CHECKS,
        # The later ones depend on the roles, which an experiment may change.
        "warnings_of_reading": len(reading.notices),
        **inspection.findings,
    }
