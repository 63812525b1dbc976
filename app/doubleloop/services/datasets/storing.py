"""Store a typed table as a dataset, whether it was uploaded or derived."""

import secrets
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sqlalchemy import delete, select, update
from sqlalchemy.exc import IntegrityError
from sqlalchemy.orm import undefer

from doubleloop.data.deriving.history import DerivedFrom
from doubleloop.data.inspection import Inspection
from doubleloop.data.options import Limits
from doubleloop.data.warnings import CHECKS, with_whole_remedy
from doubleloop.errors import Conflict, quoted
from doubleloop.services.context import Service
from doubleloop.services.datasets import sources
from doubleloop.services.datasets.info import DatasetInfo, dataset_info
from doubleloop.services.datasets.sources import Holding
from doubleloop.settings import Settings
from doubleloop.spec.roles import Roles
from doubleloop.store.database import Now
from doubleloop.store.models import Dataset
from doubleloop.store.tables import column_rows, write_chunks

_ABANDONED_SECONDS = 6 * 3600


@dataclass(frozen=True)
class NewDataset:
    """What a dataset is stored with, beside its table."""

    name: str
    project: str
    owner: str | None
    # Equal for the same request again.
    request_hash: str
    roles: Roles
    holdings: Sequence[Holding]
    # An upload's options for reading, by name.
    options: Mapping[str, Any] | None = None
    derived_from: DerivedFrom | None = None
    locked: bool = False


def limits_of(settings: Settings) -> Limits:
    """The limits on a table, and on reading one."""
    return Limits(
        unpacked_bytes=int(settings.max_unpacked_mb * 1e6),
        rows=settings.max_rows,
        columns=settings.max_columns,
        cells=settings.max_table_cells,
        cell_length=settings.max_cell_length,
        memory_bytes=settings.read_memory_mb << 20,
        seconds=settings.read_timeout_seconds,
    )


def stored_before(service: Service, name: str, project: str, request_hash: str) -> DatasetInfo | None:
    """The dataset that the same request made, if any. Raises Conflict if another has the name."""
    with service.database.read() as session:
        dataset = session.scalar(select(Dataset).options(undefer("*")).filter_by(name=name, project=project))
    if dataset and dataset.upload_hash != request_hash:
        raise Conflict(
            f"The name {quoted(name)} is taken by a dataset with other bytes or options, and a dataset never changes. "
            "Choose another name, or delete that one."
        )
    return dataset_info(service, dataset) if dataset else None


def store(service: Service, new: NewDataset, inspection: Inspection) -> tuple[DatasetInfo, bool]:
    """Gives the stored dataset, and whether it is new. It is not if the same request came first."""
    reading = inspection.reading
    description = describe(inspection, new.roles, new.options or {})
    if new.derived_from:
        description["derived_from"] = new.derived_from.model_dump(mode="json", exclude_none=True)
    dataset = Dataset(
        id=f"ds_{secrets.token_hex(8)}",
        upload_hash=new.request_hash,
        owner=new.owner,
        project=new.project,
        locked=new.locked,
        content_hash=reading.content_hash,
        rows=reading.rows,
        roles=new.roles.model_dump(exclude_none=True),
        description=description,
        columns=column_rows(reading.columns),
        created_at=Now(),
    )
    try:
        _write(service, dataset, new, reading.path)
    except IntegrityError:
        # Another request took the name while this one was reading.
        if same := stored_before(service, new.name, new.project, new.request_hash):
            return same, False
        raise
    return dataset_info(service, dataset), True


def _write(service: Service, dataset: Dataset, new: NewDataset, path: Path) -> None:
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
            session.execute(update(Dataset).where(is_this_dataset).values(name=new.name))
            session.add_all(sources.stored_form(dataset, new.holdings))
    except BaseException:
        with service.database.write() as session:
            session.execute(delete(Dataset).where(is_this_dataset, Dataset.name.is_(None)))
        raise
    dataset.name = new.name


def describe(inspection: Inspection, roles: Roles, options: Mapping[str, Any]) -> dict[str, Any]:
    """The stored description of a table that has these roles, and was read with these options."""
    reading = inspection.reading
    given = {**roles.model_dump(), **options}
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
