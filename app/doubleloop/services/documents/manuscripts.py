"""The manuscript and the supplement of an experiment or of a final model, as HTML or as Word."""

from dataclasses import replace
from functools import partial
from typing import Literal

import pandas as pd

from doubleloop.errors import NotFound
from doubleloop.learners.terms import Terms
from doubleloop.prediction import fitted
from doubleloop.prediction.cohort import match
from doubleloop.prediction.cox_summary import CoxSummary
from doubleloop.prediction.lineage import Update
from doubleloop.prediction.training import rows_as_frame
from doubleloop.rendering.web_page import as_web_page
from doubleloop.results.manuscript.comparison import comparison_paper
from doubleloop.results.manuscript.documents import main_text, supplement
from doubleloop.results.manuscript.equation import Equation
from doubleloop.results.manuscript.final_model import FinalModel
from doubleloop.results.manuscript.of_model import model_paper
from doubleloop.results.manuscript.paper import Paper
from doubleloop.results.surroundings import ExternalValidation
from doubleloop.results.view import Filters, View
from doubleloop.services import jobs
from doubleloop.services.context import Service
from doubleloop.services.datasets import lookup as datasets
from doubleloop.services.experiments import definition
from doubleloop.services.experiments.definition import Entry
from doubleloop.services.models import cox, evaluations, lookup
from doubleloop.services.models.fitted import cohort_of, fitted_method, training_of, updates_of, with_needed_columns
from doubleloop.services.models.parameters import params_of, threshold_of
from doubleloop.services.results.study import open_experiment
from doubleloop.store import models as stored
from doubleloop.tasks.problem import features_of

Part = Literal["report", "supplement"]
Format = Literal["html", "docx"]


def of_experiment(view: View, part: Part, format: Format, threshold: float | None) -> bytes:
    """The file of an experiment's manuscript, or of its supplement."""
    return _file(comparison_paper(replace(view, for_paper=True), threshold), part, format, threshold)


def open_model(service: Service, id: str) -> View:
    """The view of a fitted model's dataset in its experiment. Raises NotFound, or Conflict until it is fitted."""
    with service.database.read() as session:
        job, cell = lookup.find(session, id)
        _, experiment = jobs.lineage(session, job)
    lookup.check_fitted(job, cell)
    return open_experiment(service, experiment.id, Filters(experiment.spec["datasets"][job.entry]["name"]))


def of_model(service: Service, view: View, id: str, part: Part, format: Format, threshold: float | None) -> bytes:
    """The file of a final model's manuscript, or of its supplement. The view is from `open_model`."""
    method, model = _final_model(service, view, id)
    return _file(model_paper(replace(view, for_paper=True), method, model, threshold), part, format, threshold)


def _file(paper: Paper, part: Part, format: Format, threshold: float | None) -> bytes:
    document = main_text(paper) if part == "report" else supplement(paper, threshold)
    if format == "html":
        return as_web_page(document)
    from doubleloop.rendering.word import as_word_file

    return as_word_file(document)


def _final_model(service: Service, view: View, id: str) -> tuple[str, FinalModel]:
    """The name of the model's method, and all that its manuscript says of it."""
    with service.database.read() as session:
        job, cell = lookup.find(session, id)
        whole = definition.load(service, job.serial).entries[job.entry]
        params = params_of(session, whole, job.method, cell)
    method = fitted_method(whole, job.method, cell)
    seen = whole.seen_by(job.method)
    entry = with_needed_columns(seen, cell)
    equation = None
    terms = Terms.from_bytes(cell.terms) if cell and cell.terms else None
    if terms and len(terms.coefficients):
        with fitted.refusing_failures(""):
            estimator = fitted.load(lookup.skops_file(service, id))
        rows = rows_as_frame(entry.problem, features_of(entry.table, entry.problem))
        confounds = frozenset(seen.problem.columns_in(method.confounds))
        with_confounds = seen.posing(replace(seen.problem, confounds=confounds))
        equation = Equation.of(estimator, terms, with_confounds, method, rows)
    threshold = threshold_of(service, id, method)
    line = _line_of(service, view.source.version.id, id)
    return job.name, FinalModel(
        id=id,
        entry=entry,
        fitted_method=method,
        params=params or {},
        equation=equation,
        cox=cox.summary_of(service, job, seen, terms, method, params) if terms else CoxSummary(),
        threshold=threshold.threshold,
        threshold_is_risk=threshold.threshold_on == "risk",
        own_updates=updates_of(job),
        updates={model: updates[-1] for model, updates in line.items() if updates},
        validations=[each for each in view.study.validations() if each.model in line],
        predictors_of=partial(_predictors, service, entry),
    )


def _line_of(service: Service, experiment: str, id: str) -> dict[str, list[Update]]:
    """The model, those that it was updated from, and those that were updated from it: each with its updates."""

    def with_updates(model: str) -> tuple[str, list[Update]]:
        with service.database.read() as session:
            return model, updates_of(jobs.find(session, stored.FinalModel, model))

    models = dict(jobs.of_parent(service, stored.FinalModel, stored.Experiment, experiment, with_updates))
    earlier = {update.model for update in models.get(id, ())}
    return {
        model: updates
        for model, updates in models.items()
        if model == id or model in earlier or (updates and updates[-1].model == id)
    }


def _predictors(service: Service, entry: Entry, validation: ExternalValidation) -> pd.DataFrame | None:
    try:
        with service.database.read() as session:
            evaluation = evaluations.find(session, validation.model, validation.id)
            dataset = datasets.find(session, evaluation.spec["dataset"], locked_too=True)
    except (NotFound, KeyError):  # The dataset is deleted, or release 0.2.0 did not record which it was.
        return None
    return match(training_of(entry), cohort_of(service.database, dataset)).x
