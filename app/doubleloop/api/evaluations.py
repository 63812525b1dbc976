"""External validation: a final model's scores on other datasets."""

from functools import partial
from typing import Annotated

from fastapi import APIRouter, Header, Request, Response
from fastapi.responses import JSONResponse
from starlette.concurrency import run_in_threadpool

from doubleloop.abandonment import Abandoned
from doubleloop.api.common import Calling, Page, Paged, Services, page_of_all
from doubleloop.api.jobs import JobAt, add_job_routes
from doubleloop.api.turns import turn
from doubleloop.api.waiting import Waiting, WaitQuery
from doubleloop.services.models import evaluations
from doubleloop.services.models.evaluations import EvaluationInfo, EvaluationJob, EvaluationRequest
from doubleloop.store.models import Evaluation

router = APIRouter(prefix="/v1/models/{model}/evaluations", tags=["models"])


@router.post(
    "",
    status_code=201,
    response_model=EvaluationInfo,
    responses={202: {"model": EvaluationJob, "description": "Queued. `Location` is where to follow it."}},
)
async def create_evaluation(
    model: str,
    wanted: EvaluationRequest,
    service: Services,
    caller: Calling,
    request: Request,
    prefer: Annotated[str, Header(description="With `respond-async`, the answer is 202 and does not wait.")] = "",
) -> Response:
    """Score a final model on another dataset. The same dataset again gives the same evaluation."""
    waits = "respond-async" not in prefer.lower()
    async with turn(request, "predictions"):
        id = await run_in_threadpool(evaluations.create, service, model, wanted, caller.name, at_once=waits)
    headers = {"Location": request.url_for("get_evaluation", model=model, evaluation=id).path}
    if not waits:
        job = await run_in_threadpool(evaluations.get, service, model, id)
        return JSONResponse(job.model_dump(mode="json"), 202, headers | {"Preference-Applied": "respond-async"})
    while not await WaitQuery(wait=1).until_ended(service, id):
        if await request.is_disconnected():
            raise Abandoned
    info = await run_in_threadpool(evaluations.finished, service, model, id)
    return JSONResponse(info.model_dump(mode="json"), 201, headers)


@router.get("")
def list_evaluations(model: str, paging: Paged, service: Services, request: Request) -> Page[EvaluationInfo]:
    """List a final model's finished evaluations, oldest first."""
    return page_of_all(request, paging, evaluations.finished_of(service, model))


@router.get("/{evaluation}")
async def get_evaluation(
    model: str, evaluation: str, query: Waiting, service: Services
) -> EvaluationInfo | EvaluationJob:
    """Get one evaluation, with its findings once it has succeeded. `wait` holds the answer until its job ends."""
    await query.until_ended(service, evaluation)
    return await run_in_threadpool(evaluations.get, service, model, evaluation)


def _evaluation(model: str, evaluation: str, service: Services) -> JobAt:
    evaluations.get(service, model, evaluation)  # It must be this model's.
    return JobAt(evaluation, partial(evaluations.get, service, model, evaluation))


add_job_routes(router, "/{evaluation}", Evaluation, _evaluation, EvaluationInfo | EvaluationJob)
