"""Enter each change and each download of rows in the audit log, before its answer is sent."""

import logging
from dataclasses import replace

from sqlalchemy.exc import SQLAlchemyError
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import Headers
from starlette.requests import Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from doubleloop.api.gate import address_of, route_path
from doubleloop.services.access import audit
from doubleloop.services.access.audit import Deed
from doubleloop.services.context import Service
from doubleloop.store.projects import current_scope

log = logging.getLogger(__name__)

_LONGEST_REQUEST = 1000


def count_as_download(request: Request) -> None:
    """Has this request audited, on a route that is a download only sometimes."""
    request.state.access = replace(request.state.access, audited=True)


class Auditor:
    """Middleware, inside the gate, that records each successful request to a route whose `Access` is audited."""

    def __init__(self, app: ASGIApp, service: Service) -> None:
        self._app = app
        self._service = service

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Pass the request on, and record it as its answer begins."""
        if scope["type"] != "http" or "caller" not in scope["state"]:
            return await self._app(scope, receive, send)
        request = Request(scope)

        async def recorded(message: Message) -> None:
            if message["type"] == "http.response.start" and message["status"] < 300 and request.state.access.audited:
                location = Headers(scope=message).get("location", "")
                await run_in_threadpool(self._record, _deed(request, location))
            await send(message)

        await self._app(scope, receive, recorded)

    def _record(self, deed: Deed) -> None:
        try:
            audit.record(self._service, deed)
        except SQLAlchemyError:
            # The change is made already. And on a full disk, people must still be able to fetch and delete.
            log.error("The audit log could not take this entry: %s", deed.model_dump_json())


def _deed(request: Request, location: str) -> Deed:
    scope = current_scope()
    subject = _subject([location.rpartition("/")[2], *reversed(request.path_params.values())])
    name, project = scope.touched[subject] if subject else (None, scope.working)
    query = request.scope["query_string"].decode("latin-1")
    asked = f"{request.method} {route_path(request.scope)}?{query}".removesuffix("?")
    return Deed(
        project=project,
        key=request.state.caller.name,
        action=request.scope["route"].name,
        subject=subject,
        name=name,
        request=asked[:_LONGEST_REQUEST],
        address=address_of(request),
    )


def _subject(references: list[str]) -> str | None:
    """The id of the first of these that names a row which the request has touched; or else that of its first row."""
    touched = current_scope().touched
    for reference in references:
        for id, (name, _) in touched.items():
            if reference in (id, name):
                return id
    return next(iter(touched), None)
