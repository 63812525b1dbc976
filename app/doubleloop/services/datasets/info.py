"""What the service says of a dataset."""

from datetime import datetime
from typing import Any

from pydantic import BaseModel, Field

from doubleloop.data.profile import ColumnProfile, Preview
from doubleloop.data.table import Column, ColumnType
from doubleloop.services.context import moment
from doubleloop.spec.base import Notice, TaskName
from doubleloop.store.models import Dataset


class ColumnInfo(BaseModel):
    """A column's name, type and count of missing values, and whether it can be a feature."""

    name: str
    type: ColumnType
    missing: int
    feature: bool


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
    row_weight: str | None = None
    sample_id: str | None = None
    exclude: list[str]
    task: TaskName | None
    positive: str | None
    classes: dict[str, int] | None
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
    created_at: datetime


def dataset_info(dataset: Dataset) -> DatasetInfo:
    """The API's description of a stored dataset."""
    return DatasetInfo(
        id=dataset.id,
        owner=dataset.owner,
        name=dataset.name or "",
        created_at=moment(dataset.created_at),
        columns=[ColumnInfo.model_validate(vars(Column(*row))) for row in dataset.columns],
        **dataset.description,
    )
