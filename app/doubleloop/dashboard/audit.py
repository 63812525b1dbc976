"""The audit log, for an admin."""

from fastapi import APIRouter, Request, Response
from pydantic import Field

from doubleloop.api.access import access
from doubleloop.api.common import Parameters, Services
from doubleloop.dashboard.rendering import MOST_ROWS, PageRoute, checked, filled_in, page
from doubleloop.services.access import audit
from doubleloop.services.access.audit import AuditFilters

router = APIRouter(route_class=PageRoute)


class _Search(AuditFilters):
    model_config = Parameters.model_config

    before: int | None = Field(None, ge=0, lt=2**62)


@router.get("/audit")
@access("admin")
def audit_log(service: Services, request: Request) -> Response:
    """The changes and downloads that match the search, newest first."""
    query = checked(_Search, {name: text for name, text in filled_in(request).items() if name in _Search.model_fields})
    matches = audit.listing(service, query.before, MOST_ROWS + 1, query)
    return page(
        request,
        "audit.html",
        entries=[entry for _, entry in matches[:MOST_ROWS]],
        older=matches[MOST_ROWS - 1][0] if len(matches) > MOST_ROWS else None,
        query=query.model_dump(exclude={"before"}, exclude_none=True),
    )
