"""The routes that every kind of job has: to follow, cancel, resume and delete it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Header, Request, Response
from pydantic import BaseModel

from doubleloop.api.common import Calling, Page, Paged, Services, page_of_all
from doubleloop.api.waiting import event_stream
from doubleloop.services import deleting, jobs
from doubleloop.services.deleting import Dependent
from doubleloop.services.tries.scores import keep_scores
from doubleloop.store.models import ACTIVE, Job

_DELETED: dict[int | str, dict[str, Any]] = {200: {"model": Page[Dependent], "description": "What went with it"}}


@dataclass(frozen=True)
class JobAt:
    """The job that a path names: its id, and how to get its description."""

    id: str
    describe: Callable[[], BaseModel]


def status_response(info: Any, status: int = 200, **headers: str) -> Response:
    """A job's description, which says when to ask again if the job is unfinished."""
    if info.status in ACTIVE:
        seconds_left = getattr(info, "seconds_left", None) or 0
        headers["Retry-After"] = str(int(min(max(seconds_left / 10, 1), 30)))
    return Response(info.model_dump_json(), status, headers, "application/json")


def add_job_routes(router: APIRouter, path: str, kind: type[Job], job_at: Callable[..., Any], info_type: Any) -> None:
    """Add them under the path of one job. `job_at` is the dependency that gives a JobAt from that path."""
    stream: dict[int | str, dict[str, Any]] = {200: {"content": {"text/event-stream": {}}}}

    @router.get(f"{path}/events", name=f"follow_{kind.KIND}", response_class=Response, responses=stream)
    async def follow(job: Annotated[JobAt, Depends(job_at)]) -> Response:
        """Server-sent events, each with the status less any spec: `progress` as it changes, and then `end`."""
        return await event_stream(job.describe)

    @router.post(f"{path}/cancel", name=f"cancel_{kind.KIND}", response_model=info_type)
    def cancel(job: Annotated[JobAt, Depends(job_at)], service: Services, caller: Calling) -> Response:
        """Stop the running fits, and keep the finished cells."""
        jobs.cancel(service, kind, job.id, caller)
        return status_response(job.describe())

    @router.post(f"{path}/resume", name=f"resume_{kind.KIND}", response_model=info_type)
    def resume(job: Annotated[JobAt, Depends(job_at)], service: Services, caller: Calling) -> Response:
        """Go on after a cancellation, from the finished cells."""
        jobs.resume(service, kind, job.id, caller)
        return status_response(job.describe())

    @router.get(f"{path}/dependents", name=f"list_{kind.KIND}_dependents")
    def dependents(
        job: Annotated[JobAt, Depends(job_at)], paging: Paged, service: Services, request: Request
    ) -> Page[Dependent]:
        """List all that was made from it, by anyone, and would be deleted with it."""
        return page_of_all(request, paging, deleting.dependents(service, kind, job.id))

    @router.delete(path, name=f"delete_{kind.KIND}", status_code=204, responses=_DELETED)
    def delete(
        job: Annotated[JobAt, Depends(job_at)],
        service: Services,
        caller: Calling,
        prefer: Annotated[str, Header(description="With `return=representation`, the answer names what went.")] = "",
    ) -> Response:
        """Delete it with its results and all that was made from it, and stop it if it is still running."""
        keep_scores(service, job.id)
        gone = deleting.remove(service, kind, job.id, caller)
        if "return=representation" not in prefer.lower():
            return Response(status_code=204)
        return Response(Page(items=gone, next=None).model_dump_json(), media_type="application/json")
