"""Create and describe final models."""

import secrets
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from pydantic import Field

from doubleloop.learners.terms import Terms
from doubleloop.prediction.cox_summary import CoxFindings, CoxSummary
from doubleloop.prediction.lineage import Update
from doubleloop.resampling.plan import OuterPlan, plan_inner
from doubleloop.resampling.splits import SplitFacts, Splits
from doubleloop.results.scores.summary import SUMMARY, SummaryRow
from doubleloop.results.view import Filters, View, main_metric
from doubleloop.services import jobs
from doubleloop.services.context import Service
from doubleloop.services.experiments import definition
from doubleloop.services.experiments.plans import PlannedEntry, plan_rows
from doubleloop.services.experiments.status import Progress, Status, job_states
from doubleloop.services.models import cox
from doubleloop.services.models.equation import Equation, equation_of, with_references
from doubleloop.services.models.expectation import Expected, after_update, expected_of
from doubleloop.services.models.fitted import fitted_method, has_exact_score, updates_of, with_needed_columns
from doubleloop.services.models.lookup import find
from doubleloop.services.models.parameters import ModelThreshold, params_of, threshold_of
from doubleloop.services.models.warnings import of_aggregation, of_external_rows, of_reading
from doubleloop.services.queue.accepting import NewJob, accept_once
from doubleloop.services.results.stored_cells import StoredCells, trained_track
from doubleloop.spec.base import Name, Notice, Request
from doubleloop.stages import OF_FINAL_MODEL
from doubleloop.store.models import Experiment, FinalModel
from doubleloop.tasks.problem import Aggregate


class ModelRequest(Request):
    """Which method to fit as a final model, and on which of the experiment's datasets."""

    method: Name
    dataset: Name | None = Field(None, description="Needed if the experiment has several.")


class ModelInfo(Equation, CoxFindings, ModelThreshold, Expected):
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
    updated_from: Update | None = Field(description="Where it came from, if it is an update of another model.")
    features: dict[str, str] = Field(description="The columns that it needs, with their types.")
    categories: dict[str, list[str]] = Field(description="For each categorical feature, as the model spells them.")
    classes: list[str]
    aggregate: Aggregate | None = Field(description="If set, `performance` is by origin. Predictions are by row.")
    performance: list[SummaryRow] = Field(
        description="Its method's test scores, with no allowance for its choice; or an update's cross-validated ones."
    )
    versions: dict[str, str] | None
    warnings: list[Notice]


def create(
    service: Service, experiment: str, request: ModelRequest, owner: str | None, idempotency_key: str | None
) -> ModelInfo:
    """Starts a job that tunes the method on all rows with the experiment's inner loop, and fits the winner."""
    cells = StoredCells(service, experiment)
    make = partial(_new_job, cells, View(cells, Filters(request.dataset, request.method)))
    return get(service, accept_once(service, make, owner, idempotency_key, [experiment, request.model_dump()]))


def _new_job(cells: StoredCells, view: View) -> NewJob:
    validated = trained_track(view, "fit on")
    entry = cells.definition.entries[validated.entry.index]
    track = validated.track
    rows = len(validated.entry.problem.y)
    outer = OuterPlan(entry.outer, Splits.of_everything(rows), [SplitFacts(0, rows, 0, 0)], [])
    inner = plan_inner(entry.problem, outer, entry.inner, track.seed, entry.table, tuned=track.method.needs_inner_loop)
    planned = PlannedEntry(entry.dataset.serial, entry.problem, outer, inner)
    model = FinalModel(
        id=f"mo_{secrets.token_hex(8)}",
        name=track.method.name,
        project=cells.project,
        parent=cells.serial,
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
    return jobs.of_parent(service, FinalModel, Experiment, experiment, partial(get, service))


def get(service: Service, id: str, references: Sequence[str] = ()) -> ModelInfo:
    """The description of one final model. `references` has categories to compare with, each as column:category."""
    with service.database.read() as session:
        job, cell = find(session, id)
        _, experiment = jobs.lineage(session, job)
        (state,) = job_states(session, [(job, experiment.spec)])
        entry = definition.load(service, job.serial).entries[job.entry]
        params = params_of(session, entry, job.method, cell)
    view = View(StoredCells(service, experiment.id), Filters(entry.name, job.name))
    seen = entry.seen_by(job.method)
    updates = updates_of(job)
    equation = Equation()
    threshold = ModelThreshold()
    summary = CoxSummary()
    if cell is not None and not cell.error:
        method = fitted_method(entry, job.method, cell)
        terms = with_references(Terms.from_bytes(cell.terms), seen, references) if cell.terms else None
        equation = equation_of(terms, seen, method)
        if terms:
            summary = cox.summary_of(service, job, seen, terms, method, params, references)
        cox.add_intervals(equation, summary)
        threshold = threshold_of(service, id, method)
        if updates and equation.coefficients and not has_exact_score(method, seen):
            equation.coefficients_reason = "They give the score before its update, so they are no odds ratios."
    if updates:
        performance, expected = after_update(service, id, updates[-1], main_metric(entry))
    else:
        performance = SUMMARY.rows(view).as_list()
        expected = expected_of(service, experiment.id, entry.name, job.method)
    entry = with_needed_columns(seen, cell)
    return ModelInfo(
        **dict(equation),
        **{name: getattr(summary, name) for name in CoxFindings.model_fields},
        **dict(threshold),
        **dict(expected),
        id=id,
        experiment=experiment.id,
        dataset=entry.name,
        method=job.name,
        status=job.status,
        owner=job.owner,
        progress=state.progress,
        error=cell.error if cell else job.error,
        params=params,
        updated_from=updates[-1] if updates else None,
        features={column.name: column.type for column in entry.problem.features},
        categories=entry.categories,
        classes=entry.problem.classes,
        aggregate=entry.problem.aggregate,
        performance=performance,
        versions=job.versions,
        warnings=[
            *state.warnings,
            *of_external_rows(next(view.tracks()).entry),
            *of_aggregation(entry),
            *of_reading(entry),
        ],
    )
