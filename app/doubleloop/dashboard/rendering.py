"""Templates, and the headers that every page has."""

from functools import cache
from typing import Any

from fastapi import Request
from fastapi.responses import HTMLResponse
from jinja2 import ChoiceLoader, Environment, PackageLoader

from doubleloop.api.gate import SESSION_COOKIE, csrf_token
from doubleloop.reports.typeset import figure
from doubleloop.services.report.html import ASSETS

_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'",
    "Cache-Control": "no-store",
}


@cache
def _templates() -> Environment:
    templates = Environment(loader=ChoiceLoader([PackageLoader("doubleloop.dashboard"), ASSETS]), autoescape=True)
    templates.filters["figure"] = figure
    templates.policies["json.dumps_kwargs"] = {}
    return templates


def page(request: Request, template: str, status: int = 200, /, **values: Any) -> HTMLResponse:
    """A template rendered with these values and the visitor, under the headers that every page has."""
    session = request.cookies.get(SESSION_COOKIE)
    common = {"root": request.scope.get("root_path", ""), "csrf": csrf_token(session) if session else ""}
    html = (
        _templates().get_template(template).render(visitor=getattr(request.state, "caller", None), **common, **values)
    )
    return HTMLResponse(html, status, _HEADERS)
