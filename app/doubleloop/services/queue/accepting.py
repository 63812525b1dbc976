"""Put a job on the queue. That is one commit, and never waits for the broker."""

import hashlib
import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from sqlalchemy import func, insert, select
from sqlalchemy.exc import IntegrityError
from sqlalchemy.orm import Session

from doubleloop.errors import Conflict, Invalid, TooMany
from doubleloop.services.context import Service
from doubleloop.services.queue.ledger import end
from doubleloop.stages.base import Stage
from doubleloop.store.database import Now
from doubleloop.store.models import (
    ACTIVE,
    DEFAULT_PROJECT,
    Base,
    EvaluationCell,
    FinalFit,
    Job,
    Plan,
    StageProgress,
    Try,
    Unit,
)
from doubleloop.store.projects import ACROSS_PROJECTS, current_scope


@dataclass(frozen=True)
class NewJob:
    """A job that is ready to be stored."""

    job: Job
    # The stages of each track, in order, by its entry and method.
    tracks: Mapping[tuple[int, int], Sequence[Stage]]
    # Rows that belong to the job, by their table. Each gets its `job` when that has a serial.
    rows: dict[type[Base], list[dict[str, Any]]] = field(default_factory=dict)
    tries: Sequence[Try] = ()


def digest(value: object) -> str:
    """A hash of any JSON value."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def idempotency_hashes(owner: str | None, key: str | None, request: object) -> tuple[str | None, str | None]:
    """A job's `idempotency_hash` and `request_hash`, which it has only if its request had a key."""
    if key is None:
        return None, None
    project = current_scope().working
    # Keys from before projects keep their hashes.
    parts = [owner, key] if project == DEFAULT_PROJECT else [owner, key, project]
    return digest(parts), digest(request)


def accept_once(
    service: Service, make: Callable[[], NewJob], owner: str | None, idempotency_key: str | None, request: object
) -> str:
    """Queues a job and returns its id; or the id of the one that this key and request made before."""
    hashes = idempotency_hashes(owner, idempotency_key, request)
    if earlier := accepted_before(service, *hashes):
        return earlier
    new = make()
    new.job.owner = owner
    new.job.idempotency_hash, new.job.request_hash = hashes
    return accept(service, new)


def accept(service: Service, new: NewJob) -> str:
    """Queues a job and returns its id; or the id of one with its `idempotency_hash`, if that came first."""
    hashes = new.job.idempotency_hash, new.job.request_hash
    try:
        _store(service, new)
    except IntegrityError:
        if earlier := accepted_before(service, *hashes):
            return earlier
        raise Conflict("A dataset or experiment that this needs was just deleted. Make it again.") from None
    service.work_may_be_ready.set()
    return new.job.id


def accepted_before(service: Service, key_hash: str | None, request_hash: str | None) -> str | None:
    """The id of the job that has this key already. Raises Invalid if that was for another request."""
    if key_hash is None:
        return None
    with service.database.read() as session:
        earlier = session.scalar(select(Job).where(Job.idempotency_hash == key_hash))
    if earlier and earlier.request_hash != request_hash:
        raise Invalid.at((), f"This Idempotency-Key was used for {earlier.id}, which has another spec. Use a new key.")
    return earlier.id if earlier else None


def _store(service: Service, new: NewJob) -> None:
    stages = [
        (*track, position, stage)
        for track, of_track in new.tracks.items()
        for position, stage in enumerate(of_track)
        if stage.cells
    ]
    job = new.job
    job.status = "queued"
    job.total = sum(stage.cells for *_, stage in stages)
    job.created_at = Now()
    job.plugins = sorted({name for *_, stage in stages for name in stage.track.distributions()})
    with service.database.write() as session:
        check_room(service, session)
        session.add(job)
        session.flush()
        _add_tries(session, job, new.tries)
        for table, rows in new.rows.items():
            if rows:
                session.execute(insert(table), [row | {"job": job.serial} for row in rows])
        if stages:
            open_stages(session, job.serial, stages)
        else:
            end(session, job, "succeeded")


def store_finished(
    session: Session, job: Job, rows: Sequence[Plan | FinalFit | EvaluationCell], tries: Sequence[Try] = ()
) -> None:
    """Stores a job of one cell that its request has computed, with the rows that belong to it."""
    job.status = "running"
    job.plugins = []
    job.total = job.done = 1
    job.created_at = Now()
    job.started_at = Now()
    session.add(job)
    session.flush()
    for row in rows:
        row.job = job.serial
        session.add(row)
    _add_tries(session, job, tries)
    end(session, job, "succeeded")


def _add_tries(session: Session, job: Job, tries: Sequence[Try]) -> None:
    for record in tries:
        record.job = job.serial
        record.owner = job.owner
        record.created_at = Now()
        session.add(record)


def check_room(service: Service, session: Session) -> None:
    """Refuses one more job, if the most are queued or running already."""
    count = select(func.count()).where(Job.status.in_(ACTIVE))
    active = session.scalar(count.execution_options(**ACROSS_PROJECTS)) or 0
    if active >= service.settings.max_active_experiments:
        raise TooMany(f"{active} experiments are queued or running, which is the limit. Wait, or cancel some.")


def open_stages(session: Session, job: int, stages: Iterable[tuple[int, int, int, Stage]]) -> None:
    """Gives each stage its counts, and one unit of all its cells. Each comes after its entry, method and position."""
    counts = []
    units = []
    for entry, method, position, stage in stages:
        place = {"job": job, "entry": entry, "method": method, "stage": stage.name}
        counts.append(place | {"position": position, "total": stage.cells, "ready": stage.ready({})})
        units.append(place | {"start": 0, "stop": stage.cells})
    session.execute(insert(StageProgress), counts)
    session.execute(insert(Unit), units)
