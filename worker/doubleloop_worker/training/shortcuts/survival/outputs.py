"""What the shortcuts for survival share: their outputs, and the rows that their guards try."""

from collections.abc import Callable

import numpy as np

from doubleloop.arrays import Floats
from doubleloop.portable.hazards import log_baseline_hazard, survival_of
from doubleloop.portable.rows import Rows
from doubleloop.portable.survival_scores import structured, terms_of_curves
from doubleloop.tasks.outputs import Output, finite
from doubleloop_worker.training.shortcuts.guards import probe_rows
from doubleloop_worker.training.shortcuts.interface import Prepared


def risk_output(data: Prepared, risks: Floats, surviving: Callable[[Floats], Floats | None]) -> Output:
    """The output for the test rows' risks. `surviving` gives their chances to outlast some times, if the model can."""
    fold = data.fold
    if not fold.with_scores:
        return Output(finite(risks, "risks"))
    training = fold.training
    terms = terms_of_curves(surviving, fold.problem.y[fold.test], training.y, training.weights, training.horizon)
    return Output(finite(risks, "risks"), row_terms=terms)


def hazard_output(data: Prepared, of_training: Floats, of_test: Floats) -> Output:
    """The output of a proportional hazards model, from the logarithms of the rows' relative hazards."""

    def surviving(wanted: Floats) -> Floats:
        times, log_hazard = log_baseline_hazard(of_training, data.y, data.rows.weights)
        return survival_of(of_test, np.append(-np.inf, log_hazard)[np.searchsorted(times, wanted, side="right")])

    return risk_output(data, of_test, surviving)


def can_be_fitted(rows: Rows) -> bool:
    """Whether the training rows have an event and a second row. Otherwise scikit-survival says what is wrong."""
    return bool(rows.y["event"].any() and len(rows.y) > 1)


def survival_probe() -> tuple[Rows, Floats]:
    """Training rows with censored and tied times, and test rows."""
    rows, test = probe_rows()
    random = np.random.RandomState(0)
    time = np.ceil(random.exponential(9 / (1 + rows.y)))
    return Rows(rows.x, structured(np.column_stack([random.uniform(size=len(time)) < 0.7, time]))), test
