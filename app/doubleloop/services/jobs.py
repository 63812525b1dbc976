"""Find, list, cancel and resume jobs. Experiments, final models, analyses and evaluations all share this."""

from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

from sqlalchemy import ColumnElement, bindparam, select
from sqlalchemy.orm import Session, undefer

from doubleloop.errors import NotFound, quoted
from doubleloop.services.access.keys import Caller
from doubleloop.services.context import Service
from doubleloop.services.queue import control
from doubleloop.spec.base import is_printable
from doubleloop.store.models import ACTIVE, Analysis, Evaluation, Experiment, FinalModel, Job

AJob = TypeVar("AJob", bound=Job)
Info = TypeVar("Info")

_WHERE_TO_LOOK = {
    Experiment: "Look up its id in the list of experiments.",
    FinalModel: "GET /v1/experiments/{id}/models lists an experiment's.",
    Analysis: "GET /v1/experiments/{id}/analyses lists an experiment's.",
    Evaluation: "GET /v1/models/{model}/evaluations lists a model's.",
}
_STATUS = select(Job.status).where(Job.id == bindparam("id"))


def find(session: Session, kind: type[AJob], id: str, *, lock: bool = False) -> AJob:
    """The job of this kind with this id: whole, or else locked for a change. Raises NotFound."""
    query = select(kind).where(kind.id == id)
    # Whole, as a column that is loaded later would fail if the row were deleted meanwhile.
    query = query.with_for_update() if lock else query.options(undefer("*"))
    job = session.scalar(query) if is_printable(id) else None
    if job is None:
        raise NotFound(f"There is no {kind.KIND} {quoted(id)}. {_WHERE_TO_LOOK[kind]}")
    return job


def lineage(session: Session, job: Job) -> list[Job]:
    """The job, its parent and so on, which ends in its experiment. Raises NotFound if one was just deleted."""
    jobs = [job]
    while jobs[-1].parent is not None:
        parent = session.get(Job, jobs[-1].parent, options=[undefer(Job.spec)])
        if parent is None:
            raise NotFound(f"The {job.kind} was just deleted, with what it was made from.")
        jobs.append(parent)
    return jobs


def descends_from(serial: int) -> ColumnElement[bool]:
    """The condition that a job was made from this one, or from one of its final models."""
    children = select(Job.serial).where(Job.parent == serial).correlate(None)
    return Job.serial.in_(children) | Job.parent.in_(children)


def is_unfinished(service: Service, id: str) -> bool:
    """Whether the job exists, and is queued or running."""
    return is_printable(id) and any(job.status in ACTIVE for job in service.database.rows(_STATUS, {"id": id}))


def of_parent(
    service: Service, kind: type[Job], parent_kind: type[Job], parent: str, describe: Callable[[str], Info]
) -> list[Info]:
    """The description of each job of this kind that was made from the parent, oldest first."""
    with service.database.read() as session:
        serial = find(session, parent_kind, parent).serial
        ids = session.scalars(select(kind.id).where(kind.parent == serial).order_by(kind.serial)).all()
    described = []
    for id in ids:
        with suppress(NotFound):  # Deleted meanwhile.
            described.append(describe(id))
    return described


def cancel(service: Service, kind: type[Job], id: str, caller: Caller) -> None:
    """Stops an unfinished job, and keeps its finished cells. Raises Conflict if it has ended otherwise."""
    with service.database.write() as session:
        control.cancel(session, to_change(session, kind, id, caller))


def resume(service: Service, kind: type[Job], id: str, caller: Caller) -> None:
    """Queues a cancelled job again. Raises Conflict if it has ended otherwise."""
    with service.database.write() as session:
        control.resume(service, session, to_change(session, kind, id, caller))
    service.work_may_be_ready.set()


def to_change(session: Session, kind: type[Job], id: str, caller: Caller) -> Job:
    """The locked job. Whoever may delete what it was made from may change it too, as that would delete it anyway."""
    job = find(session, kind, id, lock=True)
    if not caller.may_change(*(each.owner for each in lineage(session, job))):
        caller.require_owner(job.owner, job.kind)
    return job
