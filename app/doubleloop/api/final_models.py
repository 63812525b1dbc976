"""The model to use afterwards."""

from functools import partial
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from pydantic import Field
from starlette.concurrency import run_in_threadpool

from doubleloop.api.access import access
from doubleloop.api.common import Calling, IdempotencyKey, Page, Paged, Services, page_of_all
from doubleloop.api.jobs import JobAt, add_job_routes
from doubleloop.api.turns import in_turn
from doubleloop.api.waiting import WaitQuery
from doubleloop.services.models import final_models, lookup, updates
from doubleloop.services.models.final_models import ModelInfo, ModelRequest
from doubleloop.services.models.updates import UpdateRequest
from doubleloop.store.models import FinalModel

router = APIRouter(prefix="/v1", tags=["models"])


@router.post("/experiments/{id}/models", status_code=201)
def create_model(
    id: str,
    wanted: ModelRequest,
    service: Services,
    caller: Calling,
    request: Request,
    response: Response,
    idempotency_key: IdempotencyKey = None,
) -> ModelInfo:
    """Start a job that tunes a method on all rows, with the experiment's inner loop, and fits it."""
    model = final_models.create(service, id, wanted, caller.name, idempotency_key)
    response.headers["Location"] = request.url_for("get_model", model=model.id).path
    return model


@router.post("/models/{model}/updates", status_code=201, dependencies=[in_turn("predictions")])
def update_model(
    model: str,
    wanted: UpdateRequest,
    service: Services,
    caller: Calling,
    request: Request,
    response: Response,
    idempotency_key: IdempotencyKey = None,
) -> ModelInfo:
    """Refit a model's intercept, or its intercept and slope, on new rows. The answer is a new final model."""
    id = updates.create(service, model, wanted, caller.name, idempotency_key)
    response.headers["Location"] = request.url_for("get_model", model=id).path
    return final_models.get(service, id)


@router.get("/experiments/{id}/models")
def list_models(id: str, paging: Paged, service: Services, request: Request) -> Page[ModelInfo]:
    """List the final models that were made from this experiment."""
    return page_of_all(request, paging, final_models.listing(service, id))


class ModelQuery(WaitQuery):
    """The query parameters of a final model's description."""

    reference: list[str] = Field(
        [],
        max_length=100,
        description="A category to compare its column's others with, as in size:small. Default: the first.",
    )


@router.get("/models/{model}")
async def get_model(model: str, query: Annotated[ModelQuery, Query()], service: Services) -> ModelInfo:
    """Get a final model's status and description. `wait` holds the answer until its job ends."""
    await query.until_ended(service, model)
    return await run_in_threadpool(final_models.get, service, model, query.reference)


@router.get(
    "/models/{model}/model.skops", response_class=Response, responses={200: {"content": {"application/zip": {}}}}
)
@access("read", audited=True)  # Some models hold their training rows.
def download_model(model: str, service: Services) -> Response:
    """Download a skops file: a plain scikit-learn model that takes a DataFrame with the dataset's column names."""
    headers = {"Content-Disposition": f'attachment; filename="{model}.skops"'}
    return Response(lookup.skops_file(service, model), headers=headers, media_type="application/zip")


async def _model(model: str, service: Services) -> JobAt:
    return JobAt(model, partial(final_models.get, service, model))


add_job_routes(router, "/models/{model}", FinalModel, _model, ModelInfo)
