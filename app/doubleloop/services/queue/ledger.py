"""Claim, renew and finish units. Embedded and Celery workers share this code.

A unit's cells are committed in the transaction that removes it, and only under the token of its latest claim. So a
repeated message, a lost message and a worker that wakes up late are all harmless.
"""

import logging
import secrets
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from sqlalchemy import and_, bindparam, exists, func, insert, select, update
from sqlalchemy.orm import Session

from doubleloop.errors import NotFound
from doubleloop.services.context import Service
from doubleloop.services.experiments import definition, webhooks
from doubleloop.services.experiments.definition import Definition
from doubleloop.services.queue.fair_share import FairShare, Waiting
from doubleloop.services.queue.sizing import LONGEST_SECONDS, unit_stop
from doubleloop.services.queue.workers import LIVE_SLOTS, Identity
from doubleloop.stages import STAGES
from doubleloop.stages.versions import relevant
from doubleloop.store.database import Now
from doubleloop.store.models import ACTIVE, Base, Job, OuterCell, StageProgress, Unit

log = logging.getLogger(__name__)

UNCLAIMED = {"token": None, "worker": None, "lease_until": None}
_MOST_NOTES = 20

_ITS_STAGE = and_(
    *(getattr(StageProgress, name) == getattr(Unit, name) for name in ("job", "entry", "method", "stage"))
)
_READY = and_(Unit.token.is_(None), Unit.start < StageProgress.ready)
_WAITING = select(Job.serial, Job.owner, Job.seconds, Job.versions, Job.plugins).where(
    Job.status.in_(ACTIVE), exists().where(Unit.job == Job.serial, _ITS_STAGE, _READY)
)
_LOCKED = select(Job).where(Job.serial == bindparam("serial")).with_for_update()
# Untried stages first, for an early estimate of the time left. Then later stages, for early scores; but earlier ones
# while the job is young, so that a quick one is not cut into many small units.
_NEXT_UNIT = (
    select(Unit, Now(), LIVE_SLOTS)
    .join(StageProgress, _ITS_STAGE)
    .where(Unit.job == bindparam("serial"), _READY)
    .order_by(Unit.start > 0, StageProgress.position * bindparam("sign"), Unit.entry, Unit.method, Unit.start)
    .limit(1)
)
_STAGES = select(StageProgress).where(StageProgress.job == bindparam("serial")).order_by(*StageProgress.ORDER)
_METHODS: Any = bindparam("methods", expanding=True)
_OF_TRACKS = _STAGES.where(StageProgress.entry == bindparam("entry"), StageProgress.method.in_(_METHODS))
_HELD = select(Unit).where(Unit.token == bindparam("token"))
_FIRST_UNFINISHED = (
    select(Unit.method, Unit.stage, func.min(Unit.start))
    .where(Unit.job == bindparam("serial"), Unit.entry == bindparam("entry"), Unit.method.in_(_METHODS))
    .group_by(Unit.method, Unit.stage)
)


@dataclass(frozen=True)
class Claim:
    """A worker's hold on a unit: the cells from `start` to `stop` of one stage of one track."""

    token: str
    job: Waiting
    job_id: str
    entry: int
    method: int
    stage: str
    start: int
    stop: int
    losses: int


@dataclass
class Finished:
    """The cells at the front of a unit, in order. The rest of the unit is handed back."""

    rows: list[dict[str, Any]] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)
    # By a warning's code, a colon and its message.
    notes: Counter[str] = field(default_factory=Counter)
    reused: int = 0
    # How many cells were fitted, and how long the fits took.
    timed: int = 0
    seconds: float = 0.0
    # How long the slot was taken.
    elapsed: float = 0.0


def has_ready_work(service: Service) -> bool:
    """Whether any job has a unit that could be claimed."""
    with service.database.read() as session:
        return session.execute(_WAITING.limit(1)).first() is not None


def claim(service: Service, worker: Identity, share: FairShare) -> Claim | None:
    """A unit of the job that deserves it most; or None if this worker can run none."""
    with service.database.read() as session:
        jobs = session.execute(_WAITING).all()
    waiting = [Waiting(job.serial, job.owner, job.seconds) for job in jobs if worker.can_run(job.versions, job.plugins)]
    while waiting:
        chosen = share.choose(waiting)
        waiting.remove(chosen)
        with service.database.write() as session:
            if claimed := _claim_from(service, session, chosen, worker):
                return claimed
    return None


def lock_job(session: Session, serial: int) -> Job | None:
    """The job's row, locked until the transaction ends."""
    return session.scalar(_LOCKED, {"serial": serial})


def _claim_from(service: Service, session: Session, waiting: Waiting, worker: Identity) -> Claim | None:
    job = lock_job(session, waiting.serial)
    if job is None or job.status not in ACTIVE or not worker.can_run(job.versions, job.plugins):
        return None
    sign = 1 if job.seconds < LONGEST_SECONDS else -1
    if (next_unit := session.execute(_NEXT_UNIT, {"serial": job.serial, "sign": sign}).first()) is None:
        return None
    unit, now, slots = next_unit
    stage = definition.load(service, job.serial).stage(unit.entry, unit.method, unit.stage)
    stop = unit_stop(unit, stage, session.scalars(_STAGES, {"serial": job.serial}).all(), slots)
    if stop < unit.stop:
        session.add(
            Unit(job=job.serial, entry=unit.entry, method=unit.method, stage=unit.stage, start=stop, stop=unit.stop)
        )
    unit.stop = stop
    unit.token = secrets.token_hex(12)
    unit.worker = worker.id
    unit.lease_until = now + service.settings.lease_seconds
    job.status = "running"
    job.versions = relevant(worker.versions, job.plugins)
    job.started_at = job.started_at or now
    return Claim(unit.token, waiting, job.id, unit.entry, unit.method, unit.stage, unit.start, stop, unit.losses)


def still_held(service: Service, claimed: Claim, *, renew: bool) -> bool:
    """Whether the claim stands. With `renew`, its lease starts again."""
    has_this_token = Unit.token == claimed.token
    if not renew:
        with service.database.read() as session:
            return session.scalar(select(Unit.serial).where(has_this_token)) is not None
    with service.database.write() as session:
        extend = update(Unit).where(has_this_token).values(lease_until=Now() + service.settings.lease_seconds)
        return session.scalar(extend.returning(Unit.serial)) is not None


@contextmanager
def holding(service: Service, claimed: Claim) -> Iterator[tuple[Session, Job, Unit]]:
    """A transaction with the job locked. Raises NotFound if the unit was cancelled or given to another worker."""
    with service.database.write() as session:
        job = lock_job(session, claimed.job.serial)
        unit = session.scalar(_HELD, {"token": claimed.token})
        if unit is None or job is None:
            raise NotFound("The unit is no longer held.")
        yield session, job, unit


def finish(service: Service, claimed: Claim, finished: Finished) -> bool:
    """Commits the cells. False if the unit is no longer held, in which case nothing is written."""
    try:
        with holding(service, claimed) as (session, job, unit):
            if finished.rows:
                # On the connection, because the session's bulk insert parts rows by which of their values are null.
                session.connection().execute(insert(Base.metadata.tables[STAGES[unit.stage].table]), finished.rows)
            if unit.start + len(finished.rows) == unit.stop:
                session.delete(unit)
            else:
                rest = {**UNCLAIMED, "start": unit.start + len(finished.rows)}
                session.execute(update(Unit).where(Unit.serial == unit.serial).values(rest))
            stages = _update_ready(session, definition.load(service, job.serial), claimed)
            _count(job, next(progress for progress in stages if progress.stage == claimed.stage), finished)
            if job.done == job.total:
                _conclude(session, job)
    except NotFound:
        return False
    return True


def _update_ready(session: Session, defined: Definition, claimed: Claim) -> list[StageProgress]:
    """Works out what is ready in the unit's track, and in those that follow it. Gives the stages of the former.

    They are all of one job, so its lock covers them.
    """
    tracks = defined.entries[claimed.entry].tracks
    changed = {claimed.method, *(method for method, track in enumerate(tracks) if claimed.method in track.members)}
    consulted = changed.union(*(tracks[method].members for method in changed))
    place = {"serial": claimed.job.serial, "entry": claimed.entry, "methods": sorted(consulted)}
    stages = session.scalars(_OF_TRACKS, place).all()
    fronts: dict[int, dict[str, int]] = defaultdict(dict)
    for progress in stages:
        fronts[progress.method][progress.stage] = progress.total
    for method, name, first_unfinished in session.execute(_FIRST_UNFINISHED, place):
        fronts[method][name] = first_unfinished
    for progress in stages:
        if progress.method in changed:
            stage = defined.stage(progress.entry, progress.method, progress.stage)
            followed = stage.followed_methods() or [progress.method]
            progress.ready = min(stage.ready(fronts[method]) for method in followed)
    return [progress for progress in stages if progress.method == claimed.method]


def _count(job: Job, stage: StageProgress, finished: Finished) -> None:
    for counter in (job, stage):
        counter.done += len(finished.rows)
        counter.failed += len(finished.errors)
    job.reused += finished.reused
    job.seconds += finished.elapsed
    stage.timed += finished.timed
    stage.seconds += finished.seconds
    stage.first_error = stage.first_error or next(iter(finished.errors), None)
    if finished.notes:
        stage.notes = dict((Counter(stage.notes) + finished.notes).most_common(_MOST_NOTES))


def _conclude(session: Session, job: Job) -> None:
    stages = session.scalars(_STAGES, {"serial": job.serial}).all()
    has_fitted = any(
        progress.failed < progress.total for progress in stages if progress.position == stages[-1].position
    )
    # The predictions of an external method have no stage.
    has_received = session.scalar(select(exists().where(OuterCell.job == job.serial, OuterCell.error.is_(None))))
    if has_fitted or has_received:
        end(session, job, "succeeded")
    else:
        first_error = next(progress.first_error for progress in stages if progress.failed)
        end(session, job, "failed", f"No method has any result. {first_error}")


def end(session: Session, job: Job, status: str, error: str | None = None) -> None:
    """Ends a job whose lock the caller holds. A worker that finds its token gone stops its fit."""
    job.status = status
    job.error = error
    job.finished_at = Now()
    session.execute(update(Unit).where(Unit.job == job.serial).values(UNCLAIMED))
    webhooks.enqueue(session, job)
    log.info("The %s ended as %s.", job.kind, status, extra={"experiment": job.id})
