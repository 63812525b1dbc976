"""Plots, the report and the bundle, under /v1/experiments/{id}."""

import time
from datetime import datetime
from functools import partial
from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import HTMLResponse
from pydantic import BaseModel, Field

from doubleloop.api.access import access
from doubleloop.api.common import Calling, Parameters, Services
from doubleloop.api.images import IMAGES, ImageQuery
from doubleloop.api.links import signed_query
from doubleloop.api.streaming import spooled_response
from doubleloop.api.tables import (
    UNCHANGED,
    FilterQuery,
    Rope,
    WeightedQuery,
    idle_notices,
    named_file,
    open_view,
    result_headers,
)
from doubleloop.api.turns import in_turn
from doubleloop.reports.plots.figures import ImageFormat
from doubleloop.reports.rows import Scope
from doubleloop.services.context import moment
from doubleloop.services.report.html import report
from doubleloop.services.results import bundle, plots
from doubleloop.services.results.options import Subject
from doubleloop.services.results.view import View
from doubleloop.spec.base import ColumnName, Notice

router = APIRouter(prefix="/v1/experiments/{id}", tags=["results"], responses=UNCHANGED)


class PlotQuery(ImageQuery, WeightedQuery):
    """A plot's filters, size and title, and the options that only some kinds take."""

    label: ColumnName | None = Field(None, description="Curves: the class to show. `confusion`: one of several labels.")
    by: ColumnName | None = Field(None, description="`origins` and curves: the column to group by.")
    rope: Rope = None
    scope: Scope | None = Field(None, description="For `differences`: as for /comparison.")

    def subject(self) -> Subject:
        """The options that only some plots have."""
        return Subject(self.label, self.by, self.rope, self.scope)


class LinkRequest(PlotQuery):
    """A plot, with any of its options."""

    kind: str = "boxplot"
    format: ImageFormat = "png"
    expires_in: int = Field(3600, ge=1, le=366 * 86_400, description="In seconds.")


class Link(BaseModel):
    """A signed URL of one plot, and when it stops working."""

    url: str
    expires_at: datetime
    warnings: list[Notice] = Field([], description="Of options that have no effect on this plot.")


class ReportQuery(Parameters):
    """The options of the report."""

    threshold: float | None = Field(None, ge=0, le=1, description="The risk at which to give sensitivity and the like.")


class BundleQuery(Parameters):
    """The options of the bundle."""

    tables: bool = Field(False, description="Whether to include the typed data, which the script needs.")


def _file(queue: str, *media_types: str) -> dict[str, Any]:
    content: dict[str, Any] = {each: {} for each in media_types}
    return {"response_class": Response, "responses": {200: {"content": content}}, "dependencies": [in_turn(queue)]}


@router.get(
    "/plots/{kind}.{format}", description=f"The kinds: {', '.join(plots.PLOTS)}.", **_file("plots", *IMAGES.values())
)
def get_plot(
    id: str, kind: str, format: ImageFormat, query: Annotated[PlotQuery, Query()], request: Request
) -> Response:
    """Draw one plot of an experiment's results."""
    view = open_view(request, id, query)
    image = plots.plot(view, kind, format, query.look(), query.subject())
    return Response(
        image,
        headers=result_headers(request, view) | named_file(view, f"{kind}.{format}", "inline"),
        media_type=IMAGES[format],
    )


@router.post("/plot-links", status_code=201)
@access("read")
def create_plot_link(id: str, wanted: LinkRequest, service: Services, caller: Calling, request: Request) -> Link:
    """A URL that shows one plot without a key, as in an `<img>`, until it expires or this key is revoked."""
    view = View(service, id, wanted.filters())
    plots.check(view, wanted.kind, wanted.subject())
    options = wanted.model_dump(exclude={"kind", "format", "expires_in"}, exclude_defaults=True)
    path = f"/v1/experiments/{id}/plots/{wanted.kind}.{wanted.format}"
    expires = int(time.time()) + wanted.expires_in
    url = request.url_for("get_plot", id=id, kind=wanted.kind, format=wanted.format)
    return Link(
        url=f"{url}?{signed_query(caller, path, options, expires)}",
        expires_at=moment(expires),
        warnings=idle_notices(view.idle_options),
    )


@router.get("/report.html", **_file("documents", "text/html"))
def get_report(id: str, query: Annotated[ReportQuery, Query()], request: Request) -> Response:
    """Get the report: one self-contained HTML page that drafts a paper's methods and results."""
    view = open_view(request, id, FilterQuery(), with_additions=True)
    return HTMLResponse(
        report(view, query.threshold), headers=result_headers(request, view) | named_file(view, "report.html", "inline")
    )


@router.get("/bundle.zip", **_file("documents", "application/zip"))
def get_bundle(id: str, query: Annotated[BundleQuery, Query()], request: Request) -> Response:
    """The spec, splits, results and versions, and a script that recomputes the scores with scikit-learn alone."""
    view = open_view(request, id, FilterQuery(), with_additions=True)
    write = partial(bundle.write_bundle, view=view, tables=query.tables)
    return spooled_response(write, result_headers(request, view) | named_file(view, "bundle.zip"), "application/zip")
