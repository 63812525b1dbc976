"""Train inside the API process, with no broker."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from filelock import FileLock, Timeout

from doubleloop.errors import Conflict
from doubleloop.services import recovery
from doubleloop.services.context import Service
from doubleloop.services.scheduler import Scheduler
from doubleloop_worker.crew import Crew


@contextmanager
def embedded_workers(service: Service) -> Iterator[None]:
    with ExitStack() as stack:
        if file := service.database.file:
            try:
                stack.enter_context(FileLock(f"{file}.serving", timeout=3))
            except Timeout:
                raise Conflict(
                    f"Another service is using {file.parent}. Stop it, or give another --data-dir."
                ) from None
            # The lock shows that whoever held units before is dead, so nothing waits for a lease.
            recovery.reap(service, everything=True)
        crew = Crew(service, service.settings.workers)
        scheduler = Scheduler(service, crew.call_all)
        crew.start()
        stack.callback(crew.stop)
        scheduler.start()
        stack.callback(scheduler.stop)
        yield
