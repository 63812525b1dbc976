"""Every error, rendered in one place as RFC 9457 problem+json."""

import json
import logging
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
from doubleloop.errors import Fault, Invalid

log = logging.getLogger(__name__)

MEDIA_TYPE = "application/problem+json"
_MOST_FAULTS = 50
_NOT_JSON = object()
_STATUS: dict[type[Exception], int] = {
    errors.NotFound: 404,
    errors.Conflict: 409,
    errors.TooLarge: 413,
    errors.Unavailable: 503,
}
_REMEDIES = {
    404: "There is no such route. /docs lists them.",
    405: "This route does not take that method. /docs lists those that it takes.",
}


class FieldError(BaseModel):
    pointer: str
    detail: str


class Problem(BaseModel):
    type: str = "about:blank"
    title: str
    status: int
    detail: str
    errors: list[FieldError] = []


def problem(
    status: int, detail: str, faults: Sequence[dict[str, str]] = (), headers: Mapping[str, str] | None = None
) -> Response:
    body = {"type": "about:blank", "title": HTTPStatus(status).phrase, "status": status, "detail": detail}
    # ASCII escapes, because the bad input that it quotes may be a lone surrogate.
    return Response(json.dumps(body | {"errors": list(faults)}), status, headers, MEDIA_TYPE)


def pointer(path: errors.Path, document: Any) -> str:
    """Follows the request as it was written, where a name may stand for an object and no union is spelled out."""
    parts = []
    for part in path:
        if isinstance(document, list) and isinstance(part, int) and part < len(document):
            document = document[part]
        elif isinstance(document, dict):
            document = document.get(part, {})
        elif document is _NOT_JSON:
            pass
        else:
            continue
        parts.append(str(part).replace("~", "~0").replace("/", "~1"))
    return "".join(f"/{part}" for part in parts)


async def _invalid(request: Request, error: Exception) -> Response:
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
        path, message = tuple(item["loc"][1:]), item["msg"].removeprefix("Value error, ")
        if item["type"] == "json_invalid":
            path, message = (), f"The body is not JSON: {item['ctx']['error']} at character {item['loc'][1]}."
        elif not path and isinstance(item.get("input"), bytes):
            message = "The body is not marked as JSON. Send the header Content-Type: application/json."
        elif not message.endswith((".", "?")):
            field = next((part for part in reversed(path) if isinstance(part, str) and part.isidentifier()), "body")
            message = f"{field}: {message}."
        faults.append(Fault(path, message))
    return await _invalid(request, Invalid(*faults))


async def _refused(_: Request, error: Exception) -> Response:
    return problem(_STATUS[type(error)], str(error))


async def _http(_: Request, error: Exception) -> Response:
    assert isinstance(error, HTTPException)
    return problem(error.status_code, _REMEDIES.get(error.status_code, error.detail), headers=error.headers)


async def _storage(_: Request, error: Exception) -> Response:
    log.warning("Storage failed: %s", getattr(error, "orig", error))
    detail = "The database is unreachable or the disk is full, and nothing was changed. Try again later."
    return problem(503, detail, headers={"Retry-After": "5"})


async def _unexpected(_: Request, __: Exception) -> Response:
    return problem(500, "The service met a fault of its own, which its log describes. Please report it.")


def install(app: FastAPI) -> None:
    app.add_exception_handler(Invalid, _invalid)
    app.add_exception_handler(RequestValidationError, _malformed)
    app.add_exception_handler(HTTPException, _http)
    app.add_exception_handler(Exception, _unexpected)
    for refusal in _STATUS:
        app.add_exception_handler(refusal, _refused)
    for failure in (OperationalError, PoolTimeout):
        app.add_exception_handler(failure, _storage)
