"""What every use case needs."""

import threading
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, TypeVar, cast

from cachetools import LRUCache

from doubleloop.services.endings import Endings
from doubleloop.settings import Settings
from doubleloop.store.database import Database
from doubleloop.store.misplaced import recover_misplaced
from doubleloop.store.projects import current_scope

T = TypeVar("T")


class Recent:
    """A thread-safe cache of the most recently used values, for things that never change once stored."""

    def __init__(self, size: int) -> None:
        self._values: LRUCache[Hashable, Any] = LRUCache(size)
        self._lock = threading.Lock()

    def get(self, key: Hashable, make: Callable[[], T]) -> T:
        """The value held for this key, or else the result of `make`, which is then held."""
        # A value that is found skips the queries that would have hidden it from another project.
        key = (current_scope().visible, key)
        with self._lock:
            if key in self._values:
                return cast(T, self._values[key])
        # Outside the lock, so that a slow value does not hold up the others.
        value = make()
        with self._lock:
            self._values[key] = value
        return value


@dataclass
class Service:
    """What one process's use cases share: the settings, the database, and a few caches and signals."""

    settings: Settings
    database: Database
    # Set after a commit that may have made work ready. The scheduler waits on it.
    work_may_be_ready: threading.Event = field(default_factory=threading.Event)
    endings: Endings = field(default_factory=Endings)
    # Bounds the memory that reading large files takes.
    readers: threading.Semaphore = field(default_factory=lambda: threading.Semaphore(2))
    final_models: Recent = field(default_factory=lambda: Recent(2))
    # What the pages of final models ask for.
    forms: Recent = field(default_factory=lambda: Recent(16))
    # What finished analyses and reviews come to, which a poll would otherwise work out again.
    verdicts: Recent = field(default_factory=lambda: Recent(1000))
    experiments: Recent = field(default_factory=lambda: Recent(16))

    @classmethod
    def open(cls, settings: Settings) -> "Service":
        """The service on the database that the settings name. Its schema is not checked or upgraded."""
        if settings.database_url is None:
            recover_misplaced(settings.sqlite_file)
        return cls(settings, Database(settings.sql_url, settings.lease_seconds))


def moment(seconds: float) -> datetime:
    """Seconds since 1970 as a time in UTC, to the millisecond."""
    return datetime.fromtimestamp(round(seconds, 3), UTC)
