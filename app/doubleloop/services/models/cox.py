"""The intervals, the test and the baseline of a final Cox model."""

from collections.abc import Sequence

from doubleloop.experiment.entry import Entry
from doubleloop.learners.terms import Terms
from doubleloop.methods.spec import Method
from doubleloop.prediction.cox_summary import CoxSummary, cox_summary
from doubleloop.services.context import Service
from doubleloop.services.models.equation import Equation
from doubleloop.spec.base import Params


def summary_of(
    service: Service, key: Sequence[str], entry: Entry, terms: Terms, method: Method, params: Params | None
) -> CoxSummary:
    """The summary of a fitted model, which `key` names with its references. It is kept, as its status is polled."""
    return service.verdicts.get((*key, "cox"), lambda: cox_summary(entry.table, entry.problem, terms, method, params))


def add_intervals(equation: Equation, summary: CoxSummary) -> None:
    """Give each of the equation's hazard ratios its interval, if it has one."""
    for place, coefficient in enumerate(equation.coefficients or ()):
        coefficient.hazard_ratio_low, coefficient.hazard_ratio_high = summary.intervals.get(place, (None, None))
