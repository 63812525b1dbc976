"""Poll, list, cancel, resume and delete experiments."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from sqlalchemy import bindparam, delete, literal, or_, select
from sqlalchemy.orm import Session, undefer

from doubleloop.services.access.keys import Caller
from doubleloop.services.context import Service
from doubleloop.services.experiments import review, webhooks
from doubleloop.services.experiments.lookup import find as find
from doubleloop.services.experiments.status import ExperimentInfo, Status, describe
from doubleloop.services.experiments.submission import marker_hashes
from doubleloop.services.experiments.webhooks import DeliveryInfo
from doubleloop.services.queue import control
from doubleloop.spec.base import is_printable
from doubleloop.store.models import ACTIVE, Dataset, Experiment, Job, Marker, Plan

_STATUS = select(Job.status).where(Job.id == bindparam("id"))


def _to_change(session: Session, id: str, caller: Caller) -> Experiment:
    experiment = find(session, id, lock=True)
    caller.require_owner(experiment.owner, "experiment")
    return experiment


def get(service: Service, id: str) -> ExperimentInfo:
    """The experiment's description, after reviewing its results if that is due."""
    with service.database.read() as session:
        experiment = find(session, id)
        if not review.is_due(experiment):
            return describe(session, [experiment])[0]
    return _reviewed(service, [experiment])[0]


def _reviewed(service: Service, experiments: Sequence[Experiment]) -> list[ExperimentInfo]:
    """Their session must be closed, as a review may outlast what a transaction is allowed."""
    for experiment in filter(review.is_due, experiments):
        experiment.warnings = review.reviewed_warnings(service, experiment)
    with service.database.read() as session:
        return describe(session, experiments)


def is_unfinished(service: Service, id: str) -> bool:
    """Whether the experiment exists and is queued or running."""
    with service.database.read() as session:
        return is_printable(id) and session.scalar(_STATUS, {"id": id}) in ACTIVE


def deliveries(service: Service, id: str) -> list[DeliveryInfo]:
    """The experiment's webhook deliveries, oldest first."""
    with service.database.read() as session:
        return list(webhooks.deliveries(session, find(session, id)))


@dataclass(frozen=True)
class Wanted:
    """The filters of a listing of experiments."""

    status: Status | None = None
    name: str | None = None
    tags: Sequence[str] = ()
    metadata: Sequence[str] = ()
    # Any part of the name or the id of the experiment or of a dataset of it; or a whole tag.
    search: str | None = None
    # The id or the name of a dataset that it uses.
    dataset: str | None = None


def listing(service: Service, before: int | None, limit: int, wanted: Wanted) -> Iterator[tuple[int, ExperimentInfo]]:
    """Newest first."""
    query = select(Experiment).options(undefer("*")).order_by(Experiment.serial.desc()).limit(limit)
    if before is not None:
        query = query.where(Experiment.serial < before)
    query = query.filter_by(**{name: value for name in ("status", "name") if (value := getattr(wanted, name))})
    for each in marker_hashes(wanted.tags, wanted.metadata):
        query = query.where(Experiment.serial.in_(select(Marker.job).where(Marker.hash == each)))
    using = select(Plan.job).join(Dataset)
    if wanted.dataset:
        query = query.where(Experiment.serial.in_(using.where(literal(wanted.dataset).in_([Dataset.id, Dataset.name]))))
    if text := wanted.search:
        named = [each.icontains(text, autoescape=True) for each in (Experiment.name, Experiment.id)]
        of_data = using.where(Dataset.name.icontains(text, autoescape=True))
        tagged = select(Marker.job).where(Marker.hash.in_(marker_hashes([text], [])))
        query = query.where(or_(*named, Experiment.serial.in_(of_data), Experiment.serial.in_(tagged)))
    with service.database.read() as session:
        found = session.scalars(query).all()
        infos = None if any(map(review.is_due, found)) else describe(session, found)
    return zip([experiment.serial for experiment in found], infos or _reviewed(service, found), strict=True)


def cancel(service: Service, id: str, caller: Caller) -> ExperimentInfo:
    """Cancels an unfinished experiment, and returns it. Raises Conflict if it has ended otherwise."""
    with service.database.write() as session:
        control.cancel(session, _to_change(session, id, caller))
    return get(service, id)


def resume(service: Service, id: str, caller: Caller) -> ExperimentInfo:
    """Queues a cancelled experiment again, and returns it. Raises Conflict if it has ended otherwise."""
    with service.database.write() as session:
        control.resume(service, session, _to_change(session, id, caller))
    service.work_may_be_ready.set()
    return get(service, id)


def remove(service: Service, id: str, caller: Caller) -> None:
    """Deletes the experiment, if the caller may change it."""
    with service.database.deleting() as session:
        session.execute(delete(Experiment).where(Experiment.serial == _to_change(session, id, caller).serial))
