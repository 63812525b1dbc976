"""Breslow's baseline hazard, and the curves of a proportional hazards model, in logarithms.

scikit-survival raises a baseline curve to the power exp(risk). Where the risks are far from 0 or far apart, that curve
rounds to 0 or 1, and every row's does with it.
"""

from functools import partial
from typing import Any

import numpy as np
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from .rows import Array

# The exponential of more than about 709 overflows.
_LARGEST_LOG = 700.0


def log_baseline_hazard(risk: Array, y: Array, weights: Array | None) -> tuple[Array, Array]:
    """The distinct times, and the logarithm of the cumulative hazard at each for a risk of 0."""
    weights = np.ones(len(y)) if weights is None else weights
    order = np.argsort(y["time"], kind="stable")
    times, firsts = np.unique(y["time"][order], return_index=True)
    events = np.add.reduceat((weights * y["event"])[order], firsts)
    with np.errstate(divide="ignore"):
        log_at_risk = np.logaddexp.accumulate((risk + np.log(weights))[order][::-1])[::-1][firsts]
        return times, np.logaddexp.accumulate(np.log(events) - log_at_risk)


def martingale_residuals(risk: Array, y: Array, weights: Array | None) -> Array:
    """Each row's event, less the number of events that its risk leads one to expect by its time."""
    times, log_hazard = log_baseline_hazard(risk, y, weights)
    return np.asarray(y["event"] - np.exp(risk + log_hazard[np.searchsorted(times, y["time"])]))


def survival_of(risk: Array, log_hazard: Array) -> Array:
    """Each row's chance to outlast each time, from the logarithm of the baseline's cumulative hazard at those times."""
    return np.asarray(np.exp(-np.exp(np.minimum(risk[:, None] + log_hazard, _LARGEST_LOG))))


def baseline_model(risk: Array, y: Array, weights: Array | None) -> Any:
    """scikit-survival's BreslowEstimator for these training risks, with curves that are computed in logarithms.

    A downloaded model must load without this package, so they are chains of NumPy's functions.
    """
    from sksurv.functions import StepFunction
    from sksurv.linear_model.coxph import BreslowEstimator

    times, log_hazard = log_baseline_hazard(risk, y, weights)
    to_hazards = [
        FunctionTransformer(np.expand_dims, kw_args={"axis": 1}),
        FunctionTransformer(partial(np.add, log_hazard)),
        FunctionTransformer(partial(np.minimum, _LARGEST_LOG)),
        FunctionTransformer(np.exp),
    ]
    to_survival = [*to_hazards, FunctionTransformer(np.negative), FunctionTransformer(np.exp)]
    to_curves = FunctionTransformer(partial(np.apply_along_axis, partial(StepFunction, times), 1))
    baseline = BreslowEstimator()
    baseline.unique_times_ = times
    baseline.get_cumulative_hazard_function = make_pipeline(*to_hazards, to_curves).transform
    baseline.get_survival_function = make_pipeline(*to_survival, to_curves).transform
    (baseline.cum_baseline_hazard_,) = baseline.get_cumulative_hazard_function(np.zeros(1))
    (baseline.baseline_survival_,) = baseline.get_survival_function(np.zeros(1))
    return baseline
