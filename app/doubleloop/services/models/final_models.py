"""The model to use afterwards: a method tuned and fitted on all rows.

It runs as a hidden experiment of one split that trains on every row, and so has the same leases, limits and fairness.
"""

import secrets
from contextlib import suppress
from typing import Any

import numpy as np
from pydantic import BaseModel, Field
from sqlalchemy import delete, select
from sqlalchemy.orm import Session, undefer

from doubleloop.errors import Conflict, Invalid, NotFound, quoted
from doubleloop.reports.rows import SummaryRow
from doubleloop.resampling.plan import OuterPlan, SplitFacts, plan_inner
from doubleloop.resampling.splits import Draw, Splits
from doubleloop.services.access.keys import Caller
from doubleloop.services.context import Service
from doubleloop.services.experiments import definition, lifecycle, submission
from doubleloop.services.experiments.resolve import PlannedEntry, Resolved
from doubleloop.services.experiments.status import Progress, Status
from doubleloop.services.models.warnings import of_external_rows, of_reading
from doubleloop.services.results import scores
from doubleloop.services.results.view import Filters, View
from doubleloop.spec.base import Name, Notice, Request, is_printable
from doubleloop.store.models import Experiment, OuterCell


class ModelRequest(Request):
    method: Name
    dataset: Name | None = Field(None, description="Needed if the experiment has several.")


class ModelInfo(BaseModel):
    id: str
    experiment: str
    dataset: str
    method: str
    status: Status
    progress: Progress
    error: str | None
    params: dict[str, Any] | None
    features: dict[str, str]
    categories: dict[str, list[str]] = Field(description="For each categorical feature, as the model spells them.")
    classes: list[str]
    performance: list[SummaryRow] = Field(description="The outer loop's estimate for this way of making a model.")
    versions: dict[str, str] | None
    warnings: list[Notice]


def create(
    service: Service, experiment: str, request: ModelRequest, owner: str | None, idempotency_key: str | None
) -> ModelInfo:
    view = View(service, experiment, Filters(request.dataset, request.method))
    job = Experiment(id=f"mo_{secrets.token_hex(8)}", name=request.method, owner=owner, parent=view.experiment.serial)
    asked = [experiment, request.model_dump()]
    return get(service, submission.accept_once(service, lambda: _resolve(view), job, idempotency_key, asked))


def _resolve(view: View) -> Resolved:
    track, *others = view.tracks()
    if others:
        raise Invalid.at("dataset", "The experiment has several datasets. Name the one to fit on.")
    if not view.complete or all(cell.error for cell in view.outer_cells(track)):
        raise Conflict("A model needs its outer estimate. Wait for the experiment, or choose a method with results.")
    entry, order, spec = track.entry, track.order, view.experiment.spec_json
    # The one test row is never scored.
    everything = Splits.of([Draw.joining(np.arange(len(entry.problem.y)), np.arange(1))])
    outer = OuterPlan(entry.outer, everything, [SplitFacts(0, len(entry.problem.y), 1, 0)], [])
    inner = plan_inner(entry.problem, outer, entry.inner, order.seed, entry.table, tuned=bool(order.candidates))
    own = spec | {"datasets": [spec["datasets"][entry.index]], "methods": [spec["methods"][track.method]]}
    planned = PlannedEntry(entry.dataset.serial, entry.problem, outer, inner)
    return Resolved(own, [order.method], [len(order.candidates)], [planned], [])


def listing(service: Service, experiment: str) -> list[ModelInfo]:
    with service.database.read() as session:
        own = select(Experiment.id).filter_by(parent=lifecycle.find(session, experiment).serial)
        ids = session.scalars(own.order_by(Experiment.serial)).all()
    found = []
    for id in ids:
        with suppress(NotFound):  # Deleted meanwhile.
            found.append(get(service, id))
    return found


def get(service: Service, id: str) -> ModelInfo:
    with service.database.read() as session:
        job, cell = find(session, id)
        (status,) = lifecycle.described(session, [job])
        parent = session.scalar(select(Experiment.id).filter_by(serial=job.parent)) or ""
    (entry,) = definition.load(service, job.serial).entries
    view = View(service, parent, Filters(entry.name, job.name))
    return ModelInfo(
        id=id,
        experiment=parent,
        dataset=entry.name,
        method=job.name,
        status=job.status,
        progress=status.progress,
        error=cell.error if cell else job.error,
        params=None if cell is None or cell.candidate is None else entry.orders[0].candidates[cell.candidate],
        features={column.name: column.type for column in entry.problem.features},
        categories=entry.categories,
        classes=entry.problem.classes,
        performance=scores.summary(view).rows(),
        versions=job.versions,
        warnings=[*status.warnings, *of_external_rows(next(view.tracks()).entry), *of_reading(entry)],
    )


def remove(service: Service, id: str, caller: Caller) -> None:
    with service.database.write() as session:
        job, _ = find(session, id)
        caller.require_owner(job.owner, "model")
        session.execute(delete(Experiment).filter_by(serial=job.serial))


def skops_file(service: Service, id: str) -> bytes:
    with service.database.read() as session:
        job, cell = find(session, id, with_file=True)
    if cell is None or cell.output is None:
        raise Conflict(f"The model is not fitted: its status is {job.status}. GET /v1/models/{id} says more.")
    return cell.output


def find(session: Session, id: str, *, with_file: bool = False) -> tuple[Experiment, OuterCell | None]:
    # Whole, as a column that is loaded later would fail if the row were deleted meanwhile.
    query = select(Experiment).options(undefer("*")).where(Experiment.id == id, Experiment.parent.is_not(None))
    if not is_printable(id) or (job := session.scalar(query)) is None:
        raise NotFound(f"There is no model {quoted(id)}. GET /v1/experiments/{{id}}/models lists an experiment's.")
    return job, session.get(OuterCell, (job.serial, 0, 0, 0), options=[undefer(OuterCell.output)] * with_file)
