"""Recover the work of workers that vanished, or whose versions are gone."""

import logging

from sqlalchemy import ColumnElement, delete, func, select, true, update
from sqlalchemy.orm import Session

from doubleloop.services.context import Service
from doubleloop.services.experiments import definition
from doubleloop.services.queue.accepting import open_stages
from doubleloop.services.queue.assignment import MAX_LOSSES
from doubleloop.services.queue.ledger import UNCLAIMED, end, lock_job
from doubleloop.services.queue.workers import live_workers
from doubleloop.spec.base import Notice
from doubleloop.stages import STAGES
from doubleloop.store.database import Now
from doubleloop.store.models import ACTIVE, Base, Job, ProposedRound, StageProgress, Unit, Worker

log = logging.getLogger(__name__)


def reap(service: Service, *, everything: bool = False) -> None:
    """Take back the units whose lease ran out; or all, where the caller knows that no other worker lives."""
    expired: ColumnElement[bool] = Unit.token.is_not(None) if everything else Unit.lease_until < Now()
    dead = true() if everything else Worker.alive_until < Now()
    with service.database.read() as session:
        serials = session.scalars(select(Unit.job).where(Unit.token.is_not(None), expired).distinct()).all()
        any_dead = session.scalar(select(Worker.id).where(dead).limit(1))
    for serial in serials:
        with service.database.write() as session:
            if job := lock_job(session, serial):
                lost = update(Unit).where(Unit.job == serial, expired)
                session.execute(lost.values({**UNCLAIMED, "losses": Unit.losses + 1}))
                log.warning("Took back work from a worker that vanished.", extra={"experiment": job.id})
                _give_up_if_hopeless(session, job)
    if any_dead:
        with service.database.write() as session:
            session.execute(delete(Worker).where(dead))


def _give_up_if_hopeless(session: Session, job: Job) -> None:
    """Fails the job if a unit is still lost past MAX_LOSSES, when nothing is fitted: it cannot be prepared."""
    if (session.scalar(select(func.max(Unit.losses)).where(Unit.job == job.serial)) or 0) > MAX_LOSSES + 2:
        error = "Workers keep failing before they can fit a unit. Check their memory and logs, and submit again."
        end(session, job, "failed", error)


def stranded(service: Service) -> set[int]:
    """Jobs begun with library versions that no live worker has, but that some worker could run afresh."""
    with service.database.read() as session:
        workers = live_workers(session)
        begun = select(Job.serial, Job.versions, Job.plugins).where(Job.status.in_(ACTIVE))
        return {
            serial
            for serial, versions, plugins in session.execute(begun)
            if not any(worker.can_run(versions, plugins) for worker in workers)
            and any(worker.can_run(None, plugins) for worker in workers)
        }


def start_over(service: Service, serial: int) -> None:
    """Restarts an unfinished job after an upgrade, because one job never mixes library versions."""
    with service.database.write() as session:
        job = lock_job(session, serial)
        if job is None or job.status not in ACTIVE or serial not in stranded(service):
            return
        defined = definition.load(service, serial)
        places = select(StageProgress.entry, StageProgress.method, StageProgress.position, StageProgress.stage)
        stages = [
            (e, m, position, defined.stage(e, m, name))
            for e, m, position, name in session.execute(places.filter_by(job=serial))
        ]
        tables = {STAGES[stage.name].table for *_, stage in stages}
        for name in (*sorted(tables), *(table.__tablename__ for table in (ProposedRound, Unit, StageProgress))):
            # By method, as predictions that were sent here have no stage, and could not be made again.
            cells = Base.metadata.tables[name]
            session.execute(delete(cells).filter_by(job=serial).where(cells.c.method.in_({m for _, m, *_ in stages})))
        open_stages(session, serial, stages)
        message = f"The workers' versions changed, so the {job.done} cells begun with the old ones are redone."
        job.warnings = [*job.warnings, Notice(code="started_over", message=message).model_dump()]
        job.restarts += 1
        job.done_before_restart = max(job.done, job.done_before_restart)
        job.done = job.failed = job.reused = 0
        job.versions = None
