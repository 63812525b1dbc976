"""Permutation tests, learning curves and importance."""

from functools import partial
from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response
from starlette.concurrency import run_in_threadpool

from doubleloop.api.common import Calling, IdempotencyKey, Page, Paged, Services, page_of_all
from doubleloop.api.images import IMAGES, ImageQuery
from doubleloop.api.tables import (
    UNCHANGED,
    FormatQuery,
    ResultPage,
    answer,
    refuse_if_unchanged,
    result_headers,
    table_route,
)
from doubleloop.api.turns import in_turn
from doubleloop.api.waiting import Waiting, event_stream
from doubleloop.errors import NotFound
from doubleloop.reports.analysis_rows import ImportanceRow, LearningCurveRow, NullRow, PermutationRow
from doubleloop.reports.plots.figures import ImageFormat
from doubleloop.services.analyses import jobs
from doubleloop.services.analyses.jobs import AnalysisInfo
from doubleloop.services.analyses.spec import AnalysisRequest
from doubleloop.services.context import Service

router = APIRouter(prefix="/v1", tags=["analyses"])

Formatted = Annotated[FormatQuery, Query()]
_RESULTS: Any = ResultPage[PermutationRow] | ResultPage[LearningCurveRow] | ResultPage[ImportanceRow]


@router.post("/experiments/{id}/analyses", status_code=201)
def create_analysis(
    id: str,
    wanted: AnalysisRequest,
    service: Services,
    caller: Calling,
    request: Request,
    response: Response,
    idempotency_key: IdempotencyKey = None,
) -> AnalysisInfo:
    """Queue an analysis of one method of a finished experiment. Cells of earlier analyses are reused."""
    info = jobs.create(service, id, wanted, caller.name, idempotency_key)
    response.headers["Location"] = request.url_for("get_analysis", analysis=info.id).path
    return info


@router.get("/experiments/{id}/analyses")
def list_analyses(id: str, paging: Paged, service: Services, request: Request) -> Page[AnalysisInfo]:
    """List the experiment's analyses, oldest first."""
    return page_of_all(request, paging, jobs.listing(service, id))


@router.get("/analyses/{analysis}")
async def get_analysis(analysis: str, query: Waiting, service: Services) -> AnalysisInfo:
    """Get an analysis's status, warnings and verdict. `wait` holds the answer until it ends."""
    await query.until_ended(service, analysis)
    return await run_in_threadpool(jobs.get, service, analysis)


@router.get(
    "/analyses/{analysis}/events", response_class=Response, responses={200: {"content": {"text/event-stream": {}}}}
)
async def follow_analysis(analysis: str, service: Services) -> Response:
    """Server-sent events, each with the status: `progress` as it changes, and then `end`."""
    return await event_stream(partial(jobs.get, service, analysis))


@table_route(router, "/analyses/{analysis}/results", _RESULTS)
def get_analysis_results(analysis: str, query: Formatted, service: Services, request: Request) -> Response:
    """The analysis's table, from the cells that are finished."""
    return _table(service, analysis, "results", query, request)


@table_route(router, "/analyses/{analysis}/null", ResultPage[NullRow])
def get_null_scores(analysis: str, query: Formatted, service: Services, request: Request) -> Response:
    """The score of each permutation of a permutation test."""
    return _table(service, analysis, "null", query, request)


def _table(service: Service, id: str, name: str, query: FormatQuery, request: Request) -> Response:
    refuse_if_unchanged(request, found := jobs.results(service, id))
    if name not in (tables := found.tables()):
        raise NotFound(f"Only a permutation test has /{name}. This analysis has /results.")
    return answer(request, query, found, tables[name])


@router.get(
    "/analyses/{analysis}/plot.{format}",
    dependencies=[in_turn("plots")],
    response_class=Response,
    responses={200: {"content": {media_type: {} for media_type in IMAGES.values()}}, **UNCHANGED},
)
def get_analysis_plot(
    analysis: str, format: ImageFormat, query: Annotated[ImageQuery, Query()], service: Services, request: Request
) -> Response:
    """Draw the analysis's plot."""
    refuse_if_unchanged(request, found := jobs.results(service, analysis))
    image = jobs.plot(found, format, query.look())
    return Response(image, headers=result_headers(request, found), media_type=IMAGES[format])


@router.post("/analyses/{analysis}/cancel")
def cancel_analysis(analysis: str, service: Services, caller: Calling) -> AnalysisInfo:
    """Stop the running fits, and keep the finished cells."""
    return jobs.cancel(service, analysis, caller)


@router.post("/analyses/{analysis}/resume")
def resume_analysis(analysis: str, service: Services, caller: Calling) -> AnalysisInfo:
    """Go on with a cancelled analysis, from its finished cells."""
    return jobs.resume(service, analysis, caller)


@router.delete("/analyses/{analysis}", status_code=204)
def delete_analysis(analysis: str, service: Services, caller: Calling) -> None:
    """Delete an analysis, and stop it if it is still running."""
    jobs.remove(service, analysis, caller)
