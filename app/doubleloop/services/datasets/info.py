"""What the service says of a dataset."""

from datetime import datetime
from typing import Any

from pydantic import BaseModel, Field

from doubleloop.data.deriving.history import DerivedFrom
from doubleloop.data.inspection import event_counts
from doubleloop.data.profile import ColumnProfile, Preview
from doubleloop.data.table import Column, ColumnType
from doubleloop.services.context import Service, moment
from doubleloop.spec.base import Notice, TaskName
from doubleloop.spec.roles import Roles
from doubleloop.store.models import Dataset
from doubleloop.store.tables import open_table
from doubleloop.tasks.posing import pose


class ColumnInfo(BaseModel):
    """A column's name, type and count of missing values, and whether it can be a feature."""

    name: str
    type: ColumnType
    missing: int
    feature: bool


class EventCounts(BaseModel):
    """How a survival target is read. The counts are of the rows that have a time."""

    event: str = Field(description="The target's value that marks an event. To change it, give positive.")
    events: int
    censored_values: list[str]
    censored: int
    competing_values: list[str] | None = Field(
        None, description="Only with competing: the values of those events.", exclude_if=lambda values: values is None
    )
    competing: int | None = Field(None, exclude_if=lambda count: count is None)


class TableInfo(BaseModel):
    """A file as it was read: its columns and their roles, the guesses made, warnings, and its first rows."""

    name: str
    rows: int
    columns: list[ColumnInfo]
    target: str | list[str] | None
    origin: str | None
    origin_separator: str | None
    origin_parts: int | None = None
    target_separator: str | None = None
    target_parts: int | None = None
    time: str | None = None
    horizon: float | None = None
    competing: list[str] | None = None
    entry: str | None = None
    row_weight: str | None = None
    sample_id: str | None = None
    exclude: list[str]
    task: TaskName | None
    positive: str | None
    classes: dict[str, int] | None
    survival: EventCounts | None = None
    origins: int | None
    read_as: dict[str, Any]
    content_hash: str
    warnings: list[Notice]
    preview: Preview = Field(description="The first rows of the first 100 columns, the target and the origin.")
    profile: list[ColumnProfile] = Field(description="Of the columns in the preview. /profile has all.")


class DatasetInfo(TableInfo):
    """A stored dataset: its id and owner, its columns and their roles, how it was read, and warnings."""

    id: str
    owner: str | None
    project: str
    created_at: datetime
    derived_from: DerivedFrom | None = None
    locked: bool = Field(False, description="Whether it is a locked cohort, whose classes and values are not shown.")


def dataset_info(service: Service, dataset: Dataset) -> DatasetInfo:
    """The API's description of a stored dataset."""
    description = dataset.description
    # Release 0.2.0 did not store the counts.
    if description.get("time") and description["target"] and not (description.get("survival") or dataset.locked):
        table = open_table(service.database, dataset)
        roles = Roles(**dataset.roles)
        description = description | {"survival": event_counts(table, roles, pose(table, roles))}
    return DatasetInfo(
        id=dataset.id,
        owner=dataset.owner,
        project=dataset.project,
        locked=dataset.locked,
        name=dataset.name or "",
        created_at=moment(dataset.created_at),
        columns=[ColumnInfo.model_validate(vars(Column(*row))) for row in dataset.columns],
        **description,
    )
