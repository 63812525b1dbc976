"""Find a final model's job, its fit, and the dataset that it was fitted on."""

from sqlalchemy.orm import Session, undefer

from doubleloop.errors import Conflict
from doubleloop.services import jobs
from doubleloop.services.context import Service
from doubleloop.services.experiments import definition
from doubleloop.services.experiments.definition import Entry
from doubleloop.services.models.fitted import with_needed_columns
from doubleloop.store.models import FinalFit, FinalModel


def find(session: Session, id: str, *, with_file: bool = False) -> tuple[FinalModel, FinalFit | None]:
    """The model's job, and its fit once there is one. Raises NotFound."""
    job = jobs.find(session, FinalModel, id)
    options = [undefer(FinalFit.file)] if with_file else []
    return job, session.get(FinalFit, (job.serial, job.entry, job.method), options=options)


def check_fitted(job: FinalModel, cell: FinalFit | None) -> None:
    """Raises Conflict unless the model is fitted."""
    if cell is None or cell.error:
        raise Conflict(f"The model is not fitted: its status is {job.status}. GET /v1/models/{job.id} says more.")


def entry_of(service: Service, job: FinalModel, cell: FinalFit | None) -> Entry:
    """The dataset that the model was fitted on, with only the columns that it needs."""
    return with_needed_columns(definition.load(service, job.serial).entries[job.entry].seen_by(job.method), cell)


def skops_file(service: Service, id: str) -> bytes:
    """The fitted model as a skops file. Raises Conflict if it is not fitted."""
    with service.database.read() as session:
        job, cell = find(session, id, with_file=True)
    check_fitted(job, cell)
    assert cell is not None and cell.file is not None
    return cell.file
