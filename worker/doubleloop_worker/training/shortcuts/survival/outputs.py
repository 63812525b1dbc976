"""What the shortcuts for survival share: their outputs, and the rows that their guards try."""

from collections.abc import Callable
from functools import partial

import numpy as np

from doubleloop.arrays import Floats
from doubleloop.portable.hazards import log_baseline_hazard, survival_by_baseline
from doubleloop.portable.rows import Rows
from doubleloop.portable.survival_scores import structured, terms_of_curves
from doubleloop.tasks.outputs import Output, finite
from doubleloop_worker.training.shortcuts.guards import probe_rows
from doubleloop_worker.training.shortcuts.interface import Prepared


def risk_output(
    data: Prepared,
    risks: Floats,
    surviving: Callable[[Floats], Floats | None],
    by_breslow: Callable[[Floats], Floats] | None = None,
) -> Output:
    """The output for the test rows' risks. `surviving` gives their chances to outlast some times, if the model can."""
    fold = data.fold
    if not fold.with_scores:
        return Output(finite(risks, "risks"))
    training = fold.training
    truth = fold.problem.y[fold.test]
    terms = terms_of_curves(surviving, truth, training.y, training.weights, training.horizon, by_breslow)
    return Output(finite(risks, "risks"), row_terms=terms)


def hazard_output(data: Prepared, of_training: Floats, of_test: Floats, *, ties: str = "breslow") -> Output:
    """The output of a proportional hazards model, from the logarithms of the rows' relative hazards."""

    def surviving(wanted: Floats, ties: str) -> Floats:
        return survival_by_baseline(wanted, of_test, log_baseline_hazard(of_training, data.y, data.rows.weights, ties))

    by_breslow = None if ties == "breslow" else partial(surviving, ties="breslow")
    return risk_output(data, of_test, partial(surviving, ties=ties), by_breslow)


def can_be_fitted(rows: Rows) -> bool:
    """Whether the training rows have an event and a second row. Otherwise scikit-survival says what is wrong."""
    return bool(rows.y["event"].any() and len(rows.y) > 1)


def survival_probe() -> tuple[Rows, Floats]:
    """Training rows with censored and tied times, and test rows."""
    rows, test = probe_rows()
    random = np.random.RandomState(0)
    time = np.ceil(random.exponential(9 / (1 + rows.y)))
    return Rows(rows.x, structured(np.column_stack([random.uniform(size=len(time)) < 0.7, time]))), test
