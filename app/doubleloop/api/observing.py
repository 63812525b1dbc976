"""Give each request an id, a line in the log and a place in the metrics."""

import logging
import re
import secrets
import time

from prometheus_client import Histogram
from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from doubleloop.logs import request_id
from doubleloop.store import projects

log = logging.getLogger(__name__)

_METHODS = ("GET", "POST", "PUT", "PATCH", "DELETE")


class Observer:
    """Middleware that sets X-Request-ID, and logs and times each request."""

    def __init__(self, app: ASGIApp, seconds: Histogram) -> None:
        self._app = app
        self._seconds = seconds

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Pass the request on, and record it once it is answered or has failed."""
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        given = Headers(scope=scope).get("x-request-id", "")
        id = given if re.fullmatch(r"[\w.-]{1,64}", given, re.ASCII) else secrets.token_hex(8)
        request_id.set(id)
        started = time.perf_counter()
        status = 500
        about = scope["path"]

        async def labelled(message: Message) -> None:
            nonlocal status, about
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                status = message["status"]
                about = headers.get("location", about)
                headers.update({"X-Request-ID": id, "X-Content-Type-Options": "nosniff"})
            await send(message)

        try:
            await self._app(scope, receive, labelled)
        finally:
            seconds = time.perf_counter() - started
            method = scope["method"]
            route = getattr(scope.get("route"), "name", "none")
            # The gate has not seen a request that CORS answered, or that came while the service was stopping.
            project = scope.get("state", {}).get("projects", projects.Scope()).concerned
            self._seconds.labels(project, method if method in _METHODS else "other", route, status).observe(seconds)
            experiment = re.search(r"/experiments/(ex_\w+)", about)
            # Without the query, which may hold a signed link.
            fields = {
                "method": method,
                "path": scope["path"][:300],
                "status": status,
                "milliseconds": round(seconds * 1000, 1),
                "experiment": experiment and experiment[1],
                "caller": getattr(scope.get("state", {}).get("caller"), "name", None),
            }
            log.log(logging.DEBUG if route == "get_health" else logging.INFO, "Answered.", extra=fields)
