"""External validation: a final model's scores on other datasets."""

from typing import Annotated

from fastapi import APIRouter, Header, Query, Request, Response
from fastapi.responses import JSONResponse
from pydantic import Field
from starlette.concurrency import run_in_threadpool

from doubleloop.abandonment import Abandoned
from doubleloop.api.common import Calling, Page, Paged, Services, page_of
from doubleloop.api.images import IMAGES, ImageQuery
from doubleloop.api.turns import in_turn, turn
from doubleloop.api.waiting import Waiting, WaitQuery
from doubleloop.reports.plots.figures import ImageFormat
from doubleloop.services.models import evaluation_plots, evaluations
from doubleloop.services.models.evaluations import EvaluationInfo, EvaluationJob, EvaluationRequest
from doubleloop.spec.base import ColumnName

router = APIRouter(prefix="/v1/models/{model}/evaluations", tags=["models"])


class EvaluationPlotQuery(ImageQuery):
    """A plot's size and title, and the class that it shows."""

    label: ColumnName | None = Field(None, description="The class or label to show. Default: the positive one, or all.")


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
    after = next(iter(paging.after()), 0)
    return page_of(request, evaluations.listing(service, model, after, paging.limit + 1), paging.limit)


@router.get("/{evaluation}")
async def get_evaluation(
    model: str, evaluation: str, query: Waiting, service: Services
) -> EvaluationInfo | EvaluationJob:
    """Get one evaluation, with its findings once it has succeeded. `wait` holds the answer until its job ends."""
    await query.until_ended(service, evaluation)
    return await run_in_threadpool(evaluations.get, service, model, evaluation)


@router.delete("/{evaluation}", status_code=204)
def delete_evaluation(model: str, evaluation: str, service: Services, caller: Calling) -> None:
    """Delete one evaluation, and stop its job if that is still running. The model and the dataset stay."""
    evaluations.remove(service, model, evaluation, caller)


@router.get(
    "/{evaluation}/plots/{kind}.{format}",
    dependencies=[in_turn("plots")],
    description=f"The kinds: {', '.join(evaluation_plots.KINDS)}.",
    response_class=Response,
    responses={200: {"content": {media_type: {} for media_type in IMAGES.values()}}},
)
def get_evaluation_plot(
    model: str,
    evaluation: str,
    kind: str,
    format: ImageFormat,
    query: Annotated[EvaluationPlotQuery, Query()],
    service: Services,
) -> Response:
    """Draw one plot of an evaluation."""
    image = evaluation_plots.plot(service, model, evaluation, kind, format, query.look(), query.label)
    return Response(image, media_type=IMAGES[format])
