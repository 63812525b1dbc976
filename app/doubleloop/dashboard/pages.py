"""The pages, and the fragments that refresh parts of them."""

import io
from itertools import islice
from typing import Annotated, Any

from fastapi import APIRouter, Body, Query, Request, Response
from pydantic import ValidationError
from starlette.concurrency import run_in_threadpool

from doubleloop import demo
from doubleloop.api import problems
from doubleloop.api.access import access
from doubleloop.api.common import Calling, Services
from doubleloop.api.datasets import Uploaded
from doubleloop.api.turns import in_turn
from doubleloop.dashboard.rendering import page
from doubleloop.data.options import ReadOptions
from doubleloop.errors import Fault, Invalid, NotFound
from doubleloop.methods.defaults import default_method
from doubleloop.services import catalogue
from doubleloop.services.analyses import KINDS, jobs
from doubleloop.services.context import Service
from doubleloop.services.datasets import lookup, uploads
from doubleloop.services.datasets.info import DatasetInfo
from doubleloop.services.experiments import drafts, lifecycle, submission
from doubleloop.services.experiments.spec import ExperimentSpec
from doubleloop.services.experiments.status import ExperimentInfo
from doubleloop.services.report import html, performance, study
from doubleloop.services.report.draft import Draft
from doubleloop.services.results import downloads, failures, scores, tuning
from doubleloop.services.results.view import Filters, View
from doubleloop.spec.roles import Roles

router = APIRouter()

_PAGE = 50
_MOST_ROWS = 200


def _datasets(service: Service) -> list[DatasetInfo]:
    return [info for _, info in lookup.listing(service, 0, 1000, newest_first=True)]


@router.get("/")
def front(service: Services, request: Request, before: Annotated[int | None, Query(ge=0, lt=2**62)] = None) -> Response:
    """The front page: the experiments, newest first."""
    found = list(lifecycle.listing(service, before, _PAGE + 1, lifecycle.Wanted()))
    older = found[_PAGE - 1][0] if len(found) > _PAGE else None
    return page(request, "front.html", experiments=[info for _, info in found[:_PAGE]], older=older)


@router.post("/demo")
def start_demo(service: Services, caller: Calling) -> dict[str, str]:
    """Upload the demonstration's datasets, submit its experiment, and answer with the id."""
    for name, frame in demo.frames():
        file = io.BytesIO(frame.to_csv(index=False).encode())
        uploads.create(service, uploads.Upload(file, name, Roles(target=demo.TARGET), ReadOptions()), caller.name)
    return {"id": submission.submit(service, ExperimentSpec(**demo.SPEC), caller.name)}


@router.get("/upload")
def upload(service: Services, request: Request) -> Response:
    """The page with the upload form and the stored datasets."""
    return page(request, "upload.html", datasets=_datasets(service))


@router.post("/upload/preview")
@access("read", upload=True)
def preview(form: Uploaded, service: Services, request: Request) -> Response:
    """The fragment that shows how a file would be read, or why it cannot be."""
    try:
        return page(request, "preview.html", table=uploads.preview(service, form.upload()))
    except Invalid as error:
        return page(request, "preview.html", error=str(error))


@router.get("/new")
def new(service: Services, request: Request, dataset: str | None = None, like: str | None = None) -> Response:
    """The page that builds an experiment: from the defaults, or from the spec of the experiment `like`."""
    datasets = _datasets(service)
    task = next((each.task for each in datasets if dataset in (each.id, each.name)), None)
    try:
        spec = drafts.as_written(lifecycle.get(service, like).spec) if like else drafts.starting_spec(dataset, task)
    except NotFound:
        return page(request, "missing.html", 404, id=like)
    choices = {"datasets": datasets, "estimators": catalogue.estimators(), "metrics": catalogue.metrics()}
    return page(request, "new.html", spec=spec, default_method=default_method, **choices)


@router.post("/new/check", dependencies=[in_turn("checks")])
@access("read")
async def check(service: Services, request: Request, spec: Annotated[dict[str, Any], Body()]) -> Response:
    """As /v1/experiments/validate, but always 200: a form that is being filled in is no error."""
    try:
        found = await run_in_threadpool(submission.validate, service, ExperimentSpec.model_validate(spec))
        return Response(found.model_dump_json(), media_type="application/json")
    except ValidationError as error:
        refusal = Invalid(*(Fault(item["loc"], item["msg"]) for item in error.errors()))
    except Invalid as error:
        refusal = error
    return Response((await problems.invalid(request, refusal)).body, media_type="application/json")


@router.get("/experiments/{id}", dependencies=[in_turn("tables")])
def experiment(
    id: str, service: Services, request: Request, threshold: Annotated[float | None, Query(ge=0, le=1)] = None
) -> Response:
    """An experiment's page, with its progress and results."""
    try:
        return _experiment_page(request, lifecycle.get(service, id), View(service, id, Filters()), threshold)
    except NotFound:
        return page(request, "missing.html", 404, id=id)


def _experiment_page(request: Request, info: ExperimentInfo, view: View, threshold: float | None) -> Response:
    if info.status not in ("succeeded", "failed"):
        return page(request, "progress.html", info=info, tracks=list(islice(scores.filling(view), _MOST_ROWS)))
    draft = Draft(view, info, threshold, _MOST_ROWS)
    return page(
        request,
        "result.html",
        info=info,
        threshold=threshold,
        verdict=performance.verdict(draft),
        sections=[*html.results(draft), study.data(draft), draft.not_shown()],
        most=_MOST_ROWS,
        chosen=tuning.best_params(view).rows(_MOST_ROWS),
        failures=failures.grouped(view),
        downloads=list(downloads.tables_of(view)),
        **_analyses(view.service, view.id),
    )


@router.get("/experiments/{id}/analyses")
def analyses(id: str, service: Services, request: Request) -> Response:
    """The fragment that lists an experiment's analyses, with their progress."""
    return page(request, "analyses.html", **_analyses(service, id))


def _analyses(service: Service, id: str) -> dict[str, Any]:
    return {"id": id, "analyses": jobs.listing(service, id), "kinds": KINDS}
