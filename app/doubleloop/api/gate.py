"""Decide who is calling and whether they may, before any route or body is looked at. What is not listed is guarded."""

import hmac
import ipaddress
import time
from urllib.parse import urlsplit

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import RedirectResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from doubleloop.api import links, problems
from doubleloop.errors import Forbidden, TooMany, Unauthorized
from doubleloop.services.context import Service
from doubleloop.services.keys import ANYONE_LOCAL, Caller, Keyring, hash_of

PUBLIC = ("/health", "/ready", "/docs", "/openapi.json", "/sign-in")
SESSION_COOKIE = "doubleloop_key"
_PUBLIC_FOLDERS = ("/static/", "/static-offline-docs/")
# These store nothing.
_READING_POSTS = (
    "/v1/experiments/validate",
    "/v1/datasets/preview",
    "/v1/folds",
    "/upload/preview",
    "/new/check",
    "/sign-out",
)
_BURST_SECONDS = 2
_MOST_BUCKETS = 10_000


def is_loopback(host: str | None) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host or "").is_loopback
    except ValueError:
        return False


def route_path(scope: Scope) -> str:
    return str(scope["path"]).removeprefix(scope.get("root_path", ""))


def is_foreign(request: Request) -> bool:
    """Whether a page of another site sent it."""
    origin = request.headers.get("origin")
    elsewhere = origin is not None and origin.partition("://")[2] != request.headers.get("host")
    return elsewhere or request.headers.get("sec-fetch-site") in ("cross-site", "same-site")


def csrf_token(key: str) -> str:
    return hmac.digest(key.encode(), b"csrf", "sha256").hex()


class Gate:
    def __init__(self, app: ASGIApp, service: Service) -> None:
        self._app, self._settings, self._keys = app, service.settings, Keyring(service)
        self._buckets: dict[object, tuple[float, float]] = {}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        path = route_path(scope) if scope["type"] == "http" else None
        if path is not None and path not in PUBLIC and not path.startswith(_PUBLIC_FOLDERS):
            request = Request(scope)
            try:
                if self._keys.is_stale:
                    await run_in_threadpool(self._keys.refresh)
                request.state.caller = self._admit(request, path)
            except problems.EXPECTED as error:
                is_page = not path.startswith("/v1/") and "text/html" in request.headers.get("accept", "")
                if is_page and isinstance(error, Unauthorized):
                    return await RedirectResponse(f"{scope.get('root_path', '')}/sign-in", 303)(scope, receive, send)
                return await problems.refusal(error)(scope, receive, send)
        await self._app(scope, receive, send)

    def _admit(self, request: Request, path: str) -> Caller:
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        by_cookie = scheme.lower() != "bearer"
        token = request.cookies.get(SESSION_COOKIE, "") if by_cookie else token.strip()
        caller = self._keys.by_hash.get(hash_of(token))
        self._count(caller or (request.client and request.client.host))
        reads = request.method in ("GET", "HEAD")
        if not self._keys.required:
            self._require_local(request, reads=reads)
            caller = ANYONE_LOCAL
        signers = self._keys.by_hash.values() if self._keys.required else [ANYONE_LOCAL]
        query = request.scope["query_string"].decode("latin-1")
        if reads and (options := links.verified_query(signers, path, query)) is not None:
            request.scope["query_string"] = options.encode("latin-1")
            return Caller(None, "read")
        if caller is None:
            cause = "This key is unknown or revoked." if token else "This service needs a key."
            raise Unauthorized(f"{cause} Send Authorization: Bearer KEY; `doubleloop keys create` makes one.")
        shown = request.headers.get("x-csrf-token", "").encode()
        if by_cookie and caller.name and not reads and not hmac.compare_digest(shown, csrf_token(token).encode()):
            raise Forbidden("The CSRF token is missing or wrong. Load the page again.")
        only_reads = request.method == "POST" and (
            path in _READING_POSTS or path.endswith(("/plot-links", "/predictions"))
        )
        caller.require("read" if reads or only_reads else "write")
        return caller

    def _require_local(self, request: Request, *, reads: bool) -> None:
        remedy = "Create a key with `doubleloop keys create`, and send it."
        host, origin = request.headers.get("host", ""), request.headers.get("origin")
        try:
            # A page elsewhere can point its own name at 127.0.0.1, but its requests still carry that name.
            named_locally = is_loopback(urlsplit(f"//{host}").hostname)
        except ValueError:
            named_locally = False
        if not (named_locally and request.client and is_loopback(request.client.host)):
            raise Forbidden(f"Without keys, this service answers only on and as localhost. {remedy}")
        if is_foreign(request) and not reads and origin not in self._settings.cors_origins:
            raise Forbidden(f"Without keys, a page from another site may change nothing here. {remedy}")

    def _count(self, who: object) -> None:
        rate, now = self._settings.max_requests_per_second, time.monotonic()
        tokens, then = self._buckets.pop(who, (rate * _BURST_SECONDS, now))
        tokens = min(tokens + (now - then) * rate, rate * _BURST_SECONDS)
        self._buckets[who] = (tokens - (tokens >= 1), now)
        if len(self._buckets) > _MOST_BUCKETS:
            del self._buckets[next(iter(self._buckets))]
        if tokens < 1:
            raise TooMany(f"Over {rate:g} requests a second. Slow down; ?wait= replaces polling.")
