"""Delete a job, and name all that goes with it, which may be a colleague's."""

from pydantic import BaseModel, Field
from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from doubleloop.errors import quoted
from doubleloop.services import jobs
from doubleloop.services.access import audit
from doubleloop.services.access.keys import Caller
from doubleloop.services.context import Service
from doubleloop.store.models import Analysis, Evaluation, FinalModel, Job

_CALLED = {Analysis.KIND: "the analysis", FinalModel.KIND: "the final model of", Evaluation.KIND: "the evaluation on"}


class Dependent(BaseModel):
    """A job that was made from another, and is deleted with it."""

    id: str
    kind: str = Field(description="`analysis`, `model` or `evaluation`.")
    name: str = Field(description="An analysis's kind, a model's method, or an evaluation's dataset.")
    owner: str | None
    description: str = Field(description="All of that in words.")


def dependents(service: Service, kind: type[Job], id: str) -> list[Dependent]:
    """All that deleting the job would delete too, oldest first. Raises NotFound."""
    with service.database.read() as session:
        return _dependents(session, jobs.find(session, kind, id))


def remove(service: Service, kind: type[Job], id: str, caller: Caller) -> list[Dependent]:
    """Deletes a job with all that was made from it, which it returns. A job that is running stops."""
    with service.database.deleting() as session:
        job = jobs.to_change(session, kind, id, caller)
        gone = _dependents(session, job)
        # The request gets its entry as any change does. These let an admin find out what became of the rest.
        for each in gone:
            deed = audit.Deed(
                project=job.project,
                key=caller.name,
                action=f"delete_{each.kind}",
                subject=each.id,
                name=each.name,
                request=f"With the {job.kind} {job.id}",
            )
            audit.add(session, deed)
        session.execute(delete(Job).where(Job.serial == job.serial))
    return gone


def _dependents(session: Session, job: Job) -> list[Dependent]:
    made = select(Job).where(jobs.descends_from(job.serial)).order_by(Job.serial)
    return [_described(each) for each in session.scalars(made)]


def _described(job: Job) -> Dependent:
    by = f", by {quoted(job.owner)}" if job.owner else ""
    description = f"{_CALLED[job.kind]} {quoted(job.name)}{by} ({job.id})"
    return Dependent(id=job.id, kind=job.kind, name=job.name, owner=job.owner, description=description)
