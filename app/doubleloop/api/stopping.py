"""Answer the requests that are under way when the service stops."""

import asyncio

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from doubleloop.api import problems
from doubleloop.errors import Unavailable


class Stopping:
    """Middleware that answers 503 where uvicorn, which cancels the requests that outlast its stop, would say 500."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Pass the request on."""
        has_answered = False

        async def sending(message: Message) -> None:
            nonlocal has_answered
            has_answered = True
            await send(message)

        try:
            await self._app(scope, receive, sending)
        except asyncio.CancelledError:
            if scope["type"] != "http" or has_answered:
                raise
            stopping = Unavailable(
                "The service is stopping. Work that it has accepted goes on once it is back: ask again."
            )
            await problems.refusal(stopping)(scope, receive, send)
