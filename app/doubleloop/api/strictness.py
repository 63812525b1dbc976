"""Refuse the options that FastAPI would pass over, since the answer would then not be to the question asked."""

import json
from contextlib import suppress

from fastapi import Request
from starlette.concurrency import run_in_threadpool

from doubleloop.errors import Invalid, quoted, within
from doubleloop.spec.base import without_repeated_keys

_REPEATABLE = ("tag", "metadata", "target", "exclude", "not_missing")


async def refuse_ignored_options(request: Request) -> None:
    """Raises Invalid for a query on a route that takes none, and for a field or a JSON key that is repeated."""
    route = request.scope["route"]
    # Health checks and scrapers add parameters of their own.
    if not route.path.startswith("/v1/"):
        return
    # A route that takes any has a model, which refuses those that it does not know.
    if request.query_params and not route.dependant.query_params:
        name = next(iter(request.query_params))
        raise Invalid.at(name, f"This route takes no options in its query. Leave {quoted(name)} out.")
    media_type = request.headers.get("content-type", "").partition(";")[0].lower() if route.body_field else ""
    if "json" in media_type:
        with suppress(ValueError):  # FastAPI has its own answer to that.
            await run_in_threadpool(json.loads, await request.body(), object_pairs_hook=without_repeated_keys)
    for fields in (request.query_params, *([await request.form()] if "form" in media_type else [])):
        seen = set()
        for name, value in fields.multi_items():
            if name in ("types", "missing") and isinstance(value, str):
                with suppress(ValueError, RecursionError), within(name):
                    json.loads(value, object_pairs_hook=without_repeated_keys)
            if name in seen and name not in _REPEATABLE:
                raise Invalid.at(name, f"{quoted(name)} is given more than once, and takes one value. Keep one.")
            seen.add(name)
