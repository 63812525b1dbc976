"""Uploading a table, and a stored dataset's page."""

from contextlib import suppress
from dataclasses import replace

from fastapi import APIRouter, Request, Response

from doubleloop.api.access import access
from doubleloop.api.common import Services
from doubleloop.api.datasets import Uploaded
from doubleloop.dashboard.rendering import MOST_ROWS, PageRoute, page
from doubleloop.errors import Invalid
from doubleloop.services.context import Service
from doubleloop.services.datasets import lookup, uploads
from doubleloop.services.datasets.composition import composition
from doubleloop.services.datasets.info import DatasetInfo
from doubleloop.services.experiments import lifecycle
from doubleloop.spec.roles import Roles

router = APIRouter(route_class=PageRoute)


def latest_datasets(service: Service) -> list[DatasetInfo]:
    """Those that a page offers, newest first."""
    return [info for _, info in lookup.listing(service, 0, 1000, newest_first=True)]


@router.get("/upload")
def upload(service: Services, request: Request) -> Response:
    """The page with the upload form and the stored datasets."""
    return page(request, "upload.html", datasets=latest_datasets(service))


@router.post("/upload/preview")
@access("read", upload=True)
def preview(form: Uploaded, service: Services, request: Request) -> Response:
    """The fragment that shows how a file would be read, and what is wrong, if anything."""
    given = form.upload()
    table = None
    try:
        return page(request, "preview.html", table=uploads.preview(service, given))
    except Invalid as error:
        # The fault may lie in the roles, and choosing others takes the names of the columns.
        if given.roles != Roles():
            given.file.seek(0)
            with suppress(Invalid):
                table = uploads.preview(service, replace(given, roles=Roles()))
        return page(request, "preview.html", table=table, error=error)


@router.get("/datasets/{id}")
def dataset(id: str, service: Services, request: Request) -> Response:
    """A dataset's classes, origins, columns and warnings, and the experiments that use it."""
    info = lookup.get(service, id)
    using = lifecycle.listing(service, None, MOST_ROWS, lifecycle.Wanted(dataset=info.id))
    return page(
        request,
        "dataset.html",
        info=info,
        composition=composition(service, info.id, MOST_ROWS),
        experiments=[each for _, each in using],
    )
