"""Cancel and resume a job whose lock the caller holds."""

from sqlalchemy.orm import Session

from doubleloop.errors import Conflict
from doubleloop.services.context import Service
from doubleloop.services.queue import ledger
from doubleloop.services.queue.accepting import check_room
from doubleloop.store.models import ACTIVE, Job


def cancel(session: Session, job: Job) -> None:
    """Cancel a queued or running job. Raises Conflict if it has ended otherwise."""
    if job.status in ACTIVE:
        ledger.end(session, job, "cancelled")
    elif job.status != "cancelled":
        raise Conflict(f"The {job.kind} has {job.status}, so nothing is left to cancel. To remove it, delete it.")


def resume(service: Service, session: Session, job: Job) -> None:
    """Queues a cancelled job again. Raises Conflict if it has ended otherwise."""
    if job.status == "cancelled":
        check_room(service, session)
        job.status = "queued"
        job.finished_at = None
    elif job.status not in ACTIVE:
        raise Conflict(
            f"The {job.kind} has {job.status}, so nothing is left to resume. To retry failed cells, submit its spec "
            "again: the others are reused."
        )
