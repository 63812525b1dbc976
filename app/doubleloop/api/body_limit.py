"""Refuse a body that is too large. Starlette's own limit answers in plain text rather than problem+json."""

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from doubleloop.settings import Settings


class BodyLimit:
    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self._app, self._settings = app, settings

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        headers, received = Headers(scope=scope), 0
        uploads = scope["path"].endswith(("/v1/datasets", "/v1/datasets/preview"))
        megabytes = self._settings.max_upload_mb if uploads else self._settings.max_body_mb

        def check(size: int) -> None:
            if size > megabytes * 1e6:
                remedy = "Compress the file, or upload a part of it." if uploads else "Send less at a time."
                raise HTTPException(413, f"The request is larger than the limit of {megabytes:g} MB. {remedy}")

        async def counted() -> Message:
            nonlocal received
            check(int(headers.get("content-length", 0)))
            message = await receive()
            check(received := received + len(message.get("body", b"")))
            return message

        await self._app(scope, counted, send)
