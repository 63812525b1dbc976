"""What an operator watches: the workers, and the work."""

from datetime import datetime

from pydantic import BaseModel, Field
from sqlalchemy import func, select

from doubleloop.services.context import Service, moment
from doubleloop.services.queue.workers import kernels_in, versions_in
from doubleloop.store.database import Now
from doubleloop.store.models import ACTIVE, Job, Unit, Worker


class WorkerInfo(BaseModel):
    """A live worker: its slots, how many are busy, its library versions, and its kernels."""

    id: str
    slots: int
    busy: int = Field(description="The slots that work for this key's projects.")
    speed: float | None = Field(
        description="Of each slot, as estimates take it: 1 is usual. Null until it is measured."
    )
    versions: dict[str, str]
    kernels: dict[str, bool] = Field(
        description="Whether each compiled kernel is on. One that is off costs only time. Empty until a slot is ready."
    )
    started_at: datetime


def check_database(service: Service) -> None:
    """Runs a trivial query, which raises if the database cannot be reached."""
    with service.database.read() as session:
        session.execute(select(1))


def workers(service: Service) -> list[WorkerInfo]:
    """The live workers, oldest first."""
    busy = select(func.count()).select_from(Unit).join(Job).where(Unit.worker == Worker.id).scalar_subquery()
    with service.database.read() as session:
        live = session.execute(select(Worker, busy).where(Worker.alive_until > Now()).order_by(Worker.started_at))
        return [
            WorkerInfo(
                id=row.id,
                slots=row.slots,
                busy=held,
                speed=row.speed,
                versions=versions_in(row.versions),
                kernels=kernels_in(row.versions),
                started_at=moment(row.started_at),
            )
            for row, held in live
        ]


def experiments_by_status(service: Service) -> dict[str, int]:
    """The number of jobs, final models included, in each status."""
    with service.database.read() as session:
        counts = session.execute(select(Job.status, func.count()).group_by(Job.status))
        return {status: count for status, count in counts}  # noqa: C416


def cells_waiting(service: Service) -> int:
    """The number of unfinished cells in all queued and running jobs."""
    with service.database.read() as session:
        left = func.sum(Job.total - Job.done)
        return session.scalar(select(left).where(Job.status.in_(ACTIVE))) or 0
