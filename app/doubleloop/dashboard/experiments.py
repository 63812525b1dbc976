"""The list of experiments, and an experiment's progress and results."""

import io
from itertools import islice
from typing import Any

from fastapi import APIRouter, Request, Response
from pydantic import Field

from doubleloop import demo
from doubleloop.api.common import Calling, Parameters, Services
from doubleloop.api.documents import ReportQuery
from doubleloop.api.turns import in_turn
from doubleloop.dashboard.explorer import plot_links
from doubleloop.dashboard.rendering import MOST_ROWS, PageRoute, checked, filled_in, page
from doubleloop.data.options import ReadOptions
from doubleloop.services.analyses import KINDS, jobs
from doubleloop.services.context import Service
from doubleloop.services.datasets import uploads
from doubleloop.services.experiments import lifecycle, submission
from doubleloop.services.experiments.spec import ExperimentSpec
from doubleloop.services.experiments.status import Status
from doubleloop.services.models import final_models
from doubleloop.services.report import html, performance, study
from doubleloop.services.report.draft import Draft
from doubleloop.services.results import failures, scores, tuning
from doubleloop.services.results.downloads import DOWNLOADS, tables_of
from doubleloop.services.results.view import Filters, View
from doubleloop.spec.base import Name
from doubleloop.spec.roles import Roles
from doubleloop.store.models import ACTIVE

router = APIRouter(route_class=PageRoute)

_PAGE = 50


class _Search(Parameters):
    search: Name | None = None
    status: Status | None = None
    before: int | None = Field(None, ge=0, lt=2**62)


@router.get("/")
def front(service: Services, request: Request) -> Response:
    """The experiments that match the search, newest first."""
    query = checked(_Search, {name: text for name, text in filled_in(request).items() if name in _Search.model_fields})
    wanted = lifecycle.Wanted(status=query.status, search=query.search)
    found = list(lifecycle.listing(service, query.before, _PAGE + 1, wanted))
    return page(
        request,
        "front.html",
        experiments=[info for _, info in found[:_PAGE]],
        older=found[_PAGE - 1][0] if len(found) > _PAGE else None,
        query=query.model_dump(exclude={"before"}, exclude_none=True),
    )


@router.post("/demo")
def start_demo(service: Services, caller: Calling) -> dict[str, str]:
    """Upload the demonstration's datasets, submit its experiment, and answer with the id."""
    for name, frame in demo.frames():
        file = io.BytesIO(frame.to_csv(index=False).encode())
        uploads.create(service, uploads.Upload(file, name, Roles(target=demo.TARGET), ReadOptions()), caller.name)
    return {"id": submission.submit(service, ExperimentSpec(**demo.SPEC), caller.name)}


@router.get("/experiments/{id}", dependencies=[in_turn("tables")])
def experiment(id: str, service: Services, request: Request) -> Response:
    """An experiment's page: its progress while it runs, and afterwards whatever results it has."""
    info = lifecycle.get(service, id)
    view = View(service, id, Filters())
    if info.status in ACTIVE:
        return page(request, "running.html", info=info, tracks=_filling(view))
    threshold = checked(ReportQuery, {"threshold": filled_in(request).get("threshold")}).threshold
    draft = Draft(view, info, threshold, MOST_ROWS)
    return page(
        request,
        "result.html",
        info=info,
        threshold=threshold,
        tracks=_filling(view) if info.status == "cancelled" else [],
        verdict=performance.verdict(draft),
        sections=[each for each in (*html.results(draft), study.data(draft), draft.not_shown()) if each.blocks],
        chosen=tuning.best_params(view).rows(MOST_ROWS),
        failures=failures.grouped(view),
        downloads={name: DOWNLOADS[name].title for name in tables_of(view)},
        plots=plot_links(view),
        external=view.external,
        **_jobs(service, id),
    )


@router.get("/experiments/{id}/progress", dependencies=[in_turn("tables")])
def progress(id: str, service: Services, request: Request) -> Response:
    """The fragment with an experiment's progress."""
    info = lifecycle.get(service, id)
    return page(request, "progress.html", info=info, tracks=_filling(View(service, id, Filters())))


@router.get("/experiments/{id}/analyses")
def analyses(id: str, service: Services, request: Request) -> Response:
    """The fragment that lists an experiment's analyses and final models, with their progress."""
    return page(request, "jobs.html", **_jobs(service, id))


def _filling(view: View) -> list[Any]:
    return list(islice(scores.filling(view), MOST_ROWS))


def _jobs(service: Service, id: str) -> dict[str, Any]:
    return {
        "id": id,
        "analyses": jobs.listing(service, id),
        "kinds": KINDS,
        "models": final_models.listing(service, id),
    }
