"""Create, describe and delete final models."""

import secrets
from contextlib import suppress
from dataclasses import replace
from typing import Any

from pydantic import Field
from sqlalchemy import delete, select
from sqlalchemy.orm import Session, undefer

from doubleloop.errors import Conflict, Invalid, NotFound, quoted
from doubleloop.learners.terms import Terms
from doubleloop.reports.rows import SummaryRow
from doubleloop.resampling.plan import OuterPlan, SplitFacts, plan_inner
from doubleloop.resampling.splits import Splits
from doubleloop.services.access.keys import Caller
from doubleloop.services.context import Service
from doubleloop.services.experiments import definition, lookup
from doubleloop.services.experiments.definition import Entry
from doubleloop.services.experiments.plans import PlannedEntry, plan_rows
from doubleloop.services.experiments.records import stored_rounds
from doubleloop.services.experiments.status import Progress, Status, standings
from doubleloop.services.models.equation import Equation, equation_of
from doubleloop.services.models.fitted import with_needed_columns
from doubleloop.services.models.warnings import of_aggregation, of_external_rows, of_reading
from doubleloop.services.queue.accepting import NewJob, accept_once
from doubleloop.services.results import scores
from doubleloop.services.results.view import Filters, View
from doubleloop.spec.base import Name, Notice, Request, is_printable
from doubleloop.stages import OF_FINAL_MODEL
from doubleloop.store.models import Experiment, FinalFit, FinalModel
from doubleloop.tasks.problem import Aggregate
from doubleloop.tuning.base import Proposals


class ModelRequest(Request):
    """Which method to fit as a final model, and on which of the experiment's datasets."""

    method: Name
    dataset: Name | None = Field(None, description="Needed if the experiment has several.")


class ModelInfo(Equation):
    """A final model: its status, chosen parameters, features and estimated performance."""

    id: str
    experiment: str
    dataset: str
    method: str
    status: Status
    owner: str | None
    progress: Progress
    error: str | None
    params: dict[str, Any] | None
    features: dict[str, str] = Field(description="The columns that it needs, with their types.")
    categories: dict[str, list[str]] = Field(description="For each categorical feature, as the model spells them.")
    classes: list[str]
    aggregate: Aggregate | None = Field(description="If set, `performance` is by origin. Predictions are by row.")
    performance: list[SummaryRow] = Field(description="The outer loop's estimate for this way of making a model.")
    versions: dict[str, str] | None
    warnings: list[Notice]


def create(
    service: Service, experiment: str, request: ModelRequest, owner: str | None, idempotency_key: str | None
) -> ModelInfo:
    """Starts a job that tunes the method on all rows with the experiment's inner loop, and fits the winner."""
    view = View(service, experiment, Filters(request.dataset, request.method))
    asked = [experiment, request.model_dump()]
    return get(service, accept_once(service, lambda: _new_job(view), owner, idempotency_key, asked))


def _new_job(view: View) -> NewJob:
    validated, *others = view.tracks()
    if others:
        raise Invalid.at("dataset", "The experiment has several datasets. Name the one to fit on.")
    if validated.is_external:
        raise Invalid.at("method", "This takes new fits, and the method is trained elsewhere. Name another.")
    if not view.complete or all(cell.error for cell in view.outer_cells(validated)):
        raise Conflict("A model needs its outer estimate. Wait for the experiment, or choose a method with results.")
    entry = validated.entry
    track = validated.track
    rows = len(validated.entry.problem.y)
    outer = OuterPlan(entry.outer, Splits.of_everything(rows), [SplitFacts(0, rows, 0, 0)], [])
    inner = plan_inner(entry.problem, outer, entry.inner, track.seed, entry.table, tuned=track.tuner is not None)
    planned = PlannedEntry(entry.dataset.serial, entry.problem, outer, inner)
    model = FinalModel(
        id=f"mo_{secrets.token_hex(8)}",
        name=track.method.name,
        parent=view.experiment.serial,
        entry=entry.index,
        method=validated.method,
        warnings=[],
    )
    on_all_rows = replace(track, splits=planned.facts)
    return NewJob(
        model,
        {(entry.index, validated.method): [stage(on_all_rows) for stage in OF_FINAL_MODEL]},
        plan_rows({entry.index: planned}),
    )


def listing(service: Service, experiment: str) -> list[ModelInfo]:
    """The experiment's final models, oldest first."""
    with service.database.read() as session:
        own = select(FinalModel.id).filter_by(parent=lookup.find(session, experiment).serial)
        ids = session.scalars(own.order_by(FinalModel.serial)).all()
    found = []
    for id in ids:
        with suppress(NotFound):  # Deleted meanwhile.
            found.append(get(service, id))
    return found


def get(service: Service, id: str) -> ModelInfo:
    """The description of one final model."""
    with service.database.read() as session:
        job, cell = find(session, id)
        if (
            parent := session.execute(select(Experiment.id, Experiment.spec).filter_by(serial=job.parent)).first()
        ) is None:
            raise NotFound("The model's experiment was just deleted, and the model with it.")
        (status,) = standings(session, [(job, parent.spec)])
        entry = definition.load(service, job.serial).entries[job.entry]
        proposals = entry.tracks[job.method].fixed_proposals or Proposals(stored_rounds(session, entry, job.method, 0))
    view = View(service, parent.id, Filters(entry.name, job.name))
    seen = entry.seen_by(job.method)
    terms = Terms.from_bytes(cell.terms) if cell and cell.terms else None
    is_fitted = cell is not None and not cell.error
    equation = equation_of(terms, seen, entry.tracks[job.method].method) if is_fitted else Equation()
    entry = with_needed_columns(seen, cell)
    return ModelInfo(
        **dict(equation),
        id=id,
        experiment=parent.id,
        dataset=entry.name,
        method=job.name,
        status=job.status,
        owner=job.owner,
        progress=status.progress,
        error=cell.error if cell else job.error,
        params=None if cell is None or cell.candidate is None else proposals.candidates[cell.candidate],
        features={column.name: column.type for column in entry.problem.features},
        categories=entry.categories,
        classes=entry.problem.classes,
        aggregate=entry.problem.aggregate,
        performance=scores.summary(view).rows(),
        versions=job.versions,
        warnings=[
            *status.warnings,
            *of_external_rows(next(view.tracks()).entry),
            *of_aggregation(entry),
            *of_reading(entry),
        ],
    )


def entry_of(service: Service, job: FinalModel, cell: FinalFit | None) -> Entry:
    """The dataset that the model was fitted on, with only the columns that it needs."""
    return with_needed_columns(definition.load(service, job.serial).entries[job.entry].seen_by(job.method), cell)


def remove(service: Service, id: str, caller: Caller) -> None:
    """Deletes the final model, if the caller may change it."""
    with service.database.deleting() as session:
        job, _ = find(session, id)
        caller.require_owner(job.owner, "model")
        session.execute(delete(FinalModel).filter_by(serial=job.serial))


def skops_file(service: Service, id: str) -> bytes:
    """The fitted model as a skops file. Raises Conflict if it is not fitted."""
    with service.database.read() as session:
        job, cell = find(session, id, with_file=True)
    check_fitted(job, cell)
    assert cell is not None and cell.file is not None
    return cell.file


def check_fitted(job: FinalModel, cell: FinalFit | None) -> None:
    """Raises Conflict unless the model is fitted."""
    if cell is None or cell.error:
        raise Conflict(f"The model is not fitted: its status is {job.status}. GET /v1/models/{job.id} says more.")


def find(session: Session, id: str, *, with_file: bool = False) -> tuple[FinalModel, FinalFit | None]:
    """The model's job, and its fit once there is one. Raises NotFound."""
    # Whole, as a column that is loaded later would fail if the row were deleted meanwhile.
    query = select(FinalModel).options(undefer("*")).where(FinalModel.id == id)
    if not is_printable(id) or (job := session.scalar(query)) is None:
        raise NotFound(f"There is no model {quoted(id)}. GET /v1/experiments/{{id}}/models lists an experiment's.")
    return job, session.get(FinalFit, (job.serial, job.entry, job.method), options=[undefer(FinalFit.file)] * with_file)
