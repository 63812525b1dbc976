"""Update a final model on a new clinic's rows. The result is a new final model, cross-validated on those rows."""

import secrets
from dataclasses import replace
from typing import Any

import numpy as np
from pydantic import Field
from sqlalchemy.exc import IntegrityError

from doubleloop.errors import Conflict, Invalid, NotFound, TooLarge
from doubleloop.inference.pooling import Pool
from doubleloop.learners.terms import Terms
from doubleloop.methods.spec import ResolvedMethod
from doubleloop.prediction import features, fitted
from doubleloop.prediction.findings import Evaluated, judged, predicted
from doubleloop.prediction.lineage import Update
from doubleloop.prediction.renewed_baseline import RenewedBaseline
from doubleloop.prediction.training import rows_as_frame
from doubleloop.prediction.updating import Line, Refitted, Updating, why_not_updated
from doubleloop.services.context import Service
from doubleloop.services.datasets import lookup as datasets
from doubleloop.services.experiments import definition
from doubleloop.services.experiments.definition import Entry
from doubleloop.services.models import evaluations, lookup
from doubleloop.services.models.fitted import (
    cohort_of,
    fitted_method,
    has_exact_score,
    training_of,
    updates_of,
    validation_of,
)
from doubleloop.services.models.parameters import params_of
from doubleloop.services.queue.accepting import accepted_before, digest, idempotency_hashes, store_finished
from doubleloop.services.tries import recording
from doubleloop.spec.base import Name, Request
from doubleloop.store.models import Dataset, Evaluation, EvaluationCell, FinalFit, FinalModel, Plan, Try
from doubleloop.store.tables import open_table
from doubleloop.tasks.problem import features_of

# Two numbers are fitted, so more rows add nothing; and the request computes it all.
_MOST_ROWS = 100_000
_MOST_VALUES = 50_000_000


class UpdateRequest(Request):
    """The dataset to update a final model on, and what to refit."""

    dataset: Name = Field(description="The id or the name of an uploaded dataset.")
    kind: Refitted = Field(
        "intercept", description="`slope` refits the intercept too. For survival, that is the baseline."
    )


def create(service: Service, id: str, request: UpdateRequest, owner: str | None, idempotency_key: str | None) -> str:
    """Makes the updated model, and gives its id. Raises Invalid if the model or the rows cannot bear an update."""
    hashes = idempotency_hashes(owner, idempotency_key, [id, request.model_dump()])
    if earlier := accepted_before(service, *hashes):
        return earlier
    with service.database.read() as session:
        original, fit = lookup.find(session, id)
        dataset = datasets.find_in_request(session, request.dataset, beside=original)
        lookup.check_fitted(original, fit)
        assert fit is not None
        whole = definition.load(service, original.serial).entries[original.entry]
        params = params_of(session, whole, original.method, fit)
    entry = whole.seen_by(original.method)
    method = fitted_method(whole, original.method, fit)
    _check(service, lookup.entry_of(service, original, fit), method, dataset)

    updating, evaluated = _fitted(service, entry, original, method, dataset, request.kind)
    line = updating.line(np.arange(len(updating.pool.positions)))
    model = _new_model(original, owner, hashes)
    evaluation = evaluations.new_job(model, dataset, owner)
    update = Update(
        model=id,
        dataset=dataset.name or "",
        dataset_id=dataset.id,
        kind=request.kind,
        rows=evaluated.findings.rows,
        evaluation=evaluation.id,
        **updating.record(line),
    )
    model.spec = {"updates": [each.model_dump() for each in (*updates_of(original), update)]}
    terms = _updated_terms(fit.terms, line) if has_exact_score(method, entry) else fit.terms
    of_fit = {"params": params, "file": fitted.dump(updating.updated_model(line)), "terms": terms}
    table = open_table(service.database, dataset)
    record = recording.of_evaluation(evaluation, model, digest([id, request.kind]).encode(), entry.spec, dataset, table)
    try:
        _store(service, original, model, of_fit, evaluation, evaluated, record)
    except IntegrityError:
        if earlier := accepted_before(service, *hashes):
            return earlier
        raise Conflict("The model's experiment was deleted while it was being updated.") from None
    return model.id


def _check(service: Service, entry: Entry, method: ResolvedMethod, dataset: Dataset) -> None:
    if reason := why_not_updated(entry.problem):
        raise Invalid.at((), f"{reason} Run an experiment on the new rows instead.")
    if method.threshold and method.calibration and method.calibration.probabilities_only:
        cause = "The model's threshold is not on its risks, so it cannot follow an update."
        raise Invalid.at((), f"{cause} Fit one without probabilities_only.")
    most = min(_MOST_ROWS, _MOST_VALUES // len(entry.problem.features))
    if dataset.rows > most:
        raise TooLarge(f"An update of this model takes at most {most:,} rows. Upload a sample, which will do as well.")
    features.check_table(training_of(entry), cohort_of(service.database, dataset).table)


def _fitted(
    service: Service, entry: Entry, original: FinalModel, method: ResolvedMethod, dataset: Dataset, kind: Refitted
) -> tuple[Updating, Evaluated]:
    """The update's fitting, and its cross-validated evaluation."""
    validation = validation_of(service.database, entry, original.method, dataset.id)
    with fitted.refusing_failures("dataset"):
        estimator = fitted.load(validation.model_file)
    matched, pool = predicted(estimator, validation)
    has_fixed_risk = bool(method.threshold and not method.threshold.is_learned)
    trained = validation.training.problem
    given = (estimator, pool, kind, has_exact_score(method, entry), has_fixed_risk)
    updating = Updating(*given) if trained.times is None else RenewedBaseline(*given, trained)
    updating.check()
    threshold = updating.threshold(updating.line(pool.positions))
    held_out = Pool(pool.problem, [replace(pool.parts[0], output=updating.cross_validated())])
    evaluated = judged(
        held_out, matched, validation, rows_as_frame(trained, features_of(entry.table, trained)), threshold
    )
    evaluated.findings.folds = len(updating.folds())
    return updating, evaluated


def _new_model(original: FinalModel, owner: str | None, hashes: tuple[str | None, str | None]) -> FinalModel:
    """A job beside the original's, so that it outlasts that model."""
    return FinalModel(
        id=f"mo_{secrets.token_hex(8)}",
        name=original.name,
        owner=owner,
        project=original.project,
        idempotency_hash=hashes[0],
        request_hash=hashes[1],
        parent=original.parent,
        entry=original.entry,
        method=original.method,
        versions=original.versions,
        warnings=[],
    )


def _updated_terms(stored: bytes | None, line: Line) -> bytes | None:
    if stored is None:
        return None
    terms = Terms.from_bytes(stored)
    return replace(terms, coefficients=line.slope * terms.coefficients, intercepts=line(terms.intercepts)).to_bytes()


def _store(
    service: Service,
    original: FinalModel,
    model: FinalModel,
    of_fit: dict[str, Any],
    evaluation: Evaluation,
    evaluated: Evaluated,
    record: Try,
) -> None:
    track = {"entry": model.entry, "method": model.method}
    with service.database.write() as session:
        plan = session.get(Plan, (original.serial, original.entry))
        if plan is None:
            raise NotFound("The model was deleted while it was being updated.")
        same_plan = Plan(
            entry=plan.entry, dataset=plan.dataset, fingerprint=plan.fingerprint, facts=plan.facts, splits=plan.splits
        )
        store_finished(session, model, [same_plan, FinalFit(**track, **of_fit)])
        evaluation.parent = model.serial
        store_finished(session, evaluation, [EvaluationCell(**track, **evaluated.as_cell())], [record])
