"""Create and describe analyses, and open their results."""

import json
import math
import secrets
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, create_model
from pydantic.fields import FieldInfo

from doubleloop.costs.rates import Unmeasured
from doubleloop.costs.tracks import FoldShares, TrackCosts
from doubleloop.errors import Conflict, Fault, Invalid, unknown
from doubleloop.rendering.typeset import sentences
from doubleloop.results.analyses import ANALYSES, base
from doubleloop.results.plain_names import plain
from doubleloop.results.source import Version
from doubleloop.results.view import Filters, TrackView, View
from doubleloop.services import jobs
from doubleloop.services.context import Service, moment
from doubleloop.services.estimates import Estimate, TrackWork, Workforce, shapes_of
from doubleloop.services.experiments import definition
from doubleloop.services.experiments.status import Progress, Status, job_states
from doubleloop.services.queue.accepting import NewJob, accept_once
from doubleloop.services.results.stored_cells import StoredCells, trained_track
from doubleloop.spec.base import Name, Notice, Request
from doubleloop.stages.base import Stage
from doubleloop.store.models import Analysis, Experiment

AnalysisName: Any = Literal[tuple(ANALYSES)]

_SHORTEST_TIMED_SECONDS = 0.5


class _OfEveryKind(Request):
    kind: AnalysisName
    method: Name
    dataset: Name | None = Field(None, description="Needed if the experiment has several.")
    metric: Name | None = Field(None, description="One of the experiment's. Default: the first.")


def _as_optional(kind: str, option: FieldInfo) -> tuple[Any, Any]:
    """One kind's option as a field of the request that all kinds share, where it is None unless it is given."""
    default = f"Default: {json.dumps(option.default)}." if option.default else None
    description = sentences(f"`{kind}`: {option.title}.", option.description, default)
    annotation: Any = Annotated[option.annotation, *option.metadata] if option.metadata else option.annotation
    return annotation | None, Field(None, description=description)


_OPTIONS: dict[str, Any] = {
    name: _as_optional(kind, option)
    for kind, analysis in ANALYSES.items()
    for name, option in analysis.options.model_fields.items()
}
AnalysisRequest: Any = create_model(
    "AnalysisRequest",
    __base__=_OfEveryKind,
    __doc__="Which question to ask of which method. An option that the kind does not take is refused.",
    **_OPTIONS,
)


class AnalysisInfo(BaseModel):
    """An analysis: what it asks, its status and warnings, and once it has succeeded its verdict."""

    id: str
    kind: AnalysisName
    experiment: str
    dataset: str
    method: str
    metric: str
    options: dict[str, Any] = Field(description="The kind's own, with their defaults.")
    status: Status
    owner: str | None
    progress: Progress
    failed_cells: int
    reused_cells: int
    estimated_seconds: float | None = Field(description="The whole time, as it was estimated at submission.")
    seconds_left: float | None
    error: str | None
    verdict: str | None
    warnings: list[Notice]
    created_at: datetime


@dataclass(frozen=True)
class AnalysisResults:
    """What is finished of an analysis, with what it takes to serve that."""

    analysis: base.Analysis[Any]
    name: str
    version: Version
    complete: bool


def create(
    service: Service, experiment: str, request: AnalysisRequest, owner: str | None, idempotency_key: str | None
) -> AnalysisInfo:
    """Checks the request against the finished experiment, and queues the analysis."""
    cells = StoredCells(service, experiment)

    def make() -> NewJob:
        return _new_job(service, cells, request)[0]

    return get(service, accept_once(service, make, owner, idempotency_key, [experiment, request.model_dump()]))


def validate(service: Service, experiment: str, request: AnalysisRequest) -> Estimate:
    """Checks the request as `create` would, and stores nothing."""
    return _new_job(service, StoredCells(service, experiment), request)[1]


def _new_job(service: Service, cells: StoredCells, request: AnalysisRequest) -> tuple[NewJob, Estimate]:
    view = View(cells, Filters(request.dataset, request.method, metric=request.metric))
    kind = ANALYSES[request.kind]
    taken = list(kind.options.model_fields)
    given = request.model_dump(exclude_none=True, include=set(_OPTIONS))
    if foreign := [name for name in given if name not in taken]:
        raise Invalid(*(Fault((name,), f"{request.kind} takes no {name}. Leave it out.") for name in foreign))
    track = trained_track(view, "analyse")
    metric = view.metrics(track.entry)[0]
    if metric not in track.entry.metrics:
        raise Invalid.at("metric", unknown("metric of this experiment:", metric, track.entry.metrics))
    settings, notices = kind.resolve(kind.options(**given), view, track, metric)
    settings["metric"] = metric
    stage = kind.stage(track.track, settings)
    limit = service.settings.max_experiment_cells
    if stage.cells > limit:
        raise Invalid.at(taken[0], f"That makes {stage.cells:,} cells, and the limit is {limit:,}. Ask for fewer.")
    estimate = _estimate(service, cells, track, stage, f"ask for fewer {taken[0]}")
    estimate.warnings += notices
    job = Analysis(
        id=f"an_{secrets.token_hex(8)}",
        name=request.kind,
        project=cells.project,
        parent=cells.serial,
        entry=track.entry.index,
        method=track.method,
        spec=settings,
        warnings=[notice.model_dump() for notice in estimate.warnings],
        estimated_seconds=estimate.estimated_seconds,
    )
    return NewJob(job, {(track.entry.index, track.method): [stage]}), estimate


def _estimate(service: Service, cells: StoredCells, track: TrackView, stage: Stage, fewer: str) -> Estimate:
    """The analysis's estimate, corrected by what the method's fits took in the experiment."""
    entry = track.entry
    shortcuts = definition.load(service, cells.serial).shortcuts
    workforce = Workforce.of(service, stage.track.distributions(), shortcuts=shortcuts)
    facts = entry.facts[len(entry.facts) // 2]
    folds = FoldShares.of(entry.folds(facts.split), facts.train_rows) if facts.folds else FoldShares(1, 0)
    costs = TrackCosts(stage.track, shapes_of(entry.problem, entry.table), folds, workforce.trainer)
    correction = 1.0
    timed = cells.seconds(track)
    # Very short times say more about the start of a trainer than about its fits.
    if _SHORTEST_TIMED_SECONDS < timed < math.inf:
        with suppress(Unmeasured):
            correction = timed * workforce.capacity.speed / (costs.double_loop().seconds * len(entry.facts))
    return workforce.estimate([TrackWork(entry.name, [stage], costs, correction)], fewer)


def get(service: Service, id: str) -> AnalysisInfo:
    """The description of one analysis."""
    with service.database.read() as session:
        job, experiment = jobs.lineage(session, jobs.find(session, Analysis, id))
        (state,) = job_states(session, [(job, experiment.spec)])
    verdict = None
    if job.status == "succeeded":
        verdict = service.verdicts.get(id, lambda: results(service, id).analysis.verdict())
    return AnalysisInfo(
        id=id,
        kind=job.name,
        experiment=experiment.id,
        dataset=experiment.spec["datasets"][job.entry]["name"],
        method=experiment.spec["methods"][job.method]["name"],
        metric=job.spec["metric"],
        options={name: job.spec[name] for name in ANALYSES[job.name].options.model_fields},
        status=job.status,
        owner=job.owner,
        progress=state.progress,
        failed_cells=job.failed,
        reused_cells=job.reused,
        estimated_seconds=job.estimated_seconds,
        seconds_left=state.seconds_left,
        error=job.error,
        verdict=verdict,
        warnings=state.warnings,
        created_at=moment(job.created_at),
    )


def listing(service: Service, experiment: str) -> list[AnalysisInfo]:
    """The experiment's analyses, oldest first."""
    return jobs.of_parent(service, Analysis, Experiment, experiment, partial(get, service))


def results(service: Service, id: str) -> AnalysisResults:
    """What is finished of the analysis."""
    with service.database.read() as session:
        job, experiment = jobs.lineage(session, jobs.find(session, Analysis, id))
    source = StoredCells(service, experiment.id)
    track = TrackView(source.entries[job.entry], job.method)
    cells = source.analysis_cells(track, job.serial)
    # Cells that were removed meanwhile would pass for a smaller result.
    if len(cells) < job.done:
        raise Conflict("The analysis was deleted or started over while its results were being read. Fetch them again.")
    warnings = [Notice(**warning) for warning in job.warnings]
    analysis = ANALYSES[job.name](track, job.spec, cells, warnings, f"/v1/analyses/{id}")
    analysis.reword = plain(View(source))
    version = Version(id, f"{job.done} {job.versions} {source.words}", job.restarts)
    return AnalysisResults(analysis, f"{experiment.name} {job.name}", version, job.done == job.total)
