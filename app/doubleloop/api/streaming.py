"""Downloads that are whole or visibly broken."""

import logging
import tempfile
from collections.abc import AsyncIterator, Callable, Generator, Iterator, Mapping
from itertools import chain
from typing import IO

from fastapi import Request
from fastapi.responses import Response, StreamingResponse
from starlette.concurrency import run_in_threadpool
from starlette.types import Send
from typing_extensions import override

from doubleloop.api import problems
from doubleloop.api.turns import turn

log = logging.getLogger(__name__)

# The quote is never closed, so that a strict reader refuses the file even if the failed transfer went unnoticed.
_LAST_LINE = b'"BROKEN DOWNLOAD: rows are missing. Fetch the table again.\r\n'


class CsvResponse(StreamingResponse):
    """Sends the chunks as they are made. If one cannot be made, it drops the connection instead of ending the body."""

    def __init__(self, chunks: Iterator[bytes], headers: Mapping[str, str]) -> None:
        # The first is made now, while a failure can still have its own status.
        super().__init__(chain([next(chunks)], chunks), headers=headers, media_type="text/csv")

    @override
    async def stream_response(self, send: Send) -> None:
        try:
            await super().stream_response(send)
        except problems.EXPECTED as error:
            log.warning("A download was broken off: %s", getattr(error, "orig", error))
            await send({"type": "http.response.body", "body": _LAST_LINE, "more_body": True})


async def streamed_in_turns(request: Request, kind: str, chunks: Generator[bytes]) -> Response:
    """JSON that is sent as it is made. Each chunk takes its own turn, so a slow reader keeps nobody waiting."""

    async def following() -> bytes | None:
        async with turn(request, kind):
            return await run_in_threadpool(next, chunks, None)

    async def body(chunk: bytes | None) -> AsyncIterator[bytes]:
        while chunk is not None:
            yield chunk
            chunk = await following()

    # The first is made now, while a failure can still have its own status.
    return StreamingResponse(body(await following()), media_type="application/json")


def spooled_response(write: Callable[[IO[bytes]], None], headers: Mapping[str, str], media_type: str) -> Response:
    """A file that is written to disk in whole before it is sent, so that a failure has its own status."""

    def chunks() -> Iterator[bytes]:
        with tempfile.TemporaryFile() as file:
            write(file)
            file.seek(0)
            yield from iter(lambda: file.read(1 << 20), b"")

    pieces = chunks()
    return StreamingResponse(chain([next(pieces)], pieces), headers=headers, media_type=media_type)
