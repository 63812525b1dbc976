"""Refuse a body that is too large or too deep. Starlette's own limit answers in plain text rather than problem+json."""

import numpy as np
from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from doubleloop.settings import Settings

MAX_DEPTH = 32
_STEPS = np.zeros(256, np.int8)
_STEPS[list(b"[{")] = 1
_STEPS[list(b"]}")] = -1


def _depth(body: bytes) -> int:
    """Without parsing, which is what too deep a body would break."""
    outside_strings = b"".join(body.replace(b"\\\\", b"").replace(b'\\"', b"").split(b'"')[::2])
    return int(np.cumsum(_STEPS[np.frombuffer(outside_strings, np.uint8)], dtype=np.int32).max(initial=0))


class BodyLimit:
    """Middleware that refuses a body over its size limit with 413, and JSON that is nested too deep with 422."""

    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self._app = app
        self._settings = settings

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Pass the request on, and check its body as the route reads it."""
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        headers = Headers(scope=scope)
        received = 0
        parts: list[bytes] = []
        uploads = scope["state"]["access"].upload  # The gate has looked it up.
        megabytes = self._settings.max_upload_mb if uploads else self._settings.max_body_mb

        def check(size: int) -> None:
            if size > megabytes * 1e6:
                remedy = "Compress the file, or upload a part of it." if uploads else "Send less at a time."
                raise HTTPException(413, f"The request is larger than the limit of {megabytes:g} MB. {remedy}")

        async def counted() -> Message:
            nonlocal received
            check(int(headers.get("content-length", 0)))
            message = await receive()
            received += len(message.get("body", b""))
            check(received)
            # A route that takes an upload parses it by itself, away from the event loop.
            if "json" in headers.get("content-type", "") and not uploads:
                parts.append(message.get("body", b""))
                if not message.get("more_body") and _depth(b"".join(parts)) > MAX_DEPTH:
                    raise HTTPException(422, f"The JSON is nested more than {MAX_DEPTH} deep. Flatten it.")
            return message

        await self._app(scope, counted, send)
