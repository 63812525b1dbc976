"""Every error, rendered in one place as RFC 9457 problem+json."""

import json
import logging
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from http import HTTPStatus
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel
from sqlalchemy.exc import OperationalError
from sqlalchemy.exc import TimeoutError as PoolTimeout
from starlette.exceptions import HTTPException

from doubleloop import errors
from doubleloop.abandonment import Abandoned
from doubleloop.errors import Fault, Invalid
from doubleloop.spec.wording import in_plain_words

log = logging.getLogger(__name__)

MEDIA_TYPE = "application/problem+json"
_MOST_FAULTS = 50
_NOT_JSON = object()
_STATUS: dict[type[Any], int] = {
    errors.Unauthorized: 401,
    errors.Forbidden: 403,
    errors.NotFound: 404,
    errors.Conflict: 409,
    errors.Locked: 409,
    errors.TooLarge: 413,
    errors.TooMany: 429,
    errors.Unavailable: 503,
}
EXPECTED: tuple[type[Exception], ...] = (*_STATUS, OperationalError, PoolTimeout)
_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 429: {"Retry-After": "1"}, 503: {"Retry-After": "5"}}
_EXAMPLE: Any = {
    "title": "Unprocessable Entity",
    "status": 422,
    "detail": "C cannot be -1. Give a number above 0.",
    "errors": [{"pointer": "/methods/1/grid/C/0", "detail": "C cannot be -1. Give a number above 0."}],
}
_REMEDIES = {
    404: "There is no such route. /docs lists them.",
    405: "This route does not take that method. /docs lists those that it takes.",
}


class FieldError(BaseModel):
    """What is wrong with one field, and the JSON pointer to it in the request."""

    pointer: str
    detail: str


class ProblemDetails(BaseModel):
    """The body of every error, as RFC 9457 describes. `errors` lists the fields at fault."""

    model_config = {"title": "Problem", "json_schema_extra": {"examples": [_EXAMPLE]}}

    type: str = "about:blank"
    title: str
    status: int
    detail: str
    errors: list[FieldError] = []


def problem(
    status: int, detail: str, faults: Sequence[dict[str, str]] = (), headers: Mapping[str, str] | None = None
) -> Response:
    """A problem+json response with this status and explanation."""
    body = {"type": "about:blank", "title": HTTPStatus(status).phrase, "status": status, "detail": detail}
    # ASCII escapes, because the bad input that it quotes may be a lone surrogate.
    return Response(json.dumps(body | {"errors": list(faults)}), status, headers, MEDIA_TYPE)


def pointer(path: errors.Path, document: Any) -> str:
    """The JSON pointer for a fault's path. It follows the request as written, where a name may stand for an object."""
    parts = []
    for part in path:
        if isinstance(document, list) and isinstance(part, int) and part < len(document):
            document = document[part]
        elif isinstance(document, dict):
            document = document.get(part, {})
        elif document is _NOT_JSON or (isinstance(document, list) and len(path) == 1):  # A field of a form or a query.
            pass
        else:
            continue
        parts.append(str(part).replace("~", "~0").replace("/", "~1"))
    return "".join(f"/{part}" for part in parts)


async def invalid(request: Request, error: Exception) -> Response:
    """The 422 response for an `Invalid`, with a pointer to each field at fault."""
    assert isinstance(error, Invalid)
    document = _NOT_JSON
    if "json" in request.headers.get("content-type", ""):
        with suppress(ValueError, RuntimeError, RecursionError):
            document = await request.json()
    # A union reports one bad value once for each of its members.
    by_pointer: dict[tuple[str, str], dict[str, str]] = {}
    for fault in error.faults[:_MOST_FAULTS]:
        at = pointer(fault.path, document)
        by_pointer.setdefault((at, fault.detail), {"pointer": at, "detail": fault.detail})
    return problem(422, str(error), list(by_pointer.values()))


async def _malformed(request: Request, error: Exception) -> Response:
    assert isinstance(error, RequestValidationError)
    faults = []
    for item in error.errors()[:_MOST_FAULTS]:
        path = tuple(item["loc"][1:])
        message = in_plain_words(item | {"loc": path or ("The body",)})
        if item["type"] == "json_invalid":
            path = ()
            message = f"The body is not JSON: {item['ctx']['error']} at character {item['loc'][1]}."
        elif not path and isinstance(item.get("input"), bytes):
            message = "The body is not marked as JSON. Send the header Content-Type: application/json."
        elif not message.endswith((".", "?")):
            field = next((part for part in reversed(path) if isinstance(part, str) and part.isidentifier()), "body")
            message = f"{field}: {message}."
        faults.append(Fault(path, message))
    return await invalid(request, Invalid(*faults))


def refusal(error: BaseException) -> Response:
    """The response for one of the EXPECTED errors. A failure of storage is a 503."""
    status = _STATUS.get(type(error), 503)
    detail = str(error)
    if type(error) not in _STATUS:
        log.warning("Storage failed: %s", getattr(error, "orig", error))
        detail = errors.STORAGE_FAILED
    return problem(status, detail, headers=_HEADERS.get(status))


async def _refused(_: Request, error: Exception) -> Response:
    if isinstance(error, OSError) and error.errno not in errors.NO_ROOM:
        raise error
    return refusal(error)


async def _http(request: Request, error: Exception) -> Response:
    assert isinstance(error, HTTPException)
    if error.status_code == 304:
        return Response(status_code=304, headers=error.headers)
    # FastAPI reports a failure to spool an upload as a bad request.
    if isinstance(error.__cause__, OSError) and error.__cause__.errno in errors.NO_ROOM:
        return refusal(error.__cause__)
    asked = re.search(r"/v1/experiments/[^/]+/([^/]+)$", request.url.path)
    if error.status_code == 404 and asked:
        below = (
            path.partition("/v1/experiments/{id}/")[2]
            for path, methods in request.app.openapi()["paths"].items()
            if "get" in methods
        )
        return problem(404, errors.unknown("result", asked[1], filter(None, below)))
    return problem(error.status_code, _REMEDIES.get(error.status_code, error.detail), headers=error.headers)


async def _unexpected(_: Request, __: Exception) -> Response:
    return problem(500, "The service met a fault of its own, which its log describes. Please report it.")


async def _abandoned(_: Request, __: Exception) -> Response:
    # Only the log sees it. The number is nginx's for a client that has closed its connection.
    return Response(status_code=499)


def install(app: FastAPI) -> None:
    """Make the application answer every error as problem+json."""
    app.add_exception_handler(Invalid, invalid)
    app.add_exception_handler(RequestValidationError, _malformed)
    app.add_exception_handler(HTTPException, _http)
    app.add_exception_handler(Abandoned, _abandoned)
    app.add_exception_handler(Exception, _unexpected)
    for expected in (*EXPECTED, OSError):
        app.add_exception_handler(expected, _refused)
