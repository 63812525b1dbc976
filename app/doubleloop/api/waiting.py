"""Long polling, for experiments and final models."""

import asyncio
import time
from typing import Annotated

from fastapi import Query
from pydantic import Field
from starlette.concurrency import run_in_threadpool

from doubleloop.api.common import Parameters
from doubleloop.services.context import Service
from doubleloop.services.experiments import lifecycle


class WaitQuery(Parameters):
    """The query parameter that makes a request for a status a long poll."""

    wait: float = Field(0, ge=0, le=300, description="Hold the answer for up to this many seconds, until it ends.")

    async def until_ended(self, service: Service, id: str) -> None:
        """Return once the experiment or final model has ended, or after `wait` seconds."""
        started = time.monotonic()
        while (waited := time.monotonic() - started) < self.wait:
            if not await run_in_threadpool(lifecycle.is_unfinished, service, id):
                return
            await asyncio.sleep(min(max(waited / 50, 0.02), 0.25, self.wait - waited))


Waiting = Annotated[WaitQuery, Query()]
