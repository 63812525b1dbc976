"""Templates, and what every page has in common."""

from collections.abc import Callable, Coroutine
from functools import cache
from typing import Any, TypeVar

from fastapi import Request, Response
from fastapi.responses import HTMLResponse
from fastapi.routing import APIRoute
from jinja2 import ChoiceLoader, Environment, PackageLoader
from pydantic import BaseModel, ValidationError
from typing_extensions import override

from doubleloop.api.gate import SESSION_COOKIE, csrf_token
from doubleloop.dashboard.wording import in_words, shortened
from doubleloop.errors import Conflict, Fault, Invalid, NotFound
from doubleloop.rendering.document import ASSETS
from doubleloop.rendering.typeset import figure
from doubleloop.tasks.metrics.titles import metric_title

# Of each table on a page. The downloads have all.
MOST_ROWS = 200

_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'",
    "Cache-Control": "no-store",
}
Model = TypeVar("Model", bound=BaseModel)


@cache
def environment() -> Environment:
    """The templates, with their filters."""
    templates = Environment(loader=ChoiceLoader([PackageLoader("doubleloop.dashboard"), ASSETS]), autoescape=True)
    templates.filters["figure"] = figure
    templates.filters["in_words"] = in_words
    templates.filters["metric_title"] = metric_title
    templates.filters["shortened"] = shortened
    templates.globals["most"] = MOST_ROWS
    templates.policies["json.dumps_kwargs"] = {}
    return templates


def page(request: Request, template: str, status: int = 200, /, **values: Any) -> HTMLResponse:
    """A template rendered with these values and the visitor, under the headers that every page has."""
    session = request.cookies.get(SESSION_COOKIE)
    common = {"root": request.scope.get("root_path", ""), "csrf": csrf_token(session) if session else ""}
    html = (
        environment().get_template(template).render(visitor=getattr(request.state, "caller", None), **common, **values)
    )
    return HTMLResponse(html, status, _HEADERS)


def checked(model: type[Model], values: object) -> Model:
    """The values as this model. Raises Invalid, in plain words."""
    try:
        return model.model_validate(values)
    except ValidationError as error:
        raise Invalid(*(Fault(item["loc"], item["msg"]) for item in error.errors())) from None


def filled_in(request: Request) -> dict[str, str]:
    """The fields of the query that are not blank, as a form sends every field."""
    return {name: value for name, value in request.query_params.items() if value.strip()}


class PageRoute(APIRoute):
    """A route whose refusals are pages too."""

    @override
    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def answer(request: Request) -> Response:
            try:
                return await handle(request)
            except (NotFound, Invalid, Conflict) as error:
                if request.method != "GET":
                    raise
                is_missing = isinstance(error, NotFound)
                return page(request, "refused.html", 404 if is_missing else 422, error=error, is_missing=is_missing)

        return answer
