"""Tell workers when there is work, and recover what was lost. Any number of schedulers may run at once."""

import logging
import threading
import time
from collections.abc import Callable

from doubleloop.services.context import Service
from doubleloop.services.queue import ledger, recovery

log = logging.getLogger(__name__)

_TICK_SECONDS = 0.5


class Scheduler:
    """A background thread that wakes idle workers when work is ready, and recovers lost work."""

    def __init__(
        self, service: Service, announce: Callable[[], None], may_be_idle: Callable[[], bool] = lambda: True
    ) -> None:
        """A scheduler that calls `announce` to wake idle workers, again and again, so a lost call is harmless.

        A busy slot claims its next unit by itself, so it looks for work only if one `may_be_idle`.
        """
        self._service = service
        self._announce = announce
        self._may_be_idle = may_be_idle
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, name="scheduler", daemon=True)
        self._reachable_since = self._recovered_at = time.monotonic()
        self._stranded_since: dict[int, float] = {}
        self._failing: set[str] = set()

    def start(self) -> None:
        """Starts the thread."""
        self._thread.start()

    def stop(self) -> None:
        """Tells the thread to stop, and waits up to two seconds for it."""
        self._stopping.set()
        self._service.work_may_be_ready.set()
        self._thread.join(timeout=2)

    def _run(self) -> None:
        while not self._stopping.is_set():
            self._service.work_may_be_ready.clear()
            if self._attempt("database", self._work_is_ready):
                self._attempt("broker", self._announce)
            if "database" in self._failing:
                self._reachable_since = time.monotonic()
            self._service.work_may_be_ready.wait(_TICK_SECONDS)

    def _attempt(self, part: str, step: Callable[[], bool | None]) -> bool | None:
        try:
            result = step()
        except Exception as error:
            if part not in self._failing:
                log.warning("The scheduler cannot use the %s, and will keep trying: %s", part, error)
            self._failing.add(part)
            return None
        self._failing.discard(part)
        return result

    def _work_is_ready(self) -> bool:
        now = time.monotonic()
        lease = self._service.settings.lease_seconds
        # During an outage no worker could renew, so they get one lease to do it.
        if now - self._reachable_since >= lease and now - self._recovered_at >= lease / 10:
            self._recovered_at = now
            recovery.reap(self._service)
            self._stranded_since = {key: self._stranded_since.get(key, now) for key in recovery.stranded(self._service)}
            for serial, since in self._stranded_since.items():
                if now - since >= lease:
                    recovery.start_over(self._service, serial)
        return self._may_be_idle() and ledger.has_ready_work(self._service)
