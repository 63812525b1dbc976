"""The caller's projects, and their audit log."""

from typing import Annotated

from fastapi import APIRouter, Query, Request
from pydantic import BaseModel, Field

from doubleloop.api.access import access
from doubleloop.api.common import Calling, Page, Paged, Paging, Services, page_of, page_of_all
from doubleloop.services.access import audit
from doubleloop.services.access.audit import AuditFilters, AuditInfo
from doubleloop.store.projects import current_scope

router = APIRouter(prefix="/v1", tags=["operations"])


class ProjectInfo(BaseModel):
    """A project that the key sees."""

    name: str
    working: bool = Field(description="Whether an upload would go here. The header `X-Project` chooses another.")


class AuditQuery(AuditFilters, Paging):
    """The filters and paging of the audit log."""

    model_config = Paging.model_config


@router.get("/projects")
def list_projects(paging: Paged, caller: Calling, request: Request) -> Page[ProjectInfo]:
    """List the projects that this key sees. With the header `X-Project`, any request sees only that one."""
    working = current_scope().working
    return page_of_all(request, paging, [ProjectInfo(name=name, working=name == working) for name in caller.projects])


@router.get("/audit")
@access("admin")
def list_audit_entries(query: Annotated[AuditQuery, Query()], service: Services, request: Request) -> Page[AuditInfo]:
    """List the changes and the downloads of rows in this key's projects, newest first. It needs an admin."""
    entries = audit.listing(service, next(iter(query.after()), None), query.limit + 1, query)
    return page_of(request, entries, query.limit)
