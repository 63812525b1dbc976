"""Follow a job until it ends: by long polling, or by server-sent events."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable
from contextlib import suppress
from functools import partial
from typing import Annotated, Any

from fastapi import Query, Response
from fastapi.responses import StreamingResponse
from pydantic import Field
from starlette.concurrency import run_in_threadpool

from doubleloop.api import problems
from doubleloop.api.common import Parameters
from doubleloop.services import jobs
from doubleloop.services.context import Service
from doubleloop.store.models import ACTIVE

_KEEP_ALIVE_SECONDS = 15
_SHORTEST_PAUSE_SECONDS = 0.02
_LONGEST_PAUSE_SECONDS = 0.25


class WaitQuery(Parameters):
    """The query parameter that makes a request for a status a long poll."""

    wait: float = Field(0, ge=0, le=300, description="Hold the answer for up to this many seconds, until it ends.")

    async def until_ended(self, service: Service, id: str) -> bool:
        """Whether the job was seen to end within `wait` seconds. It returns as soon as that happens."""
        started = time.monotonic()
        may_have_ended = asyncio.Event()
        wake = partial(asyncio.get_running_loop().call_soon_threadsafe, may_have_ended.set)
        # Workers in other processes cannot wake it, so only then is the database asked often.
        shortest = _SHORTEST_PAUSE_SECONDS if service.settings.broker_url else _LONGEST_PAUSE_SECONDS
        with service.endings.listening(id, wake):
            while (waited := time.monotonic() - started) < self.wait:
                may_have_ended.clear()
                if not await run_in_threadpool(jobs.is_unfinished, service, id):
                    return True
                pause = min(max(waited / 50, shortest), _LONGEST_PAUSE_SECONDS, self.wait - waited)
                with suppress(TimeoutError):
                    await asyncio.wait_for(may_have_ended.wait(), pause)
        return False


Waiting = Annotated[WaitQuery, Query()]


async def event_stream(status: Callable[[], Any]) -> Response:
    """Events that each hold a job's status less its spec: `progress` as it changes, and then `end`."""
    # Once the stream has begun, it is too late for a 404.
    events = _events(status, await run_in_threadpool(status))
    headers = {"Cache-Control": "no-store", "X-Accel-Buffering": "no"}
    return StreamingResponse(events, headers=headers, media_type="text/event-stream")


async def _events(status: Callable[[], Any], info: Any) -> AsyncIterator[str]:
    sent = ""
    sent_at = 0.0
    while info.status in ACTIVE:
        data = info.model_dump_json(exclude={"spec"})
        if data != sent or time.monotonic() - sent_at > _KEEP_ALIVE_SECONDS:
            yield f"event: progress\ndata: {data}\n\n" if data != sent else ": waiting\n\n"
            sent = data
            sent_at = time.monotonic()
        await asyncio.sleep(0.25)
        try:
            info = await run_in_threadpool(status)
        except problems.EXPECTED as error:
            yield f"event: error\ndata: {bytes(problems.refusal(error).body).decode()}\n\n"
            return
    yield f"event: end\ndata: {info.model_dump_json(exclude={'spec'})}\n\n"
