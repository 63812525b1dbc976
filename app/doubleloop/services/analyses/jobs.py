"""Create, describe, cancel, resume and delete analyses."""

import secrets
from contextlib import suppress
from datetime import datetime
from typing import Any

from pydantic import BaseModel, Field
from sqlalchemy import delete, select
from sqlalchemy.orm import Session, undefer

from doubleloop.errors import Conflict, Fault, Invalid, NotFound, quoted
from doubleloop.reports.plots.figures import ImageFormat, Look, render
from doubleloop.services.access.keys import Caller
from doubleloop.services.analyses import KINDS
from doubleloop.services.analyses.base import Kind
from doubleloop.services.analyses.spec import AnalysisRequest, KindName
from doubleloop.services.context import Service, moment
from doubleloop.services.experiments import definition, lookup
from doubleloop.services.experiments.status import Progress, Status, standings
from doubleloop.services.queue import control
from doubleloop.services.queue.accepting import NewJob, accept_once
from doubleloop.services.results.view import Filters, View
from doubleloop.spec.base import Notice, is_printable
from doubleloop.store.models import Analysis, Experiment

_OF_EVERY_KIND = ("kind", "method", "dataset", "metric")


class AnalysisInfo(BaseModel):
    """An analysis: what it asks, its status and warnings, and once it has succeeded its verdict."""

    id: str
    kind: KindName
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
    seconds_left: float | None
    error: str | None
    verdict: str | None
    warnings: list[Notice]
    created_at: datetime


def create(
    service: Service, experiment: str, request: AnalysisRequest, owner: str | None, idempotency_key: str | None
) -> AnalysisInfo:
    """Checks the request against the finished experiment, and queues the analysis."""
    view = View(service, experiment, Filters(request.dataset, request.method, metric=request.metric))
    asked = [experiment, request.model_dump()]
    return get(service, accept_once(service, lambda: _new_job(view, request), owner, idempotency_key, asked))


def _new_job(view: View, request: AnalysisRequest) -> NewJob:
    kind = KINDS[request.kind]
    given = request.model_dump(exclude_none=True, exclude=set(_OF_EVERY_KIND))
    if idle := [name for name in given if name not in kind.takes]:
        raise Invalid(*(Fault((name,), f"{request.kind} takes no {name}. Leave it out.") for name in idle))
    track, *others = view.tracks()
    if others:
        raise Invalid.at("dataset", "The experiment has several datasets. Name the one to analyse.")
    if track.is_external:
        raise Invalid.at("method", "This takes new fits, and the method is trained elsewhere. Name another.")
    if not view.complete or all(cell.error for cell in view.outer_cells(track)):
        raise Conflict("An analysis needs the method's results. Wait for the experiment, or choose a method with some.")
    metric = view.metrics(track.entry)[0][1]
    options, notices = kind.resolve(request, view, track, metric)
    stage = kind.stage(track.track, options := options | {"metric": metric})
    if stage.cells > (limit := view.service.settings.max_experiment_cells):
        raise Invalid.at(kind.takes[0], f"That makes {stage.cells:,} cells, and the limit is {limit:,}. Ask for fewer.")
    job = Analysis(
        id=f"an_{secrets.token_hex(8)}",
        name=request.kind,
        parent=view.experiment.serial,
        entry=track.entry.index,
        method=track.method,
        spec=options,
        warnings=[notice.model_dump() for notice in notices],
    )
    return NewJob(job, {(track.entry.index, track.method): [stage]})


def get(service: Service, id: str) -> AnalysisInfo:
    """The description of one analysis."""
    with service.database.read() as session:
        job = _find(session, id)
        parent = _parent(session, job)
        (standing,) = standings(session, [(job, parent.spec)])
    return AnalysisInfo(
        id=id,
        kind=job.name,
        experiment=parent.id,
        dataset=parent.spec["datasets"][job.entry]["name"],
        method=parent.spec["methods"][job.method]["name"],
        metric=job.spec["metric"],
        options={name: job.spec[name] for name in KINDS[job.name].takes},
        status=job.status,
        owner=job.owner,
        progress=standing.progress,
        failed_cells=job.failed,
        reused_cells=job.reused,
        seconds_left=standing.seconds_left,
        error=job.error,
        verdict=_verdict(service, job, parent.id),
        warnings=standing.warnings,
        created_at=moment(job.created_at),
    )


def _verdict(service: Service, job: Analysis, experiment: str) -> str | None:
    if job.status != "succeeded":
        return None
    return service.verdicts.get(job.id, lambda: _results(service, job, experiment).verdict())


def results(service: Service, id: str) -> Kind:
    """What is finished of the analysis."""
    with service.database.read() as session:
        job = _find(session, id)
        experiment = _parent(session, job).id
    return _results(service, job, experiment)


def _results(service: Service, job: Analysis, experiment: str) -> Kind:
    defined = definition.load(service, job.parent)
    view = View(service, experiment, Filters(defined.entries[job.entry].name, defined.methods[job.method].name))
    found = KINDS[job.name](job, view)
    # Cells that were removed meanwhile would pass for a smaller result.
    if len(found.cells) < job.done:
        raise Conflict("The analysis was deleted or started over while its results were being read. Fetch them again.")
    return found


def plot(found: Kind, format: ImageFormat, look: Look) -> bytes:
    """The analysis's plot as an image."""
    if not found.has_scores:
        raise Conflict(f"No cell has a score to draw yet. GET /v1/analyses/{found.job.id} says more.")
    return render(found.draw, format, look, complete=found.complete, remark=None)


def listing(service: Service, experiment: str) -> list[AnalysisInfo]:
    """The experiment's analyses, oldest first."""
    with service.database.read() as session:
        own = select(Analysis.id).filter_by(parent=lookup.find(session, experiment).serial)
        ids = session.scalars(own.order_by(Analysis.serial)).all()
    found = []
    for id in ids:
        with suppress(NotFound):  # Deleted meanwhile.
            found.append(get(service, id))
    return found


def cancel(service: Service, id: str, caller: Caller) -> AnalysisInfo:
    """Stops an unfinished analysis, and keeps its finished cells."""
    with service.database.write() as session:
        control.cancel(session, _to_change(session, id, caller))
    return get(service, id)


def resume(service: Service, id: str, caller: Caller) -> AnalysisInfo:
    """Queues a cancelled analysis again."""
    with service.database.write() as session:
        control.resume(service, session, _to_change(session, id, caller))
    service.work_may_be_ready.set()
    return get(service, id)


def remove(service: Service, id: str, caller: Caller) -> None:
    """Deletes the analysis, if the caller may change it."""
    with service.database.deleting() as session:
        session.execute(delete(Analysis).filter_by(serial=_to_change(session, id, caller).serial))


def _to_change(session: Session, id: str, caller: Caller) -> Analysis:
    job = _find(session, id, lock=True)
    caller.require_owner(job.owner, "analysis")
    return job


def _find(session: Session, id: str, *, lock: bool = False) -> Analysis:
    query = select(Analysis).where(Analysis.id == id)
    query = query.with_for_update() if lock else query.options(undefer("*"))
    if not is_printable(id) or (job := session.scalar(query)) is None:
        raise NotFound(f"There is no analysis {quoted(id)}. GET /v1/experiments/{{id}}/analyses lists an experiment's.")
    return job


def _parent(session: Session, job: Analysis) -> Any:
    if (found := session.execute(select(Experiment.id, Experiment.spec).filter_by(serial=job.parent)).first()) is None:
        raise NotFound("The experiment was just deleted, and its analyses with it.")
    return found
