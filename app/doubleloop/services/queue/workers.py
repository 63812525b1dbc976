"""Which workers live, and what each can run."""

from collections.abc import Collection
from dataclasses import dataclass

from sqlalchemy import delete, func, select, update
from sqlalchemy.orm import Session

from doubleloop.services.context import Service
from doubleloop.stages.versions import relevant
from doubleloop.store.database import Now
from doubleloop.store.models import Worker

LIVE_SLOTS = select(func.coalesce(func.sum(Worker.slots), 0)).where(Worker.alive_until > Now()).scalar_subquery()

# A worker's row lists its kernels among its versions, after this. No distribution's name has a colon.
_KERNEL = "kernel:"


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
    return [Identity(id, versions_in(installed)) for id, installed in session.execute(live)]


def able_workers(session: Session, distributions: Collection[str]) -> list[Worker]:
    """The rows of the live workers that have all these distributions."""
    live = session.scalars(select(Worker).where(Worker.alive_until > Now(), Worker.slots > 0))
    return [worker for worker in live if all(name in worker.versions for name in distributions)]


def versions_in(installed: dict[str, str]) -> dict[str, str]:
    """The versions, from the column `versions` of a worker's row."""
    return {name: version for name, version in installed.items() if not name.startswith(_KERNEL)}


def kernels_in(installed: dict[str, str]) -> dict[str, bool]:
    """Whether each kernel is on, from the column `versions` of a worker's row."""
    return {name.removeprefix(_KERNEL): state == "on" for name, state in installed.items() if name.startswith(_KERNEL)}


def report_alive(service: Service, worker: Identity, slots: int, kernels: dict[str, bool], speed: float | None) -> None:
    """Lists the worker as alive for one more lease."""
    installed = worker.versions | {_KERNEL + name: "on" if is_on else "off" for name, is_on in kernels.items()}
    state = {
        "slots": slots,
        "speed": speed,
        "versions": installed,
        "alive_until": Now() + service.settings.lease_seconds,
    }
    with service.database.write() as session:
        beat = update(Worker).where(Worker.id == worker.id).values(state)
        if session.scalar(beat.returning(Worker.id)) is None:
            session.add(Worker(id=worker.id, started_at=Now(), **state))


def report_gone(service: Service, worker: Identity) -> None:
    """Takes the worker off the list."""
    with service.database.write() as session:
        session.execute(delete(Worker).where(Worker.id == worker.id))
