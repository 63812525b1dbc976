"""Upload, inspect and delete datasets."""

import hashlib
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, Any

from pydantic import BaseModel
from sqlalchemy import delete, or_, select
from sqlalchemy.exc import IntegrityError
from sqlalchemy.orm import Session

from doubleloop.errors import Conflict, NotFound, listed, quoted, unknown
from doubleloop.intake.options import Limits, ReadOptions
from doubleloop.intake.reading import Reading, read_table
from doubleloop.intake.sheet import Source
from doubleloop.protocol.problem import check_columns, pose, target_names
from doubleloop.protocol.table import Column, ColumnType, Table
from doubleloop.services.context import Service, moment
from doubleloop.spec.base import Notice, Task, is_printable
from doubleloop.spec.experiment import Roles
from doubleloop.store.database import Now
from doubleloop.store.models import Dataset, Experiment, Plan
from doubleloop.store.tables import column_rows, write_chunks


class ColumnInfo(BaseModel):
    name: str
    type: ColumnType
    missing: int
    feature: bool


class TableInfo(BaseModel):
    name: str
    rows: int
    columns: list[ColumnInfo]
    target: str | list[str] | None
    origin: str | None
    origin_separator: str | None
    exclude: list[str]
    task: Task | None
    positive: str | None
    classes: dict[str, int] | None
    origins: int | None
    read_as: dict[str, Any]
    content_hash: str
    warnings: list[Notice]


class DatasetInfo(TableInfo):
    id: str
    created_at: datetime


@dataclass(frozen=True)
class Upload:
    file: IO[bytes]
    filename: str
    name: str
    roles: Roles
    options: ReadOptions


def preview(service: Service, upload: Upload) -> TableInfo:
    with _received(upload) as (source, _):
        reading = read_table(source)
        columns = [ColumnInfo.model_validate(vars(column)) for column in reading.columns]
        return TableInfo(name=upload.name, columns=columns, **_describe(reading, upload.roles))


def create(service: Service, upload: Upload) -> tuple[DatasetInfo, bool]:
    """The dataset, and whether it is new."""
    with _received(upload) as (source, upload_hash):
        if same := _same_upload(service, upload.name, upload_hash):
            return same, False
        reading = read_table(source)
        dataset = Dataset(
            id=f"ds_{secrets.token_hex(8)}",
            name=upload.name,
            upload_hash=upload_hash,
            content_hash=reading.content_hash,
            rows=reading.rows,
            roles=upload.roles.model_dump(exclude_none=True),
            description=_describe(reading, upload.roles),
            columns=column_rows(reading.columns),
            created_at=Now(),
        )
        try:
            with service.database.write() as session:
                session.add(dataset)
                session.flush()
                write_chunks(session, dataset.serial, reading.path)
                session.refresh(dataset, ["created_at"])
        except IntegrityError:
            # Another request took the name while this one was reading.
            if same := _same_upload(service, upload.name, upload_hash):
                return same, False
            raise
        return _info(dataset), True


def get(service: Service, reference: str) -> DatasetInfo:
    with service.database.read() as session:
        return _info(find(session, reference))


def listing(service: Service, after: int, limit: int) -> Iterator[tuple[int, DatasetInfo]]:
    with service.database.read() as session:
        found = session.scalars(select(Dataset).where(Dataset.serial > after).order_by(Dataset.serial).limit(limit))
        return iter([(dataset.serial, _info(dataset)) for dataset in found])


def remove(service: Service, reference: str) -> None:
    try:
        with service.database.write() as session:
            dataset = find(session, reference)
            using = select(Experiment.id).join(Plan).where(Plan.dataset == dataset.serial).distinct()
            if users := session.scalars(using).all():
                raise Conflict(f"The dataset is used by the experiments {listed(users)}. Delete them first.")
            session.execute(delete(Dataset).where(Dataset.serial == dataset.serial))
    except IntegrityError:
        raise Conflict("An experiment that uses the dataset was just submitted. Delete it first.") from None


def find(session: Session, reference: str) -> Dataset:
    if is_printable(reference):
        matches = select(Dataset).where(or_(Dataset.id == reference, Dataset.name == reference))
        if dataset := session.scalar(matches.order_by(Dataset.id != reference)):
            return dataset
    names = session.scalars(select(Dataset.name).order_by(Dataset.serial.desc()).limit(1000))
    raise NotFound(f"{unknown('dataset', reference, names)} POST /v1/datasets uploads one.")


@contextmanager
def _received(upload: Upload) -> Iterator[tuple[Source, str]]:
    with TemporaryDirectory(prefix="doubleloop-") as folder:
        path, hasher = Path(folder, "upload"), hashlib.sha256()
        for model in (upload.roles, upload.options):
            hasher.update(model.model_dump_json(exclude_none=True).encode())
        with path.open("wb") as copy:
            while chunk := upload.file.read(1 << 20):
                hasher.update(chunk)
                copy.write(chunk)
        labelled = [*target_names(upload.roles), *filter(None, [upload.roles.origin])]
        yield Source(path, upload.filename, Path(folder), upload.options, Limits(), labelled), hasher.hexdigest()


def _same_upload(service: Service, name: str, upload_hash: str) -> DatasetInfo | None:
    with service.database.read() as session:
        dataset = session.scalar(select(Dataset).where(Dataset.name == name))
    if dataset and dataset.upload_hash != upload_hash:
        raise Conflict(
            f"The name {quoted(name)} is taken by a dataset with other bytes or options, and a dataset never changes. "
            "Choose another name, or delete that one."
        )
    return _info(dataset) if dataset else None


def _describe(reading: Reading, roles: Roles) -> dict[str, Any]:
    with reading.table() as table:
        learned, notices = _learn(table, roles)
    return {
        **roles.model_dump(),
        "exclude": roles.exclude or [],
        "rows": reading.rows,
        "read_as": reading.read_as,
        "content_hash": reading.content_hash,
        "warnings": [notice.model_dump() for notice in reading.notices + notices],
        **learned,
    }


def _learn(table: Table, roles: Roles) -> tuple[dict[str, Any], list[Notice]]:
    if roles.target is None:
        check_columns(table, roles)
        return {"classes": None, "origins": None}, []
    problem = pose(table, roles)
    learned = {
        "task": problem.task,
        "positive": problem.positive_label or roles.positive,
        "classes": dict(zip(problem.classes, problem.class_counts().tolist(), strict=True)) or None,
        "origins": len(problem.origins.levels) if problem.origins else None,
    }
    return learned, problem.notices


def _info(dataset: Dataset) -> DatasetInfo:
    return DatasetInfo(
        id=dataset.id,
        name=dataset.name,
        created_at=moment(dataset.created_at),
        columns=[ColumnInfo.model_validate(vars(Column(*row))) for row in dataset.columns],
        **dataset.description,
    )
