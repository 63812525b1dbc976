"""Links to plots, and the bundle, under /v1/experiments/{id}."""

import time
from datetime import datetime
from functools import partial
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from pydantic import BaseModel, Field

from doubleloop.api.access import access
from doubleloop.api.common import Calling, Parameters, Services
from doubleloop.api.links import signed_query
from doubleloop.api.queries import PlotQuery, plot_options
from doubleloop.api.results import plot_named
from doubleloop.api.serving import UNCHANGED, Served, file_route, idle_notices
from doubleloop.api.streaming import spooled_response
from doubleloop.rendering.figures import ImageFormat
from doubleloop.services.context import moment
from doubleloop.services.documents.bundle import write_bundle
from doubleloop.services.results.study import open_experiment
from doubleloop.spec.base import Notice

router = APIRouter(prefix="/v1/experiments/{id}", tags=["results"], responses=UNCHANGED)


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


class BundleQuery(Parameters):
    """The options of the bundle."""

    tables: bool = Field(False, description="Whether to include the typed data, which the script needs.")


@router.post("/plot-links", status_code=201)
@access("read", audited=True)
def create_plot_link(id: str, wanted: LinkRequest, service: Services, caller: Calling, request: Request) -> Link:
    """A URL that shows one plot without a key, as in an `<img>`, until it expires or this key is revoked."""
    view = open_experiment(service, id, wanted.filters())
    asked = plot_named(wanted.kind).asked(view, plot_options(wanted))
    asked.options.check(asked.view)
    options = wanted.model_dump(exclude={"kind", "format", "expires_in"}, exclude_defaults=True)
    path = f"/v1/experiments/{id}/plots/{wanted.kind}.{wanted.format}"
    expires = int(time.time()) + wanted.expires_in
    url = request.url_for("get_plot", id=id, kind=wanted.kind, format=wanted.format)
    return Link(
        url=f"{url}?{signed_query(caller, path, options, expires)}",
        expires_at=moment(expires),
        warnings=idle_notices(asked.without_effect),
    )


@router.get("/bundle.zip", **file_route("documents", "application/zip"))
@access("read", audited=True)
def get_bundle(id: str, query: Annotated[BundleQuery, Query()], service: Services, request: Request) -> Response:
    """The spec, splits, results and versions, and a script that recomputes the scores with scikit-learn alone."""
    view = open_experiment(service, id)
    served = Served.of(view, with_study=True)
    headers = served.headers(request) | served.file_header("bundle.zip")
    return spooled_response(
        partial(write_bundle, service=service, view=view, tables=query.tables), headers, "application/zip"
    )
