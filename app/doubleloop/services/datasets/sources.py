"""Which uploaded rows a dataset holds, so that the same rows are known again under any name.

A source is a file, by the hash of its bytes, or a typed table, by its content hash. A dataset holds all the rows of its
own table and of any file that it was read from, and some of those of each source of the datasets that it was made from.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from sqlalchemy import select
from sqlalchemy.orm import Session

from doubleloop.arrays import Bools, Ints, pack, unpack
from doubleloop.store.models import Dataset, DatasetSource


@dataclass(frozen=True)
class Holding:
    """The rows of one source that a dataset holds."""

    source: str
    source_rows: int
    # For each of the dataset's rows, its number in the source. None stands for all, in order.
    numbers: Ints | None = None

    def take(self, rows: Ints) -> "Holding":
        """The holding of a dataset that has only these of its rows."""
        return replace(self, numbers=rows if self.numbers is None else self.numbers[rows])

    def overlaps(self, other: "Holding") -> bool:
        """Whether both may have a row in common."""
        if self.source != other.source:
            return False
        # Two readings of a file that leave out different rows number them differently, so nothing is ruled out.
        if self.numbers is None or other.numbers is None or self.source_rows != other.source_rows:
            return True
        is_held: Bools = np.zeros(self.source_rows, bool)
        is_held[self.numbers] = True
        return bool(is_held[other.numbers].any())


def stored_form(dataset: Dataset, holdings: Iterable[Holding]) -> list[DatasetSource]:
    """The rows that record these holdings of a new dataset, and that of its own table."""
    return [
        DatasetSource(
            project=dataset.project,
            dataset_id=dataset.id,
            source=holding.source,
            source_rows=holding.source_rows,
            numbers=None if holding.numbers is None else pack(holding.numbers.astype("<i4")),
        )
        for holding in (*holdings, Holding(dataset.content_hash, dataset.rows))
    ]


def _holding(stored: DatasetSource) -> Holding:
    return Holding(stored.source, stored.source_rows, None if stored.numbers is None else unpack(stored.numbers))


def holdings_of(session: Session, dataset_id: str) -> list[Holding]:
    """What the dataset holds, or held before it was deleted."""
    return [_holding(each) for each in session.scalars(select(DatasetSource).filter_by(dataset_id=dataset_id))]


def overlapping(session: Session, project: str, holdings: Sequence[Holding]) -> set[str]:
    """The ids of the project's datasets that share a row with these holdings, deleted ones with tries included."""
    of_same_sources = select(DatasetSource).filter_by(project=project)
    of_same_sources = of_same_sources.where(DatasetSource.source.in_({holding.source for holding in holdings}))
    ids = set()
    for stored in session.scalars(of_same_sources):
        if stored.dataset_id not in ids and any(map(_holding(stored).overlaps, holdings)):
            ids.add(stored.dataset_id)
    return ids


def sharing_rows_with(session: Session, project: str, dataset_id: str) -> set[str]:
    """The ids of the project's datasets that share a row with this one, which is among them."""
    return overlapping(session, project, holdings_of(session, dataset_id))
