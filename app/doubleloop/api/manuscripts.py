"""The manuscript and its supplement, as HTML and as Word: for an experiment, and for a final model."""

from dataclasses import replace
from itertools import product
from typing import Annotated, get_args

from fastapi import APIRouter, Query, Request, Response
from pydantic import Field

from doubleloop.api.common import Parameters, Services
from doubleloop.api.serving import UNCHANGED, Served, file_route
from doubleloop.services.documents import manuscripts
from doubleloop.services.documents.manuscripts import Format, Part
from doubleloop.services.results.study import open_experiment

router = APIRouter(prefix="/v1", tags=["results"], responses=UNCHANGED)

_MEDIA_TYPES = {"html": "text/html", "docx": "application/vnd.openxmlformats-officedocument.wordprocessingml.document"}
_PARTS = {"report": "the manuscript", "supplement": "the supplement, with the TRIPOD+AI checklist,"}
_FORMATS = {"html": "one self-contained HTML page", "docx": "a Word file"}


class ReportQuery(Parameters):
    """The options of a manuscript."""

    threshold: float | None = Field(
        None, ge=0, le=1, description="The risk at which to give sensitivity and the like. Default: the method's own."
    )


def _add_routes(part: Part, format: Format) -> None:
    file = f"{part}.{format}"
    disposition = "inline" if format == "html" else "attachment"
    name = part if format == "html" else f"{part}_{format}"
    route = file_route("documents", _MEDIA_TYPES[format])

    def of_experiment(id: str, query: Annotated[ReportQuery, Query()], service: Services, request: Request) -> Response:
        view = open_experiment(service, id)
        served = Served.of(view, with_study=True)
        headers = served.headers(request) | served.file_header(file, disposition)
        content = manuscripts.of_experiment(view, part, format, query.threshold)
        return Response(content, headers=headers, media_type=_MEDIA_TYPES[format])

    def of_model(model: str, query: Annotated[ReportQuery, Query()], service: Services, request: Request) -> Response:
        view = manuscripts.open_model(service, model)
        served = Served.of(view, with_study=True)
        served = replace(served, version=replace(served.version, id=model))
        headers = served.headers(request) | served.file_header(file, disposition)
        content = manuscripts.of_model(service, view, model, part, format, query.threshold)
        return Response(content, headers=headers, media_type=_MEDIA_TYPES[format])

    for path, route_name, endpoint, subject in (
        ("/experiments/{id}", f"get_{name}", of_experiment, "the comparison"),
        ("/models/{model}", f"get_model_{name}", of_model, "a final model"),
    ):
        description = f"Get {_PARTS[part]} of {subject} as {_FORMATS[format]}."
        router.add_api_route(f"{path}/{file}", endpoint, name=route_name, description=description, **route)


for each in product(get_args(Part), get_args(Format)):
    _add_routes(*each)
