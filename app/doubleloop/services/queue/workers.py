"""Which workers live, and what each can run."""

from dataclasses import dataclass

from sqlalchemy import delete, func, select, update
from sqlalchemy.orm import Session

from doubleloop.services.context import Service
from doubleloop.stages.versions import relevant
from doubleloop.store.database import Now
from doubleloop.store.models import Worker

LIVE_SLOTS = select(func.coalesce(func.sum(Worker.slots), 0)).where(Worker.alive_until > Now()).scalar_subquery()


@dataclass(frozen=True)
class Identity:
    """A worker process, and the versions that it has installed."""

    id: str
    versions: dict[str, str]

    def can_run(self, versions: dict[str, str] | None, plugins: list[str]) -> bool:
        """Whether it suits a job. `versions` are those that the job began with, if it has begun."""
        return all(name in self.versions for name in plugins) and versions in (None, relevant(self.versions, plugins))


def live_workers(session: Session) -> list[Identity]:
    """The workers that have reported a working slot within their lease."""
    live = select(Worker.id, Worker.versions).where(Worker.alive_until > Now(), Worker.slots > 0)
    return [Identity(*row) for row in session.execute(live)]


def report_alive(service: Service, worker: Identity, slots: int) -> None:
    """Lists the worker as alive for one more lease."""
    until = Now() + service.settings.lease_seconds
    with service.database.write() as session:
        beat = update(Worker).where(Worker.id == worker.id).values(alive_until=until, slots=slots)
        if session.scalar(beat.returning(Worker.id)) is None:
            session.add(
                Worker(id=worker.id, slots=slots, versions=worker.versions, started_at=Now(), alive_until=until)
            )


def report_gone(service: Service, worker: Identity) -> None:
    """Takes the worker off the list."""
    with service.database.write() as session:
        session.execute(delete(Worker).where(Worker.id == worker.id))
