"""Decide who is calling and whether they may, before any route or body is looked at. What is not listed is guarded."""

import hmac
import ipaddress
from dataclasses import replace
from urllib.parse import urlencode, urlsplit

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import RedirectResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from doubleloop.api import links, problems
from doubleloop.api.access import access_for
from doubleloop.api.rate_limit import RateLimit
from doubleloop.errors import Forbidden, Unauthorized
from doubleloop.services.access import sessions
from doubleloop.services.access.keys import ANYONE_LOCAL, Caller, Keyring, hash_of
from doubleloop.services.context import Service
from doubleloop.store import projects

PUBLIC = ("/health", "/ready", "/docs", "/openapi.json", "/sign-in")
SESSION_COOKIE = "doubleloop_session"
_PUBLIC_FOLDERS = ("/static/", "/static-offline-docs/")


def is_loopback(host: str | None) -> bool:
    """Whether a host name or address means this machine."""
    try:
        return host == "localhost" or ipaddress.ip_address(host or "").is_loopback
    except ValueError:
        return False


def route_path(scope: Scope) -> str:
    """The request's path, without the prefix under which a proxy serves the application."""
    return str(scope["path"]).removeprefix(scope.get("root_path", ""))


def is_foreign(request: Request) -> bool:
    """Whether a page of another site sent the request."""
    origin = request.headers.get("origin")
    elsewhere = origin is not None and origin.partition("://")[2] != request.headers.get("host")
    return elsewhere or request.headers.get("sec-fetch-site") in ("cross-site", "same-site")


def csrf_token(session: str) -> str:
    """The token that a dashboard page must send with each change, derived from its session's cookie."""
    return hmac.digest(session.encode(), b"csrf", "sha256").hex()


def address_of(request: Request) -> str | None:
    """The client's address, if it is known."""
    return request.client.host if request.client else None


def _is_for_a_person(request: Request) -> bool:
    if route_path(request.scope).startswith("/v1/"):
        # Some libraries accept HTML by default. Only a browser that follows a link sends this header.
        return request.method == "GET" and "upgrade-insecure-requests" in request.headers
    return "text/html" in request.headers.get("accept", "")


def _sign_in_first(request: Request) -> RedirectResponse:
    root = request.scope.get("root_path", "")
    path = route_path(request.scope)
    query = request.url.query
    _, is_own, came_from = request.headers.get("referer", "").partition(f"://{request.headers.get('host')}{root}/")
    # A download would leave its reader on the sign-in page, so they return to the page with the link.
    if path.startswith("/v1/") and is_own:
        path, _, query = f"/{came_from}".partition("?")
    return RedirectResponse(f"{root}/sign-in?{urlencode({'next': f'{path}?{query}'.removesuffix('?')})}", 303)


class Gate:
    """Middleware that identifies the caller, limits their rate, and holds them to their role and their projects."""

    def __init__(self, app: ASGIApp, service: Service) -> None:
        self._app = app
        self._service = service
        self._settings = service.settings
        self._keys = Keyring(service)
        self._rate = RateLimit(service.settings.max_requests_per_second)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Pass the request on with its caller, or answer with the refusal, or send a browser to sign in."""
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        request = Request(scope)
        path = route_path(scope)
        request.state.access = access_for(scope)
        request.state.projects = projects.Scope(visible=())
        try:
            if path == "/sign-in":
                self._rate.count(address_of(request))
            elif path not in PUBLIC and not path.startswith(_PUBLIC_FOLDERS):
                caller = request.state.caller = await self._admit(request, path)
                request.state.projects = caller.scope(request.headers.get("x-project"))
        except problems.EXPECTED as error:
            to_sign_in = isinstance(error, Unauthorized) and _is_for_a_person(request)
            return await (_sign_in_first(request) if to_sign_in else problems.refusal(error))(scope, receive, send)
        with projects.within(request.state.projects):
            await self._app(scope, receive, send)

    async def _admit(self, request: Request, path: str) -> Caller:
        if self._keys.is_stale:
            await run_in_threadpool(self._keys.refresh)
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        by_cookie = scheme.lower() != "bearer"
        token = request.cookies.get(SESSION_COOKIE, "") if by_cookie else token.strip()
        caller = None if by_cookie else self._keys.by_hash.get(hash_of(token))
        self._rate.count(caller or address_of(request))
        key_hash = await run_in_threadpool(sessions.key_hash_of, self._service, token) if by_cookie and token else None
        if key_hash:
            if key_hash not in self._keys.by_hash:
                await run_in_threadpool(self._keys.refresh)  # The key may be under a second old.
            caller = self._keys.by_hash.get(key_hash)
        reads = request.method in ("GET", "HEAD")
        if not self._keys.required:
            self._require_local(request, reads=reads)
            caller = ANYONE_LOCAL
        signers = self._keys.by_hash.values() if self._keys.required else [ANYONE_LOCAL]
        query = request.scope["query_string"].decode("latin-1")
        link = links.verified_query(signers, path, query) if reads else None
        if link:
            signer, options = link
            request.scope["query_string"] = options.encode("latin-1")
            return replace(signer, name=None, role="read")
        if caller is None:
            if by_cookie and token:
                raise Unauthorized("Your sign-in has ended. Load the page, and sign in again.")
            cause = "This key is unknown or revoked." if token else "This service needs a key."
            raise Unauthorized(f"{cause} Send Authorization: Bearer KEY; `doubleloop keys create` makes one.")
        shown = request.headers.get("x-csrf-token", "").encode()
        if by_cookie and caller.name and not reads and not hmac.compare_digest(shown, csrf_token(token).encode()):
            raise Forbidden("The CSRF token is missing or wrong. Load the page again.")
        caller.require(request.state.access.role)
        return caller

    def _require_local(self, request: Request, *, reads: bool) -> None:
        remedy = "Create a key with `doubleloop keys create`, and send it."
        host = request.headers.get("host", "")
        origin = request.headers.get("origin")
        try:
            # A page elsewhere can point its own name at 127.0.0.1, but its requests still carry that name.
            named_locally = is_loopback(urlsplit(f"//{host}").hostname)
        except ValueError:
            named_locally = False
        if not (named_locally and is_loopback(address_of(request))):
            raise Forbidden(f"Without keys, this service answers only on and as localhost. {remedy}")
        if is_foreign(request) and not reads and origin not in self._settings.cors_origins:
            raise Forbidden(f"Without keys, a page from another site may change nothing here. {remedy}")
