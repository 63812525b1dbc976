"""List the experiments that match some filters."""

from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy import literal, select
from sqlalchemy.orm import undefer

from doubleloop.services.context import Service
from doubleloop.services.experiments import lifecycle
from doubleloop.services.experiments.searching import marker_hashes, searchable
from doubleloop.services.experiments.status import ExperimentInfo, Status
from doubleloop.store.models import Dataset, Experiment, Marker, Plan


@dataclass(frozen=True)
class Wanted:
    """The filters of a listing of experiments."""

    status: Status | None = None
    name: str | None = None
    tags: Sequence[str] = ()
    metadata: Sequence[str] = ()
    # Any part of its name, its id, a tag or the name of one of its datasets.
    search: str | None = None
    # The id or the name of a dataset that it uses.
    dataset: str | None = None


def listing(service: Service, before: int | None, limit: int, wanted: Wanted) -> list[tuple[int, ExperimentInfo]]:
    """The serial number and description of up to `limit` experiments, newest first, from below `before` on."""
    query = select(Experiment).options(undefer("*")).order_by(Experiment.serial.desc()).limit(limit)
    if before is not None:
        query = query.where(Experiment.serial < before)
    if wanted.status:
        query = query.where(Experiment.status == wanted.status)
    if wanted.name:
        query = query.where(Experiment.name == wanted.name)
    for marker in marker_hashes(wanted.tags, wanted.metadata):
        query = query.where(Experiment.serial.in_(select(Marker.job).where(Marker.hash == marker)))
    if wanted.dataset:
        using = select(Plan.job).join(Dataset).where(literal(wanted.dataset).in_([Dataset.id, Dataset.name]))
        query = query.where(Experiment.serial.in_(using))
    if wanted.search:
        query = query.where(Experiment.search_text.contains(searchable(wanted.search.strip()), autoescape=True))
    return list(lifecycle.described(service, lambda session: session.scalars(query).all()).items())
