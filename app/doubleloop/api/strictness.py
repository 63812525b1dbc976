"""Refuse the options that FastAPI would pass over, since the answer would then not be to the question asked."""

from fastapi import Request

from doubleloop.errors import Invalid, quoted

_REPEATABLE = ("tag", "metadata", "target", "exclude", "not_missing")


async def refuse_ignored_options(request: Request) -> None:
    route = request.scope["route"]
    # Health checks and scrapers add parameters of their own.
    if not route.path.startswith("/v1/"):
        return
    # A route that takes any has a model, which refuses those that it does not know.
    if request.query_params and not route.dependant.query_params:
        name = next(iter(request.query_params))
        raise Invalid.at(name, f"This route takes no options in its query. Leave {quoted(name)} out.")
    is_form = route.body_field is not None and "form" in request.headers.get("content-type", "").partition(";")[0]
    for fields in (request.query_params, *([await request.form()] if is_form else [])):
        seen = set()
        for name, _ in fields.multi_items():
            if name in seen and name not in _REPEATABLE:
                raise Invalid.at(name, f"{quoted(name)} is given more than once, and takes one value. Keep one.")
            seen.add(name)
