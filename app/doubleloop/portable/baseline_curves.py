"""The curves of a fitted proportional hazards model, in the form that scikit-survival's estimators hold them."""

from functools import partial
from typing import Any

import numpy as np
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from .hazards import LARGEST_LOG, log_baseline_hazard
from .rows import Array


def baseline_model(
    risk: Array, y: Array, weights: Array | None, ties: str = "breslow", entries: Array | None = None
) -> Any:
    """scikit-survival's BreslowEstimator for these training risks, with curves that are computed in logarithms.

    A downloaded model must load without this package, so they are chains of NumPy's functions.
    """
    from sksurv.linear_model.coxph import BreslowEstimator

    times, log_hazard = log_baseline_hazard(risk, y, weights, ties, entries)
    to_logs = [
        FunctionTransformer(np.expand_dims, kw_args={"axis": 1}),
        FunctionTransformer(partial(np.add, log_hazard)),
    ]
    baseline = BreslowEstimator()
    baseline.unique_times_ = times
    baseline.get_cumulative_hazard_function, baseline.get_survival_function = curve_functions(to_logs, times)
    (baseline.cum_baseline_hazard_,) = baseline.get_cumulative_hazard_function(np.zeros(1))
    (baseline.baseline_survival_,) = baseline.get_survival_function(np.zeros(1))
    return baseline


def curve_functions(to_logs: list[Any], times: Array) -> tuple[Any, Any]:
    """What gives rows' cumulative hazards, and what gives their survival, as scikit-survival's step functions.

    The transformers `to_logs` give the logarithm of each row's cumulative hazard at each of the times.
    """
    from sksurv.functions import StepFunction

    to_hazards = [*to_logs, FunctionTransformer(partial(np.minimum, LARGEST_LOG)), FunctionTransformer(np.exp)]
    to_survival = [*to_hazards, FunctionTransformer(np.negative), FunctionTransformer(np.exp)]
    to_curves = FunctionTransformer(partial(np.apply_along_axis, partial(StepFunction, times), 1))
    return make_pipeline(*to_hazards, to_curves).transform, make_pipeline(*to_survival, to_curves).transform
