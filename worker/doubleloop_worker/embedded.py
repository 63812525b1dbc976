"""Train inside the API process, with no broker."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from filelock import FileLock, Timeout

from doubleloop.errors import Conflict
from doubleloop.services.context import Service
from doubleloop.services.queue import recovery
from doubleloop.services.queue.scheduler import Scheduler
from doubleloop_worker.pool import WorkerPool


@contextmanager
def embedded_workers(service: Service) -> Iterator[None]:
    """Run a worker pool and the scheduler in this process, for as long as the block lasts.

    Raises Conflict if another service is using the same SQLite file.
    """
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
        pool = WorkerPool(service, service.settings.workers)
        scheduler = Scheduler(service, pool.call_all, pool.has_idle_slot)
        pool.start()
        stack.callback(pool.stop)
        # For the same reason, no worker with the versions from before an upgrade will come back.
        if file:
            for serial in recovery.stranded(service):
                recovery.start_over(service, serial)
        scheduler.start()
        stack.callback(scheduler.stop)
        yield
