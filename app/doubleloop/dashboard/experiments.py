"""The list of experiments, and an experiment's progress and results."""

import io
from collections.abc import Iterator
from itertools import islice
from typing import Any

from fastapi import APIRouter, Request, Response
from pydantic import Field

from doubleloop import demo
from doubleloop.api.common import Calling, Parameters, Services
from doubleloop.api.manuscripts import ReportQuery
from doubleloop.api.turns import in_turn
from doubleloop.dashboard.rendering import MOST_ROWS, PageRoute, checked, filled_in, page
from doubleloop.data.options import ReadOptions
from doubleloop.experiment.spec import ExperimentSpec
from doubleloop.results import SECTIONS, TABLES, plots_of, tables_of
from doubleloop.results.analyses import ANALYSES
from doubleloop.results.answer.recommendation import recommended_track
from doubleloop.results.draft import Draft
from doubleloop.results.rows import OfMethod
from doubleloop.results.tuning.choices import BEST_PARAMS
from doubleloop.results.tuning.failures import failures_by_cause
from doubleloop.results.view import View
from doubleloop.services import analyses
from doubleloop.services.context import Service
from doubleloop.services.datasets import uploads
from doubleloop.services.experiments import lifecycle, submission
from doubleloop.services.experiments.listing import Wanted, listing
from doubleloop.services.experiments.status import Status
from doubleloop.services.models import final_models
from doubleloop.services.results.stored_cells import StoredCells
from doubleloop.services.results.study import open_experiment
from doubleloop.spec.base import Name
from doubleloop.spec.roles import Roles
from doubleloop.store.models import ACTIVE
from doubleloop.tasks.metrics.base import Score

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
    wanted = Wanted(status=query.status, search=query.search)
    matches = listing(service, query.before, _PAGE + 1, wanted)
    return page(
        request,
        "front.html",
        experiments=[info for _, info in matches[:_PAGE]],
        older=matches[_PAGE - 1][0] if len(matches) > _PAGE else None,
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
    if info.status in ACTIVE:
        return page(request, "running.html", info=info, tracks=_progress_by_track(service, id))
    threshold = checked(ReportQuery, {"threshold": filled_in(request).get("threshold")}).threshold
    view = open_experiment(service, id)
    # First, so that a job which ends while the page is written makes it load again.
    further_jobs = _jobs(service, id)
    in_order = [section for place in ("top", "body", "end") for section in SECTIONS if section.on_page == place]
    verdict, *sections = Draft(view, threshold, MOST_ROWS).write(in_order)
    return page(
        request,
        "result.html",
        info=info,
        threshold=threshold,
        tracks=_progress_by_track(service, id) if info.status == "cancelled" else [],
        verdict=verdict,
        recommended=_recommended(view),
        sections=sections,
        chosen=BEST_PARAMS.rows(view).as_list(MOST_ROWS),
        failures=failures_by_cause(view),
        tables=[(TABLES[name], rows) for name, rows in tables_of(view).items()],
        plots=plots_of(view),
        external=view.external,
        analysis_options=list(_analysis_options()),
        **further_jobs,
    )


@router.get("/experiments/{id}/progress", dependencies=[in_turn("tables")])
def progress(id: str, service: Services, request: Request) -> Response:
    """The fragment with an experiment's progress."""
    info = lifecycle.get(service, id)
    return page(request, "progress.html", info=info, tracks=_progress_by_track(service, id))


@router.get("/experiments/{id}/analyses")
def jobs_fragment(id: str, service: Services, request: Request) -> Response:
    """The fragment that lists an experiment's analyses and final models, with their progress."""
    return page(request, "jobs.html", **_jobs(service, id))


def _recommended(view: View) -> str | None:
    """The method that the forms start from: the one recommended for the first dataset."""
    track = recommended_track(view, view.entries[0])
    return track.spec.name if track else None


def _progress_by_track(service: Service, id: str) -> list[tuple[OfMethod, tuple[int, int], list[Score | None]]]:
    """For each track: its inner cells done and in all, and each split's first score if it has one yet."""
    cells = StoredCells(service, id)
    view = View(cells)
    tracks = []
    for track in islice(view.tracks(), MOST_ROWS):
        scores = {cell.split: view.score(track, cell, track.entry.metrics[0]) for cell in view.outer_cells(track)}
        inner = next(((stage.done, stage.total) for stage in cells.stages(track)[:-1]), (0, 0))
        tracks.append((track.names, inner, [scores.get(facts.split) for facts in track.entry.facts]))
    return tracks


def _analysis_options() -> Iterator[dict[str, str]]:
    """The form's field for each option of each kind of analysis, with the notation in which it is typed."""
    for kind, analysis in ANALYSES.items():
        for name, option in analysis.options.model_fields.items():
            example = option.default or (option.examples or [""])[0]
            if isinstance(example, dict):
                notation = "groups"
                hint = "; ".join(f"{group} = {', '.join(members)}" for group, members in example.items())
            elif isinstance(example, list):
                notation = "values"
                hint = ", ".join(f"{value:g}" for value in example)
            else:
                notation = "text" if isinstance(example, str) else "whole"
                hint = str(example)
            yield {"kind": kind, "name": name, "title": option.title or name, "notation": notation, "hint": hint}


def _jobs(service: Service, id: str) -> dict[str, Any]:
    return {
        "id": id,
        "owner": lifecycle.owner_of(service, id),
        "analyses": analyses.listing(service, id),
        "kinds": ANALYSES,
        "models": final_models.listing(service, id),
    }
