"""Let many callers share one load of the same thing, without any of them getting an answer older than its request."""

import asyncio
from collections.abc import Callable, Hashable
from typing import Generic, TypeVar

from starlette.concurrency import run_in_threadpool

from doubleloop.store.projects import current_scope

T = TypeVar("T")


class SharedLoads(Generic[T]):
    """Runs one blocking load at a time for each key, and gives its result to all who were waiting for it."""

    def __init__(self) -> None:
        self._running: dict[Hashable, asyncio.Task[T]] = {}
        self._following: dict[Hashable, asyncio.Task[T]] = {}

    async def get(self, key: Hashable, load: Callable[[], T]) -> T:
        """The result of a load of this key that began after this call."""
        # Only callers who see the same projects get the same answer.
        key = (current_scope().visible, key)
        # A running load may have read before this request came, so callers share the one that follows it.
        if key not in self._following:
            self._following[key] = asyncio.create_task(self._follow(key, load))
        return await asyncio.shield(self._following[key])

    async def _follow(self, key: Hashable, load: Callable[[], T]) -> T:
        if key in self._running:
            await asyncio.wait([self._running[key]])
        self._running[key] = self._following.pop(key)
        try:
            return await run_in_threadpool(load)
        finally:
            del self._running[key]
