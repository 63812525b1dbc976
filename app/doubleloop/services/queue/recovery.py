"""Keep track of which workers live, and recover the work of those that do not."""

import logging

from sqlalchemy import ColumnElement, delete, func, select, true, update
from sqlalchemy.orm import Session

from doubleloop.services.context import Service
from doubleloop.services.experiments.submission import open_tracks
from doubleloop.services.queue.assignment import MAX_LOSSES
from doubleloop.services.queue.ledger import WAITING, Identity, end, live_workers, lock_experiment
from doubleloop.spec.base import Notice
from doubleloop.store.database import Now
from doubleloop.store.models import ACTIVE, Experiment, InnerCell, OuterCell, Track, Unit, Worker

log = logging.getLogger(__name__)


def report_alive(service: Service, worker: Identity, slots: int) -> None:
    until = Now() + service.settings.lease_seconds
    with service.database.write() as session:
        beat = update(Worker).where(Worker.id == worker.id).values(alive_until=until, slots=slots)
        if session.scalar(beat.returning(Worker.id)) is None:
            session.add(
                Worker(id=worker.id, slots=slots, versions=worker.versions, started_at=Now(), alive_until=until)
            )


def report_gone(service: Service, worker: Identity) -> None:
    with service.database.write() as session:
        session.execute(delete(Worker).where(Worker.id == worker.id))


def reap(service: Service, *, everything: bool = False) -> None:
    """Take back the units whose lease ran out; or all, where the caller knows that no other worker lives."""
    expired: ColumnElement[bool] = Unit.token.is_not(None) if everything else Unit.lease_until < Now()
    dead = true() if everything else Worker.alive_until < Now()
    with service.database.read() as session:
        serials = session.scalars(select(Unit.experiment).where(Unit.token.is_not(None), expired).distinct()).all()
        any_dead = session.scalar(select(Worker.id).where(dead).limit(1))
    for serial in serials:
        with service.database.write() as session:
            if experiment := lock_experiment(session, serial):
                lost = update(Unit).where(Unit.experiment == serial, expired)
                session.execute(lost.values({**WAITING, "losses": Unit.losses + 1}))
                log.warning("Took back work from a worker that vanished.", extra={"experiment": experiment.id})
                _give_up_if_hopeless(session, experiment)
    if any_dead:
        with service.database.write() as session:
            session.execute(delete(Worker).where(dead))


def _give_up_if_hopeless(session: Session, experiment: Experiment) -> None:
    """Past MAX_LOSSES a claim fails its cells without fitting. If even that is lost, the unit cannot be prepared."""
    own = Unit.experiment == experiment.serial
    if (session.scalar(select(func.max(Unit.losses)).where(own)) or 0) > MAX_LOSSES + 2:
        error = "Workers keep failing before they can fit a unit. Check their memory and logs, and submit again."
        end(session, experiment, "failed", error)


def stranded(service: Service) -> set[int]:
    """Experiments begun with library versions that no live worker has, but that some worker could run afresh."""
    with service.database.read() as session:
        workers = live_workers(session)
        begun = select(Experiment.serial, Experiment.versions, Experiment.plugins).where(Experiment.status.in_(ACTIVE))
        return {
            serial
            for serial, versions, plugins in session.execute(begun)
            if not any(worker.can_run(versions, plugins) for worker in workers)
            and any(worker.can_run(None, plugins) for worker in workers)
        }


def start_over(service: Service, serial: int) -> None:
    """One experiment never mixes library versions, so after an upgrade an unfinished one begins again."""
    with service.database.write() as session:
        experiment = lock_experiment(session, serial)
        if experiment is None or experiment.status not in ACTIVE or serial not in stranded(service):
            return
        tracks = select(Track.entry, Track.method, Track.inner_total, Track.outer_total).filter_by(experiment=serial)
        sizes = [(entry, method, inner, outer) for entry, method, inner, outer in session.execute(tracks)]
        for table in (InnerCell, OuterCell, Unit, Track):
            session.execute(delete(table).filter_by(experiment=serial))
        open_tracks(session, serial, sizes)
        message = f"The workers' versions changed, so the {experiment.done} cells begun with the old ones are redone."
        experiment.warnings = [*experiment.warnings, Notice(code="started_over", message=message).model_dump()]
        experiment.done_before_restart = max(experiment.done, experiment.done_before_restart)
        experiment.done = experiment.failed = experiment.reused = 0
        experiment.versions = None
