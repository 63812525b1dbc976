"""Poll, list, cancel, resume and delete experiments."""

from collections.abc import Iterator, Sequence

from sqlalchemy import bindparam, delete, func, select, update
from sqlalchemy.orm import Session, undefer

from doubleloop.errors import Conflict, NotFound, quoted
from doubleloop.services.context import Service
from doubleloop.services.ledger import LIVE_SLOTS, WAITING
from doubleloop.services.status import ExperimentInfo, Status, describe
from doubleloop.spec.base import is_printable
from doubleloop.store.database import Now
from doubleloop.store.models import ACTIVE, Experiment, Track, Unit

_BY_ID = select(Experiment).where(Experiment.id == bindparam("id"))
_WHOLE_BY_ID = _BY_ID.options(undefer("*"))
_TRACKS = select(Track).where(Track.experiment.in_(bindparam("serials"))).order_by(Track.entry, Track.method)
_SLOTS_AND_SHARERS = select(LIVE_SLOTS, select(func.count()).where(Experiment.status.in_(ACTIVE)).scalar_subquery())


def find(session: Session, id: str, *, lock: bool = False) -> Experiment:
    query = _BY_ID.with_for_update() if lock else _WHOLE_BY_ID
    if is_printable(id) and (experiment := session.scalar(query, {"id": id})):
        return experiment
    raise NotFound(f"There is no experiment {quoted(id)}. GET /v1/experiments lists their ids.")


def get(service: Service, id: str) -> ExperimentInfo:
    with service.database.read() as session:
        return _described(session, [find(session, id)])[0]


def listing(
    service: Service, before: int | None, limit: int, status: Status | None = None
) -> Iterator[tuple[int, ExperimentInfo]]:
    """Newest first."""
    query = select(Experiment).options(undefer("*")).order_by(Experiment.serial.desc()).limit(limit)
    if before is not None:
        query = query.where(Experiment.serial < before)
    if status is not None:
        query = query.where(Experiment.status == status)
    with service.database.read() as session:
        found = session.scalars(query).all()
        return zip([experiment.serial for experiment in found], _described(session, found), strict=True)


def cancel(service: Service, id: str) -> ExperimentInfo:
    with service.database.write() as session:
        experiment = find(session, id, lock=True)
        if experiment.status in ACTIVE:
            experiment.status, experiment.finished_at = "cancelled", Now()
            # A worker that finds its token gone stops its fit.
            session.execute(update(Unit).where(Unit.experiment == experiment.serial).values(WAITING))
        elif experiment.status != "cancelled":
            raise Conflict(f"The experiment has {experiment.status}, so nothing is left to cancel. DELETE removes it.")
    return get(service, id)


def resume(service: Service, id: str) -> ExperimentInfo:
    with service.database.write() as session:
        experiment = find(session, id, lock=True)
        if experiment.status == "cancelled":
            experiment.status, experiment.finished_at = "queued", None
        elif experiment.status not in ACTIVE:
            raise Conflict(
                f"The experiment has {experiment.status}, so nothing is left to resume. To retry failed cells, submit "
                "its spec again: the others are reused."
            )
    service.work_may_be_ready.set()
    return get(service, id)


def remove(service: Service, id: str) -> None:
    with service.database.write() as session:
        session.execute(delete(Experiment).where(Experiment.serial == find(session, id, lock=True).serial))


def _described(session: Session, experiments: Sequence[Experiment]) -> list[ExperimentInfo]:
    tracks: dict[int, list[Track]] = {experiment.serial: [] for experiment in experiments}
    for track in session.scalars(_TRACKS, {"serials": list(tracks)}):
        tracks[track.experiment].append(track)
    share = 0.0
    if any(experiment.status in ACTIVE for experiment in experiments):
        slots, sharers = session.execute(_SLOTS_AND_SHARERS).one()
        share = slots / max(sharers, 1)
    return [describe(experiment, tracks[experiment.serial], share) for experiment in experiments]
