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

from sqlalchemy import Connection, Row, and_, bindparam, delete, exists, func, insert, or_, select, update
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

# What runs for every unit is built once, and on the bare tables: through a session it would take longer than many fits.
_JOBS, _STAGES, _UNITS = (Base.metadata.tables[model.__tablename__] for model in (Job, StageProgress, Unit))
_STAGE_KEY = ("job", "entry", "method", "stage")

_ITS_STAGE = and_(*(_STAGES.c[name] == _UNITS.c[name] for name in _STAGE_KEY))
_READY = and_(_UNITS.c.token.is_(None), _UNITS.c.start < _STAGES.c.ready)
_WAITING = select(*_JOBS.c["serial", "owner", "seconds", "versions", "plugins"]).where(
    or_(*(_JOBS.c.status == status for status in ACTIVE)),
    exists().where(_UNITS.c.job == _JOBS.c.serial, _ITS_STAGE, _READY),
)
_ANY_WAITING = _WAITING.limit(1)
_THE_JOB = _JOBS.c.serial == bindparam("of_job")
_LOCKED = select(Job).where(_THE_JOB).with_for_update()
_JOB_STATE = ("id", "status", "versions", "plugins", "started_at", "total", "done", "failed", "reused", "seconds")
_LOCKED_STATE = select(*_JOBS.c[_JOB_STATE]).where(_THE_JOB).with_for_update()
# Untried stages first, for an early estimate of the time left. Then later stages, for early scores; but earlier ones
# while the job is young, so that a quick one is not cut into many small units.
_NEXT_UNIT = (
    select(_UNITS, Now().label("now"), LIVE_SLOTS.label("slots"))
    .join(_STAGES, _ITS_STAGE)
    .where(_UNITS.c.job == bindparam("of_job"), _READY)
    .order_by(_UNITS.c.start > 0, _STAGES.c.position * bindparam("sign"), *_UNITS.c["entry", "method", "start"])
    .limit(1)
)
_STAGES_OF_JOB = select(_STAGES).where(_STAGES.c.job == bindparam("of_job")).order_by(*StageProgress.ORDER)
_FIRST_UNFINISHED = select(func.min(_UNITS.c.start)).where(_ITS_STAGE).scalar_subquery()
_STAGES_WITH_FRONTS = select(_STAGES, func.coalesce(_FIRST_UNFINISHED, _STAGES.c.total).label("front")).where(
    _STAGES.c.job == bindparam("of_job"),
    _STAGES.c.entry == bindparam("of_entry"),
    _STAGES.c.method.in_(bindparam("of_methods", expanding=True)),
)
_HAS_TOKEN = _UNITS.c.token == bindparam("of_token")
_HELD = select(_UNITS.c.serial).where(_HAS_TOKEN)
_HAS_OUTER_CELL = select(exists().where(OuterCell.job == bindparam("of_job"), OuterCell.error.is_(None)))
_ADD_UNIT = insert(_UNITS)
_REMOVE_HELD = delete(_UNITS).where(_HAS_TOKEN)
_TAKE_ALL_BACK = update(_UNITS).where(_UNITS.c.job == bindparam("of_job")).values(UNCLAIMED)
_ADD_CELLS = {name: insert(Base.metadata.tables[stage.table]) for name, stage in STAGES.items()}
# These set whichever columns they are given values for.
_CHANGE_JOB = update(_JOBS).where(_THE_JOB)
_CHANGE_STAGE = update(_STAGES).where(*(_STAGES.c[name] == bindparam(f"of_{name}") for name in _STAGE_KEY))
_CHANGE_UNIT = update(_UNITS).where(_UNITS.c.serial == bindparam("of_unit"))
_CHANGE_HELD = update(_UNITS).where(_HAS_TOKEN)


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

    @property
    def track(self) -> tuple[int, int, int]:
        """The job, the entry and the method."""
        return self.job.serial, self.entry, self.method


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
    return bool(service.database.rows(_ANY_WAITING))


def claim(service: Service, worker: Identity, share: FairShare) -> Claim | None:
    """A unit of the job that deserves it most; or None if this worker can run none."""
    jobs = service.database.rows(_WAITING)
    waiting = [Waiting(job.serial, job.owner, job.seconds) for job in jobs if worker.can_run(job.versions, job.plugins)]
    while waiting:
        chosen = share.choose(waiting)
        waiting.remove(chosen)
        with service.database.transaction() as connection:
            if claimed := _claim_from(service, connection, chosen, worker):
                return claimed
    return None


def lock_job(session: Session, serial: int) -> Job | None:
    """The job's row, locked until the transaction ends."""
    return session.scalar(_LOCKED, {"of_job": serial})


def _claim_from(service: Service, connection: Connection, waiting: Waiting, worker: Identity) -> Claim | None:
    of_job = {"of_job": waiting.serial}
    job = connection.execute(_LOCKED_STATE, of_job).first()
    if job is None or job.status not in ACTIVE or not worker.can_run(job.versions, job.plugins):
        return None
    sign = 1 if job.seconds < LONGEST_SECONDS else -1
    if (unit := connection.execute(_NEXT_UNIT, of_job | {"sign": sign}).first()) is None:
        return None
    stage = definition.load(service, waiting.serial).stage(unit.entry, unit.method, unit.stage)
    stop = unit_stop(unit, stage, connection.execute(_STAGES_OF_JOB, of_job).all(), unit.slots)
    if stop < unit.stop:
        place = {name: getattr(unit, name) for name in _STAGE_KEY}
        connection.execute(_ADD_UNIT, place | {"start": stop, "stop": unit.stop})
    token = secrets.token_hex(12)
    lease = {"token": token, "worker": worker.id, "lease_until": unit.now + service.settings.lease_seconds}
    connection.execute(_CHANGE_UNIT, {"of_unit": unit.serial, "stop": stop, **lease})
    # Versions that are set are this worker's, or it could not have run the job.
    if job.status != "running" or job.versions is None:
        versions = relevant(worker.versions, job.plugins)
        begun = {"status": "running", "versions": versions, "started_at": job.started_at or unit.now}
        connection.execute(_CHANGE_JOB, of_job | begun)
    return Claim(token, waiting, job.id, unit.entry, unit.method, unit.stage, unit.start, stop, unit.losses)


def still_held(service: Service, claimed: Claim, *, renew: bool) -> bool:
    """Whether the claim stands. With `renew`, its lease starts again."""
    of_token = {"of_token": claimed.token}
    if not renew:
        return bool(service.database.rows(_HELD, of_token))
    with service.database.transaction() as connection:
        extend = _CHANGE_HELD.values(lease_until=Now() + service.settings.lease_seconds)
        return connection.execute(extend, of_token).rowcount > 0


@contextmanager
def holding(service: Service, claimed: Claim) -> Iterator[Session]:
    """A transaction with the job locked. Raises NotFound if the unit was cancelled or given to another worker."""
    with service.database.write() as session:
        job = lock_job(session, claimed.job.serial)
        if job is None or session.scalar(_HELD, {"of_token": claimed.token}) is None:
            raise NotFound("The unit is no longer held.")
        yield session


def finish(service: Service, claimed: Claim, finished: Finished) -> bool:
    """Commits the cells. False if the unit is no longer held, in which case nothing is written."""
    serial = claimed.job.serial
    with service.database.transaction() as connection:
        job = connection.execute(_LOCKED_STATE, {"of_job": serial}).first()
        if job is None or not _release(connection, claimed, len(finished.rows)):
            return False
        if finished.rows:
            connection.execute(_ADD_CELLS[claimed.stage], finished.rows)
        _update_stages(connection, definition.load(service, serial), claimed, finished)
        counts = _counts(job, finished)
        of_work = {"reused": job.reused + finished.reused, "seconds": job.seconds + finished.elapsed}
        connection.execute(_CHANGE_JOB, {"of_job": serial, **counts, **of_work})
        has_ended = counts["done"] == job.total
        if has_ended:
            with Session(connection) as session:
                _conclude(session, session.get_one(Job, serial))
                session.flush()
    if has_ended:
        service.endings.announce(claimed.job_id)
    return True


def _release(connection: Connection, claimed: Claim, cells: int) -> bool:
    """Removes so many cells from the front of the unit, and hands back any others. False if the token is gone."""
    of_token = {"of_token": claimed.token}
    if claimed.start + cells == claimed.stop:
        return connection.execute(_REMOVE_HELD, of_token).rowcount > 0
    return connection.execute(_CHANGE_HELD, {**of_token, **UNCLAIMED, "start": claimed.start + cells}).rowcount > 0


def _update_stages(connection: Connection, defined: Definition, claimed: Claim, finished: Finished) -> None:
    """Counts the unit's cells, and works out what is ready in its track and in those that follow it.

    They are all of one job, so its lock covers them.
    """
    tracks = defined.entries[claimed.entry].tracks
    changed = {claimed.method, *(method for method, track in enumerate(tracks) if claimed.method in track.members)}
    consulted = changed.union(*(tracks[method].members for method in changed))
    of_entry = {"of_job": claimed.job.serial, "of_entry": claimed.entry}
    stages = connection.execute(_STAGES_WITH_FRONTS, {**of_entry, "of_methods": sorted(consulted)}).all()
    fronts: dict[int, dict[str, int]] = defaultdict(dict)
    for progress in stages:
        fronts[progress.method][progress.stage] = progress.front
    for progress in stages:
        if progress.method not in changed:
            continue
        stage = defined.stage(progress.entry, progress.method, progress.stage)
        ready = min(stage.ready(fronts[method]) for method in stage.followed_methods() or [progress.method])
        values = {"of_method": progress.method, "of_stage": progress.stage, "ready": ready, **of_entry}
        if (progress.method, progress.stage) == (claimed.method, claimed.stage):
            connection.execute(_CHANGE_STAGE, values | _stage_counts(progress, finished))
        elif ready != progress.ready:
            connection.execute(_CHANGE_STAGE, values)


def _counts(before: Row[Any], finished: Finished) -> dict[str, Any]:
    """A job's or a stage's counts of cells, with the finished ones added."""
    return {"done": before.done + len(finished.rows), "failed": before.failed + len(finished.errors)}


def _stage_counts(before: Row[Any], finished: Finished) -> dict[str, Any]:
    counts = _counts(before, finished)
    counts["timed"] = before.timed + finished.timed
    counts["seconds"] = before.seconds + finished.seconds
    counts["first_error"] = before.first_error or next(iter(finished.errors), None)
    if finished.notes:
        counts["notes"] = dict((Counter(before.notes) + finished.notes).most_common(_MOST_NOTES))
    return counts


def _conclude(session: Session, job: Job) -> None:
    stages = session.execute(_STAGES_OF_JOB, {"of_job": job.serial}).all()
    has_fitted = any(
        progress.failed < progress.total for progress in stages if progress.position == stages[-1].position
    )
    # The predictions of an external method have no stage.
    if has_fitted or session.scalar(_HAS_OUTER_CELL, {"of_job": job.serial}):
        end(session, job, "succeeded")
    else:
        first_error = next(progress.first_error for progress in stages if progress.failed)
        end(session, job, "failed", f"No method has any result. {first_error}")


def end(session: Session, job: Job, status: str, error: str | None = None) -> None:
    """Ends a job whose lock the caller holds. A worker that finds its token gone stops its fit."""
    job.status = status
    job.error = error
    job.finished_at = Now()
    session.execute(_TAKE_ALL_BACK, {"of_job": job.serial})
    webhooks.enqueue(session, job)
    log.info("The %s ended as %s.", job.kind, status, extra={"experiment": job.id})
