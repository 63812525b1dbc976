"""A new dataset in the making: some rows of a stored one, perhaps beside the columns of another."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from doubleloop.arrays import Bools, Ints
from doubleloop.data.deriving.copying import taken
from doubleloop.data.deriving.history import DerivedFrom, Step
from doubleloop.data.reading import Reading, write_table
from doubleloop.data.table import Table
from doubleloop.data.values.columns import Typed
from doubleloop.services.context import Service
from doubleloop.services.datasets.sources import Holding, holdings_of
from doubleloop.services.datasets.storing import NewDataset
from doubleloop.spec.base import Notice, Request
from doubleloop.spec.roles import Roles
from doubleloop.store.models import Dataset
from doubleloop.store.tables import open_table


@dataclass(frozen=True)
class Part:
    """What one stored dataset gives to the new one."""

    dataset: Dataset
    table: Table
    holdings: Sequence[Holding]
    # For each of the new rows, its number in this table.
    rows: Ints
    # The columns that get another name and are no features. Those that map to None are left out.
    set_aside: Mapping[str, str | None] = field(default_factory=dict)

    @classmethod
    def whole(cls, service: Service, dataset: Dataset) -> "Part":
        """All of a dataset."""
        with service.database.read() as session:
            holdings = holdings_of(session, dataset.id)
        return cls(dataset, open_table(service.database, dataset), holdings, np.arange(dataset.rows))

    @property
    def roles(self) -> Roles:
        """The roles that its dataset was stored with."""
        return Roles(**self.dataset.roles)

    def reading_notices(self, key: str | None = None) -> list[Notice]:
        """What the reading of its file warned of, except that the `key` of a join is no feature."""
        description = self.dataset.description
        notices = [Notice(**warning) for warning in description["warnings"][: description["warnings_of_reading"]]]
        of_key = {"exclude": [*(self.roles.exclude or ()), key]}
        return [notice for notice in notices if notice.remedy != of_key]

    def columns(self) -> Iterator[Typed]:
        """Its columns, as the new table has them."""
        for column in taken(self.table, self.rows):
            if column.name not in self.set_aside:
                yield column
            elif name := self.set_aside[column.name]:
                yield replace(column, name=name, feature=False)


@dataclass(frozen=True)
class Derivation:
    """The parts of a new dataset, with the steps that chose its rows. The first part is its parent's."""

    parts: Sequence[Part]
    roles: Roles
    read_as: dict[str, Any]
    notices: Sequence[Notice]
    steps: Sequence[Step] = ()

    @classmethod
    def of(cls, service: Service, parent: Dataset) -> "Derivation":
        """The derivation that changes nothing."""
        part = Part.whole(service, parent)
        return cls([part], part.roles, parent.description["read_as"], part.reading_notices())

    @property
    def parent(self) -> Dataset:
        """The dataset that it starts from."""
        return self.parts[0].dataset

    @property
    def rows(self) -> int:
        """The number of rows that it has now."""
        return len(self.parts[0].rows)

    @property
    def holdings(self) -> list[Holding]:
        """The uploaded rows that it holds."""
        return [holding.take(part.rows) for part in self.parts for holding in part.holdings]

    def keeping(self, is_kept: Bools, step: Step, notices: Sequence[Notice] = ()) -> "Derivation":
        """The derivation with only these of its rows, by this step."""
        parts = [replace(part, rows=part.rows[is_kept]) for part in self.parts]
        return replace(self, parts=parts, steps=[*self.steps, step], notices=[*self.notices, *notices])

    def part_with(self, column: str) -> Part:
        """The part that the column comes from; or if there is none, the parent's."""
        return next((part for part in self.parts if column in part.table.by_name), self.parts[0])

    def as_dataset(self, name: str, owner: str | None, request: Request, request_hash: str) -> NewDataset:
        """What it is stored with, in its parent's project."""
        history = self._history(request)
        return NewDataset(name, self.parent.project, owner, request_hash, self.roles, self.holdings, None, history)

    def _history(self, request: Request) -> DerivedFrom:
        stored = self.parent.description.get("derived_from")
        earlier = DerivedFrom.model_validate(stored) if stored else None
        return DerivedFrom(
            dataset=self.parent.id,
            name=self.parent.name or "",
            rows_read=earlier.rows_read if earlier else self.parent.rows,
            steps=[*(earlier.steps if earlier else ()), *self.steps],
            request=request.model_dump(mode="json", exclude_unset=True, exclude={"name"}),
        )

    @contextmanager
    def written(self) -> Iterator[Reading]:
        """Its table on disk, for as long as the block lasts."""
        with TemporaryDirectory(prefix="doubleloop-") as folder:
            path = Path(folder, "table")
            columns, content_hash = write_table((column for part in self.parts for column in part.columns()), path)
            lines = self.parts[0].table.lines.of_rows(self.parts[0].rows)
            yield Reading(
                path, self.rows, columns, content_hash, self.read_as, list(map(_as_inherited, self.notices)), lines
            )


def _as_inherited(notice: Notice) -> Notice:
    """The notice, less a remedy that takes another upload, as that would not change this dataset."""
    only_sets_roles = (notice.remedy or {}).keys() <= Roles.model_fields.keys()
    return notice if only_sets_roles else notice.model_copy(update={"remedy": None})
