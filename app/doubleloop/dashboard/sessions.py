"""Signing in and out."""

import re
from typing import Annotated

from fastapi import APIRouter, Form, Request, Response
from fastapi.responses import RedirectResponse

from doubleloop.api.access import access
from doubleloop.api.common import Services
from doubleloop.api.gate import SESSION_COOKIE, is_foreign
from doubleloop.dashboard.rendering import page
from doubleloop.errors import Forbidden
from doubleloop.services.access import sessions

router = APIRouter()

# So that no link can send someone from here to another site.
_OWN_PAGE = re.compile(r"/(\w[\w.-]*(/\w[\w.-]*)*)?(\?[\w=&%+.*-]*)?", re.ASCII)


@router.get("/sign-in")
def sign_in_form(request: Request, next: str = "/") -> Response:
    """The page that asks for an API key."""
    return page(request, "sign_in.html", next=next)


@router.post("/sign-in")
def sign_in(
    service: Services, request: Request, key: Annotated[str, Form()] = "", next: Annotated[str, Form()] = "/"
) -> Response:
    """Exchange a key for a session cookie and go on to `next`, or show the form again if the key is unknown."""
    if is_foreign(request):
        raise Forbidden("A page from another site cannot sign you in. Open this service's own page.")
    token = sessions.begin(service, key.strip())
    if token is None:
        return page(request, "sign_in.html", next=next, error="This key is unknown or revoked.")
    root = request.scope.get("root_path", "")
    response = RedirectResponse(root + (next if _OWN_PAGE.fullmatch(next) else "/"), 303)
    # Lax, so that a link from a mail finds its reader signed in. Writes need the CSRF token as well.
    secure = request.url.scheme == "https"
    response.set_cookie(SESSION_COOKIE, token, path=f"{root}/", secure=secure, httponly=True, samesite="lax")
    return response


@router.get("/session", status_code=204)
def session() -> None:
    """Nothing. An open page asks for it, to learn that its sign-in has ended or that the service is down."""


@router.post("/sign-out")
@access("read")
def sign_out(service: Services, request: Request) -> Response:
    """End the session, and delete its cookie."""
    sessions.end(service, request.cookies.get(SESSION_COOKIE, ""))
    response = Response(status_code=204)
    response.delete_cookie(SESSION_COOKIE, path=f"{request.scope.get('root_path', '')}/")
    return response
