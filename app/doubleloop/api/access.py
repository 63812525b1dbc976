"""Each route says who may call it and how large its body may be, and the middleware looks that up before routing."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, TypeVar

from fastapi.routing import iter_route_contexts
from starlette.routing import Match
from starlette.types import Scope

Role = Literal["read", "write", "admin"]
Endpoint = TypeVar("Endpoint", bound=Callable[..., Any])


@dataclass(frozen=True)
class Access:
    """The least role that may call a route, and whether its body has the limit of an upload."""

    role: Role
    upload: bool = False


def access(role: Role, *, upload: bool = False) -> Callable[[Endpoint], Endpoint]:
    """A decorator that declares a route's `Access`. Without it, GET needs `read` and any other method `write`."""

    def declare(endpoint: Endpoint) -> Endpoint:
        vars(endpoint)["access"] = Access(role, upload)
        return endpoint

    return declare


def access_for(scope: Scope) -> Access:
    """The `Access` of the route that will answer this request."""
    default = Access("read" if scope["method"] in ("GET", "HEAD") else "write")
    for route in iter_route_contexts(scope["app"].routes):
        if scope["method"] in (route.methods or ()) and route.matches(scope)[0] is Match.FULL:
            return getattr(route.endpoint, "access", default)
    return default
