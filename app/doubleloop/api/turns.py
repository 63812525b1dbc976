"""Costly requests wait their turn without holding a thread, and stop when their client has gone."""

import asyncio
from collections.abc import AsyncIterator
from threading import Event
from typing import Any

from fastapi import Depends, Request

from doubleloop.abandonment import client_gone, stop_if_abandoned

# How many of each kind run at once. More would only share the interpreter's lock, and keep cheap requests from it.
_AT_ONCE = {"tables": 4, "plots": 1, "documents": 2, "checks": 2, "predictions": 2, "sent predictions": 2}


def new_turns() -> dict[str, asyncio.Semaphore]:
    """The queues of one application."""
    return {kind: asyncio.Semaphore(count) for kind, count in _AT_ONCE.items()}


def turn(request: Request, kind: str) -> asyncio.Semaphore:
    """What to hold while doing work of this kind."""
    queue: asyncio.Semaphore = request.app.state.turns[kind]
    return queue


def in_turn(kind: str) -> Any:
    """The dependency of a route that stores nothing, and whose body, if any, is JSON."""

    async def wait(request: Request) -> AsyncIterator[None]:
        gone = Event()
        client_gone.set(gone)
        watching = asyncio.create_task(_watch(request, gone))
        try:
            async with turn(request, kind):
                stop_if_abandoned()
                yield
        finally:
            watching.cancel()

    return Depends(wait, scope="function")


async def _watch(request: Request, gone: Event) -> None:
    while (await request.receive())["type"] != "http.disconnect":
        pass
    gone.set()
