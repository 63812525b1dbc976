"""The intervals, the test and the baseline of a final Cox model."""

from collections.abc import Sequence

from doubleloop.experiment.entry import Entry
from doubleloop.learners.terms import Terms
from doubleloop.methods.spec import Method
from doubleloop.prediction.cox_summary import CoxSummary, after_update, cox_summary
from doubleloop.services.context import Service
from doubleloop.services.models.equation import Equation
from doubleloop.services.models.fitted import updates_of
from doubleloop.spec.base import Params
from doubleloop.store.models import Job


def summary_of(
    service: Service,
    model: Job,
    entry: Entry,
    terms: Terms,
    method: Method,
    params: Params | None,
    references: Sequence[str] = (),
) -> CoxSummary:
    """The summary of a fitted model, whose terms have these references. It is kept, as its status is polled."""
    updates = updates_of(model)
    if updates and updates[-1].log_baseline_hazard is not None and len(terms.coefficients):
        return after_update(updates[-1], entry.problem, terms)
    key = (model.id, *references, "cox")
    return service.verdicts.get(key, lambda: cox_summary(entry.table, entry.problem, terms, method, params))


def add_intervals(equation: Equation, summary: CoxSummary) -> None:
    """Give each of the equation's hazard ratios its interval, if it has one."""
    for place, coefficient in enumerate(equation.coefficients or ()):
        coefficient.hazard_ratio_low, coefficient.hazard_ratio_high = summary.intervals.get(place, (None, None))
