"""The tables and plots under /v1/experiments/{id}."""

import time
from collections.abc import Callable
from datetime import datetime
from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response
from pydantic import BaseModel, Field

from doubleloop.api.common import Calling, Services
from doubleloop.api.links import signed_query
from doubleloop.api.tables import ResultPage, TableQuery, WeightedQuery, WideTable, answer, open_view, result_headers
from doubleloop.reports import rows
from doubleloop.reports.figures import ImageFormat, Look
from doubleloop.services.context import moment
from doubleloop.services.results import plots, predictions, scores, splits, tuning
from doubleloop.services.results.view import View
from doubleloop.spec.base import Name

router = APIRouter(
    prefix="/v1/experiments/{id}", tags=["results"], responses={304: {"description": "Unchanged since that ETag"}}
)

_IMAGES = {"png": "image/png", "svg": "image/svg+xml", "pdf": "application/pdf"}


class ScoreQuery(WeightedQuery, TableQuery):
    pass


class GroupQuery(ScoreQuery):
    by: str | None = Field(None, description="The column to group by. Default: the origin.")


class SplitQuery(TableQuery):
    inner: bool = Field(True, description="Whether to list the inner folds too.")


class PlotQuery(WeightedQuery):
    title: Name | None = None
    width: float | None = Field(None, ge=2, le=40, description="In inches.")
    height: float | None = Field(None, ge=1.5, le=40, description="In inches.")
    dpi: int = Field(150, ge=50, le=1200)


class LinkRequest(PlotQuery):
    """A plot, with any of its options."""

    kind: str = "boxplot"
    format: ImageFormat = "png"
    expires_in: int = Field(3600, ge=1, le=366 * 86_400, description="In seconds.")


class Link(BaseModel):
    url: str
    expires_at: datetime


Plain = Annotated[TableQuery, Query()]
Scored = Annotated[ScoreQuery, Query()]


def _table(path: str, page: Any) -> Callable[[Callable[..., Response]], object]:
    return router.get(path, response_model=page, responses={200: {"content": {"text/csv": {}}}})


@_table("/scores", ResultPage[rows.ScoreRow] | WideTable)
def get_scores(id: str, query: Scored, request: Request) -> Response:
    """Test scores by split. The wide layout shows one metric: by default, the first."""
    view = open_view(request, id, query)
    return answer(request, query, view, scores.scores(view))


@_table("/summary", ResultPage[rows.SummaryRow] | WideTable)
def get_summary(id: str, query: Scored, request: Request) -> Response:
    """Means over the splits with corrected 95% intervals, and the scores of all test predictions pooled."""
    view = open_view(request, id, query)
    return answer(request, query, view, scores.summary(view))


@_table("/group-scores", ResultPage[rows.GroupScoreRow] | WideTable)
def get_group_scores(id: str, query: Annotated[GroupQuery, Query()], request: Request) -> Response:
    """Pooled scores for each origin, or for each value of another column."""
    view = open_view(request, id, query)
    return answer(request, query, view, scores.group_scores(view, query.by))


@_table("/best-params", ResultPage[rows.BestParamsRow] | WideTable)
def get_best_params(id: str, query: Plain, request: Request) -> Response:
    """The hyperparameters chosen on each split, for the methods that are tuned."""
    view = open_view(request, id, query)
    return answer(request, query, view, tuning.best_params(view))


@_table("/cv-scores", ResultPage[rows.CvScoreRow] | WideTable)
def get_cv_scores(id: str, query: Plain, request: Request) -> Response:
    """Every inner cell, by split, fold and candidate."""
    view = open_view(request, id, query)
    return answer(request, query, view, tuning.cv_scores(view))


@_table("/failures", ResultPage[rows.FailureRow])
def get_failures(id: str, query: Plain, request: Request) -> Response:
    """Every cell that failed, with its message."""
    view = open_view(request, id, query)
    return answer(request, query, view, tuning.failures(view))


@_table("/splits", ResultPage[rows.SplitRow])
def get_splits(id: str, query: Annotated[SplitQuery, Query()], request: Request) -> Response:
    """The rows, origins and class counts on each side of each split and fold."""
    view = open_view(request, id, query)
    return answer(request, query, view, splits.splits(view, inner=query.inner))


@_table("/confusion", ResultPage[rows.ConfusionRow])
def get_confusion(id: str, query: Plain, request: Request) -> Response:
    """Summed over the splits, or for one. `matrix[i][j]` counts class `labels[i]` predicted as `labels[j]`."""
    view = open_view(request, id, query)
    return answer(request, query, view, predictions.confusion(view))


@_table("/predictions", ResultPage[rows.PredictionRow])
def get_predictions(id: str, query: Plain, request: Request) -> Response:
    """Each test row's truth, prediction and class scores."""
    view = open_view(request, id, query)
    return answer(request, query, view, predictions.predictions(view))


@router.get(
    "/plots/{kind}.{format}",
    response_class=Response,
    responses={200: {"content": {media_type: {} for media_type in _IMAGES.values()}}},
)
def get_plot(
    id: str, kind: str, format: ImageFormat, query: Annotated[PlotQuery, Query()], request: Request
) -> Response:
    view = open_view(request, id, query)
    image = plots.plot(view, kind, format, Look(query.title, query.width, query.height, query.dpi))
    return Response(image, headers=result_headers(request, view), media_type=_IMAGES[format])


@router.post("/plot-links", status_code=201)
def create_plot_link(id: str, wanted: LinkRequest, service: Services, caller: Calling, request: Request) -> Link:
    """A URL that shows one plot without a key, as in an `<img>`, until it expires or this key is revoked."""
    View(service, id, wanted.filters())
    plots.check_kind(wanted.kind)
    options = wanted.model_dump(exclude={"kind", "format", "expires_in"}, exclude_defaults=True)
    path, expires = f"/v1/experiments/{id}/plots/{wanted.kind}.{wanted.format}", int(time.time()) + wanted.expires_in
    url = request.url_for("get_plot", id=id, kind=wanted.kind, format=wanted.format)
    return Link(url=f"{url}?{signed_query(caller, path, options, expires)}", expires_at=moment(expires))
