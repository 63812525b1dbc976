"""Permutation tests, learning curves, importance and instability."""

from functools import partial
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from starlette.concurrency import run_in_threadpool

from doubleloop.api.access import access
from doubleloop.api.common import Calling, IdempotencyKey, Page, Paged, Services, page_of_all
from doubleloop.api.images import IMAGES, ImageQuery
from doubleloop.api.jobs import JobAt, add_job_routes
from doubleloop.api.serving import Served, file_route
from doubleloop.api.tables import FormatQuery, add_table_route, answer
from doubleloop.api.turns import in_turn
from doubleloop.api.waiting import Waiting
from doubleloop.errors import Conflict, NotFound
from doubleloop.rendering.figures import ImageFormat
from doubleloop.results.analyses import ANALYSES
from doubleloop.services import analyses
from doubleloop.services.analyses import AnalysisInfo, AnalysisRequest, AnalysisResults
from doubleloop.services.estimates import Estimate
from doubleloop.store.models import Analysis

router = APIRouter(prefix="/v1", tags=["analyses"])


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
    info = analyses.create(service, id, wanted, caller.name, idempotency_key)
    response.headers["Location"] = request.url_for("get_analysis", analysis=info.id).path
    return info


@router.post("/experiments/{id}/analyses/validate", dependencies=[in_turn("checks")])
@access("read")
def validate_analysis(id: str, wanted: AnalysisRequest, service: Services) -> Estimate:
    """Check an analysis and tell how long it would take, without starting it."""
    return analyses.validate(service, id, wanted)


@router.get("/experiments/{id}/analyses")
def list_analyses(id: str, paging: Paged, service: Services, request: Request) -> Page[AnalysisInfo]:
    """List the experiment's analyses, oldest first."""
    return page_of_all(request, paging, analyses.listing(service, id))


@router.get("/analyses/{analysis}")
async def get_analysis(analysis: str, query: Waiting, service: Services) -> AnalysisInfo:
    """Get an analysis's status, warnings and verdict. `wait` holds the answer until it ends."""
    await query.until_ended(service, analysis)
    return await run_in_threadpool(analyses.get, service, analysis)


def _add_table(table: str, name: str, description: str) -> None:
    def get_table(
        analysis: str, query: Annotated[FormatQuery, Query()], service: Services, request: Request
    ) -> Response:
        results = analyses.results(service, analysis)
        if table not in results.analysis.row_types:
            raise NotFound(f"This kind of analysis has no /{table}. It has /results.")
        return answer(request, query, _served(results), lambda: results.analysis.tables()[table])

    row_types = [kind.row_types[table] for kind in ANALYSES.values() if table in kind.row_types]
    add_table_route(router, f"/analyses/{{analysis}}/{table}", get_table, row_types, name=name, description=description)


_add_table("results", "get_analysis_results", "The analysis's table, from the cells that are finished.")
_add_table("null", "get_null_scores", "The score of each permutation of a permutation test.")


@router.get("/analyses/{analysis}/plot.{format}", **file_route("plots", *IMAGES.values()))
def get_analysis_plot(
    analysis: str, format: ImageFormat, query: Annotated[ImageQuery, Query()], service: Services, request: Request
) -> Response:
    """Draw the analysis's plot."""
    results = analyses.results(service, analysis)
    headers = _served(results).headers(request)
    if not results.analysis.has_scores:
        raise Conflict(f"No cell has a score to draw yet. GET /v1/analyses/{analysis} says more.")
    return Response(results.analysis.image(format, query.look()), headers=headers, media_type=IMAGES[format])


def _served(results: AnalysisResults) -> Served:
    return Served(results.name, results.version, results.complete)


async def _analysis(analysis: str, service: Services) -> JobAt:
    return JobAt(analysis, partial(analyses.get, service, analysis))


add_job_routes(router, "/analyses/{analysis}", Analysis, _analysis, AnalysisInfo)
