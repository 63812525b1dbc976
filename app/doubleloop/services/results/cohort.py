"""An evaluation's view: one model's predictions for one cohort, as a single split that tests every row."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from sqlalchemy import select
from sqlalchemy.orm import undefer

from doubleloop.arrays import unpack
from doubleloop.data.table import Coded, Table
from doubleloop.errors import Conflict
from doubleloop.experiment.entry import Entry
from doubleloop.experiment.spec import DatasetEntry
from doubleloop.experiment.write_up import write_up_in
from doubleloop.learners.spec import Threshold
from doubleloop.methods.spec import ResolvedMethod
from doubleloop.methods.thresholds import threshold_of
from doubleloop.rendering.typeset import in_words
from doubleloop.resampling.spec import SplitSpec
from doubleloop.resampling.splits import Draw, Splits
from doubleloop.results.in_memory import GivenCells, GivenEntry
from doubleloop.results.rows import Key
from doubleloop.results.source import OuterResult, Version
from doubleloop.results.surroundings import ExternalValidation
from doubleloop.results.view import Filters, View
from doubleloop.services import jobs
from doubleloop.services.context import Service
from doubleloop.services.experiments import definition
from doubleloop.services.models import evaluations
from doubleloop.services.models.evaluations import EvaluationInfo
from doubleloop.services.tries import listing as tries
from doubleloop.spec.roles import Roles, target_names
from doubleloop.store.models import Dataset, EvaluationCell
from doubleloop.store.tables import open_table
from doubleloop.tasks.problem import Problem

# A picture travels without its warnings, and these change what it means.
_CAPTIONS = {
    "below_chance": "The ranking is clearly worse than chance, so the outcome may be coded the other way round.",
    "seen_before": "Some of these rows had been analysed before.",
    "trained_on_rows": "Some of these rows were in the model's training data.",
    "trained_on_origins": "Some of these origins were in the model's training data.",
}
_ROWS_UNKNOWN = (
    "Release 0.2.0 made this evaluation, and did not keep which rows it scored. Delete it, and evaluate again."
)


def open_evaluation(
    service: Service, model: str, id: str, filters: Filters | None = None, *, for_plot: bool = False
) -> View:
    """The view of a finished evaluation. Raises Conflict for one of release 0.2.0, unless it is only to be plotted."""
    info = evaluations.get(service, model, id)
    with service.database.read() as session:
        job = evaluations.find(session, model, id)
        *_, experiment = jobs.lineage(session, job)
        cell = session.get(EvaluationCell, (job.serial, job.entry, job.method), options=[undefer("*")])
        dataset = session.scalar(select(Dataset).options(undefer("*")).filter_by(id=job.spec.get("dataset", "")))
    if not isinstance(info, EvaluationInfo) or cell is None or cell.output is None:
        raise Conflict(f"The evaluation has no results: its status is {info.status}.")
    if cell.rows is None and not for_plot:
        raise Conflict(_ROWS_UNKNOWN)
    trained = definition.load(service, job.parent).entries[job.entry].seen_by(job.method)
    table = None if dataset is None else open_table(service.database, dataset)
    problem = _problem(trained.problem, cell, table)
    spec = _spec(trained.spec, info, cell, Roles(**dataset.roles) if dataset else Roles(), table)
    one_test = Splits.of([Draw.of(np.zeros(len(problem.y), int))])
    entry = GivenEntry(spec, [_method(trained, job.method, info)], problem, one_test, partial(_required, table, cell))

    scores = [(score.value, score.reason if score.value is None else None) for score in info.scores]
    cells: dict[Key, list[OuterResult]] = {(0, 0): [OuterResult(0, scores, output=cell.output)]}
    source = GivenCells(f"{info.method} on {info.dataset}", [entry], cells, f"/v1/models/{model}/evaluations/{id}")
    source.is_cohort = True
    source.is_locked = info.held_back is not None
    source.version = Version(id, "with its table" if table else "without its table")
    source.write_up_as(write_up_in(experiment.spec))
    source.captions = _captions(info)
    return View(source, filters or Filters())


def external_validation(service: Service, info: EvaluationInfo) -> ExternalValidation:
    """A finished evaluation, as a report takes it."""
    open_view = partial(open_evaluation, service, info.model, info.id, for_plot=True)
    with service.database.read() as session:
        owners = {job.owner for job in jobs.lineage(session, evaluations.find(session, info.model, info.id))}
    return ExternalValidation(
        info.method,
        info.trained_on,
        info,
        open_view,
        id=info.id,
        model=info.model,
        updated_on=info.updated_on,
        tries=tries.standing(service, info.id),
        held_back=info.held_back,
        added_by=info.owner if len(owners) > 1 else None,
    )


def _method(trained: Entry, position: int, info: EvaluationInfo) -> ResolvedMethod:
    """The model's method by itself. `best_of` has the threshold of the member that it chose, if that has one."""
    method = trained.methods[position]
    if not method.members:
        return method
    rule = threshold_of(method, trained.methods) or Threshold()
    return method.model_copy(update={"members": None, "threshold": None if info.threshold is None else rule})


def _problem(trained: Problem, cell: EvaluationCell, table: Table | None) -> Problem:
    """The cohort's rows, with the model's classes and the cohort's own columns."""
    assert cell.truth is not None
    y = unpack(cell.truth)
    origins = None
    if cell.origins is not None and cell.origin_codes is not None:
        origins = Coded(unpack(cell.origin_codes), cell.origins["names"])
    columns = table.by_name if table else {}
    return replace(
        trained,
        y=y,
        rows=np.arange(len(y)) if cell.rows is None else unpack(cell.rows),
        origins=origins,
        weights=None if cell.weights is None else unpack(cell.weights),
        # Release 0.2.0 kept no origins, but only the one prediction of each.
        aggregate=trained.aggregate if origins else None,
        features=[columns[column.name] for column in trained.features if column.name in columns],
    )


def _spec(
    trained: DatasetEntry, info: EvaluationInfo, cell: EvaluationCell, uploaded: Roles, table: Table | None
) -> DatasetEntry:
    """The model's entry, with the cohort's name and the columns that have its roles there."""
    roles: dict[str, Any] = {
        "name": info.dataset,
        "origin": cell.origins["column"] if cell.origins else None,
        "row_weight": info.row_weight,
        "sample_id": uploaded.sample_id,
        "outer": SplitSpec(kind="holdout", repeats=1, stratify=False),
    }
    if table and not set(target_names(trained)) <= table.by_name.keys():
        roles["target"] = uploaded.target
    if table and trained.time is not None and trained.time not in table.by_name:
        roles["time"] = uploaded.time
    if table and trained.time is not None:
        roles["entry"] = uploaded.entry or (trained.entry if trained.entry in table.by_name else None)
    return trained.model_copy(update=roles)


def _required(table: Table | None, cell: EvaluationCell) -> Table:
    if cell.rows is None:
        raise Conflict(_ROWS_UNKNOWN)
    if table is None:
        raise Conflict(
            "This needs the columns of the evaluation's dataset, which was deleted. Upload and evaluate it again."
        )
    return table


def _captions(info: EvaluationInfo) -> list[str]:
    scored = f"{info.origins:,} origins, with one prediction each" if info.aggregate else f"{info.rows:,} rows"
    of_warnings = [_CAPTIONS[warning.code] for warning in info.warnings if warning.code in _CAPTIONS]
    updated = f", and updated on {in_words(info.updated_on)}" if info.updated_on else ""
    how = ", by cross-validation" if info.folds else ""
    return [f"Trained on {info.trained_on}{updated}. Scored on {scored}{how}.", *of_warnings]
