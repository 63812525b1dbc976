"""External validation: a final model's scores on other datasets."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from pydantic import Field

from doubleloop.api.common import Calling, Page, Paged, Services, page_of
from doubleloop.api.images import IMAGES, ImageQuery
from doubleloop.api.turns import in_turn
from doubleloop.reports.plots.figures import ImageFormat
from doubleloop.services.models import evaluation_plots, evaluations
from doubleloop.services.models.evaluations import EvaluationInfo, EvaluationRequest
from doubleloop.spec.base import ColumnName

router = APIRouter(prefix="/v1/models/{model}/evaluations", tags=["models"])


class EvaluationPlotQuery(ImageQuery):
    """A plot's size and title, and the class that it shows."""

    label: ColumnName | None = Field(None, description="The class or label to show. Default: the positive one, or all.")


@router.post("", status_code=201)
def create_evaluation(
    model: str, wanted: EvaluationRequest, service: Services, caller: Calling, request: Request, response: Response
) -> EvaluationInfo:
    """Score a final model on another dataset. The same dataset again gives the same evaluation."""
    found = evaluations.create(service, model, wanted, caller.name)
    response.headers["Location"] = request.url_for("get_evaluation", model=model, evaluation=found.id).path
    return found


@router.get("")
def list_evaluations(model: str, paging: Paged, service: Services, request: Request) -> Page[EvaluationInfo]:
    """List a final model's evaluations, oldest first."""
    after = next(iter(paging.after()), 0)
    return page_of(request, evaluations.listing(service, model, after, paging.limit + 1), paging.limit)


@router.get("/{evaluation}")
def get_evaluation(model: str, evaluation: str, service: Services) -> EvaluationInfo:
    """Get one evaluation."""
    return evaluations.get(service, model, evaluation)


@router.delete("/{evaluation}", status_code=204)
def delete_evaluation(model: str, evaluation: str, service: Services, caller: Calling) -> None:
    """Delete one evaluation. The model and the dataset stay."""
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
