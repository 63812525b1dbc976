"""Signing in. The cookie holds the key itself, so that revoking a key ends its sessions."""

from typing import Annotated

from fastapi import APIRouter, Form, Request, Response
from fastapi.responses import RedirectResponse

from doubleloop.api.common import Services
from doubleloop.api.gate import SESSION_COOKIE, is_foreign
from doubleloop.dashboard.rendering import page
from doubleloop.errors import Forbidden
from doubleloop.services import keys

router = APIRouter()


@router.get("/sign-in")
def sign_in_form(request: Request) -> Response:
    return page(request, "sign_in.html")


@router.post("/sign-in")
def sign_in(service: Services, request: Request, key: Annotated[str, Form()] = "") -> Response:
    if is_foreign(request):
        raise Forbidden("A page from another site cannot sign you in. Open this service's own page.")
    hashed = keys.hash_of(key := key.strip())
    if not any(known.live_name and known.hash == hashed for known in keys.listing(service)):
        return page(request, "sign_in.html", error="This key is unknown or revoked.")
    home = f"{request.scope.get('root_path', '')}/"
    response = RedirectResponse(home, 303)
    response.set_cookie(
        SESSION_COOKIE, key, path=home, secure=request.url.scheme == "https", httponly=True, samesite="strict"
    )
    return response


@router.post("/sign-out")
def sign_out(request: Request) -> Response:
    response = Response(status_code=204)
    response.delete_cookie(SESSION_COOKIE, path=f"{request.scope.get('root_path', '')}/")
    return response
