"""Poll, list, cancel, resume and delete experiments."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from sqlalchemy import bindparam, delete, func, select
from sqlalchemy.orm import Session, undefer

from doubleloop.errors import Conflict
from doubleloop.services.access.keys import Caller
from doubleloop.services.context import Service
from doubleloop.services.experiments import review, webhooks
from doubleloop.services.experiments.lookup import find as find
from doubleloop.services.experiments.status import ExperimentInfo, Status, describe
from doubleloop.services.experiments.submission import check_room, marker_hashes
from doubleloop.services.experiments.webhooks import DeliveryInfo
from doubleloop.services.queue import ledger
from doubleloop.services.queue.ledger import LIVE_SLOTS
from doubleloop.spec.base import is_printable
from doubleloop.store.models import ACTIVE, Experiment, Marker, Track

_STATUS = select(Experiment.status).where(Experiment.id == bindparam("id"))
_TRACKS = select(Track).where(Track.experiment.in_(bindparam("serials"))).order_by(Track.entry, Track.method)
_SLOTS_AND_SHARERS = select(LIVE_SLOTS, select(func.count()).where(Experiment.status.in_(ACTIVE)).scalar_subquery())


def _to_change(session: Session, id: str, caller: Caller) -> Experiment:
    experiment = find(session, id, lock=True)
    caller.require_owner(experiment.owner, "experiment")
    return experiment


def get(service: Service, id: str) -> ExperimentInfo:
    with service.database.read() as session:
        experiment = find(session, id)
        if not review.is_due(experiment):
            return described(session, [experiment])[0]
    return _reviewed(service, [experiment])[0]


def _reviewed(service: Service, experiments: Sequence[Experiment]) -> list[ExperimentInfo]:
    """Their session must be closed, as a review may outlast what a transaction is allowed."""
    for experiment in filter(review.is_due, experiments):
        experiment.warnings = review.reviewed_warnings(service, experiment)
    with service.database.read() as session:
        return described(session, experiments)


def is_unfinished(service: Service, id: str) -> bool:
    with service.database.read() as session:
        return is_printable(id) and session.scalar(_STATUS, {"id": id}) in ACTIVE


def deliveries(service: Service, id: str) -> list[DeliveryInfo]:
    with service.database.read() as session:
        return list(webhooks.deliveries(session, find(session, id)))


@dataclass(frozen=True)
class Wanted:
    status: Status | None = None
    name: str | None = None
    tags: Sequence[str] = ()
    metadata: Sequence[str] = ()


def listing(service: Service, before: int | None, limit: int, wanted: Wanted) -> Iterator[tuple[int, ExperimentInfo]]:
    """Newest first."""
    query = select(Experiment).options(undefer("*")).order_by(Experiment.serial.desc()).limit(limit)
    if before is not None:
        query = query.where(Experiment.serial < before)
    query = query.filter_by(
        parent=None, **{name: value for name in ("status", "name") if (value := getattr(wanted, name))}
    )
    for each in marker_hashes(wanted.tags, wanted.metadata):
        query = query.where(Experiment.serial.in_(select(Marker.experiment).where(Marker.hash == each)))
    with service.database.read() as session:
        found = session.scalars(query).all()
        infos = None if any(map(review.is_due, found)) else described(session, found)
    return zip([experiment.serial for experiment in found], infos or _reviewed(service, found), strict=True)


def cancel(service: Service, id: str, caller: Caller) -> ExperimentInfo:
    with service.database.write() as session:
        experiment = _to_change(session, id, caller)
        if experiment.status in ACTIVE:
            ledger.end(session, experiment, "cancelled")
        elif experiment.status != "cancelled":
            raise Conflict(
                f"The experiment has {experiment.status}, so nothing is left to cancel. To remove it, delete it."
            )
    return get(service, id)


def resume(service: Service, id: str, caller: Caller) -> ExperimentInfo:
    with service.database.write() as session:
        experiment = _to_change(session, id, caller)
        if experiment.status == "cancelled":
            check_room(service, session)
            experiment.status, experiment.finished_at = "queued", None
        elif experiment.status not in ACTIVE:
            raise Conflict(
                f"The experiment has {experiment.status}, so nothing is left to resume. To retry failed cells, submit "
                "its spec again: the others are reused."
            )
    service.work_may_be_ready.set()
    return get(service, id)


def remove(service: Service, id: str, caller: Caller) -> None:
    with service.database.write() as session:
        session.execute(delete(Experiment).where(Experiment.serial == _to_change(session, id, caller).serial))


def described(session: Session, experiments: Sequence[Experiment]) -> list[ExperimentInfo]:
    tracks: dict[int, list[Track]] = {experiment.serial: [] for experiment in experiments}
    for track in session.scalars(_TRACKS, {"serials": list(tracks)}):
        tracks[track.experiment].append(track)
    share, workers = 0.0, list[ledger.Identity]()
    if active := [experiment for experiment in experiments if experiment.status in ACTIVE]:
        slots, sharers = session.execute(_SLOTS_AND_SHARERS).one()
        share = slots / max(sharers, 1)
        workers = ledger.live_workers(session) if any(experiment.plugins for experiment in active) else []

    def slots_for(experiment: Experiment) -> float:
        able = not experiment.plugins or any(worker.can_run(None, experiment.plugins) for worker in workers)
        return share if able else 0

    return [describe(experiment, tracks[experiment.serial], slots_for(experiment)) for experiment in experiments]
