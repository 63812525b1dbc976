"""Fetch what it takes to explain a final model's predictions."""

from typing import Any

from doubleloop.learners.terms import Terms
from doubleloop.prediction.explaining import Explainer, StoredEquation
from doubleloop.prediction.scores import Scorer
from doubleloop.services.context import Service
from doubleloop.services.experiments import definition
from doubleloop.services.models.fitted import fitted_method, with_needed_columns
from doubleloop.store.models import FinalFit, FinalModel


def explainer_of(service: Service, job: FinalModel, cell: FinalFit | None, estimator: Any) -> Explainer:
    """The explainer of a fitted model. It reads no rows until it is used."""
    entry = definition.load(service, job.serial).entries[job.entry]
    seen = entry.seen_by(job.method)
    terms = Terms.from_bytes(cell.terms) if cell and cell.terms else None
    equation = None
    if terms and len(terms.coefficients):
        impute = fitted_method(entry, job.method, cell).impute
        equation = StoredEquation(terms, seen.problem, seen.levels, bool(impute and impute.strategy == "mean"))
    scorer = Scorer(estimator, with_needed_columns(seen, cell).problem, len(seen.problem.features))
    return Explainer(scorer, seen.table, equation)
