"""The model to use afterwards."""

from typing import Annotated

from fastapi import APIRouter, Form, Request, Response
from pydantic import Field
from starlette.concurrency import run_in_threadpool

from doubleloop.api.access import access
from doubleloop.api.common import Calling, IdempotencyKey, Page, Paged, Services, page_of_all
from doubleloop.api.datasets import FileForm
from doubleloop.api.waiting import Waiting
from doubleloop.services.context import Service
from doubleloop.services.datasets.uploads import Upload
from doubleloop.services.models import final_models, predictions
from doubleloop.services.models.final_models import ModelInfo, ModelRequest
from doubleloop.services.models.predictions import FilePredictions, NewRows, Predictions
from doubleloop.spec.base import ColumnName
from doubleloop.spec.roles import Roles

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


@router.get("/experiments/{id}/models")
def list_models(id: str, paging: Paged, service: Services, request: Request) -> Page[ModelInfo]:
    """List the final models that were made from this experiment."""
    return page_of_all(request, paging, final_models.listing(service, id))


@router.get("/models/{model}")
async def get_model(model: str, query: Waiting, service: Services) -> ModelInfo:
    """Get a final model's status and description. `wait` holds the answer until its job ends."""
    await query.until_ended(service, model)
    return await run_in_threadpool(final_models.get, service, model)


@router.get(
    "/models/{model}/model.skops", response_class=Response, responses={200: {"content": {"application/zip": {}}}}
)
def download_model(model: str, service: Services) -> Response:
    """Download a skops file: a plain scikit-learn model that takes a DataFrame with the dataset's column names."""
    headers = {"Content-Disposition": f'attachment; filename="{model}.skops"'}
    return Response(final_models.skops_file(service, model), headers=headers, media_type="application/zip")


@router.delete("/models/{model}", status_code=204)
def delete_model(model: str, service: Services, caller: Calling) -> None:
    """Delete a final model, and stop its job if that is still running."""
    final_models.remove(service, model, caller)


@router.post("/models/{model}/predictions")
@access("read")
def predict(model: str, rows: NewRows, service: Services) -> Predictions:
    """Predict the target of new rows, each given as an object of values by column name."""
    return predictions.predict(service, model, rows)


class NewRowsForm(FileForm):
    """A file of rows to predict."""

    sample_id: ColumnName | None = Field(None, description="A column of identifiers, which the answer then carries.")

    def predictions(self, service: Service, model: str) -> FilePredictions:
        """What the model says of them."""
        upload = Upload(self.file.file, "new rows", Roles(sample_id=self.sample_id), self.read_options())
        return predictions.predict_file(service, model, upload)


NewFile = Annotated[NewRowsForm, Form(media_type="multipart/form-data")]


@router.post("/models/{model}/file-predictions")
@access("read", upload=True)
def predict_file(model: str, form: NewFile, service: Services) -> FilePredictions:
    """Predict the target of every row of a file, in any format that an upload takes. The file is not stored."""
    return form.predictions(service, model)
