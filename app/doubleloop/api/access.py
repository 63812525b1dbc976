"""Each route says who may call it and how large its body may be, and the middleware looks that up before routing."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Literal, TypeVar

from fastapi.routing import iter_route_contexts
from starlette.routing import Match
from starlette.types import Scope

Role = Literal["read", "write", "admin"]
Endpoint = TypeVar("Endpoint", bound=Callable[..., Any])


@dataclass(frozen=True)
class Access:
    """The least role that may call a route, whether its body has the limit of an upload, and whether it is audited."""

    role: Role
    upload: bool = False
    audited: bool = False


def access(role: Role, *, upload: bool = False, audited: bool = False) -> Callable[[Endpoint], Endpoint]:
    """A decorator that declares a route's `Access`. Without it, GET needs `read` and any other method `write`.

    Every change goes into the audit log. `audited` puts a route there that changes nothing, such as a download of rows.
    """

    def declare(endpoint: Endpoint) -> Endpoint:
        vars(endpoint)["access"] = Access(role, upload, audited)
        return endpoint

    return declare


def access_for(scope: Scope) -> Access:
    """The `Access` of the route that will answer this request."""
    reads = scope["method"] in ("GET", "HEAD")
    declared = _declared(scope) or Access("read" if reads else "write")
    is_change = not reads and declared.role != "read"
    return replace(declared, audited=declared.audited or is_change)


def _declared(scope: Scope) -> Access | None:
    for route in iter_route_contexts(scope["app"].routes):
        if scope["method"] in (route.methods or ()) and route.matches(scope)[0] is Match.FULL:
            return getattr(route.endpoint, "access", None)
    return None
