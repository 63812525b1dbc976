"""Tell those who wait for a job, within this process, as soon as its last unit is committed here."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager


class Endings:
    """The listeners of each job. A job may also end elsewhere or otherwise, so they must still ask the database."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._listeners: dict[str, set[Callable[[], object]]] = {}

    @contextmanager
    def listening(self, job_id: str, wake: Callable[[], object]) -> Iterator[None]:
        """Has `wake` called, from any thread, if the job's end is announced while the block lasts."""
        with self._lock:
            self._listeners.setdefault(job_id, set()).add(wake)
        try:
            yield
        finally:
            with self._lock:
                self._listeners[job_id].remove(wake)
                if not self._listeners[job_id]:
                    del self._listeners[job_id]

    def announce(self, job_id: str) -> None:
        """Wakes the job's listeners. Call it after the commit, so that they find what it says."""
        with self._lock:
            for wake in self._listeners.get(job_id, ()):
                wake()
