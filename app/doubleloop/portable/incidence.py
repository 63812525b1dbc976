"""The cumulative incidence of an event, from a fitted model of each cause (`causes.py`).

It is Aalen and Johansen's product over each row's own hazards, as in `CSC` of R's riskRegression.
"""

from typing import Any

import numpy as np

from .rows import Array
from .survival_scores import survival_at

_VALUES_AT_ONCE = 2_000_000
# Their curves are products of 1 less each hazard. Any other model's are the exponential of minus their sum.
_PRODUCT_LIMITS = ("SurvivalTree", "RandomSurvivalForest", "ExtraSurvivalTrees")


def estimator_in(model: Any) -> Any:
    """The part of a model that was fitted by cause, or None without competing events."""
    if hasattr(model, "cause_times_"):
        return model
    return estimator_in(model.steps[-1][1]) if hasattr(model, "steps") else None


def incidence_at(times: Array, model: Any, x: Any) -> Array:
    """Each row's chance of the event by each of the times, where a competing event may come first."""
    estimator = estimator_in(model)
    # The first step is before any time, and has no hazard.
    steps = np.append(-np.inf, estimator.cause_times_[estimator.cause_times_ <= np.max(times)])
    places = np.searchsorted(steps, times, side="right") - 1
    at_once = max(_VALUES_AT_ONCE // len(steps), 1)
    parts = []
    for start in range(0, x.shape[0], at_once):
        of_event, of_competing = (
            _hazards(steps, _ending_in(of_cause, model), of_cause, x[start : start + at_once])
            for of_cause in (estimator, estimator.competing_model_)
        )
        # The hazards of a row of extreme risk can add up to more than all of it.
        total = of_event + of_competing
        free = np.cumprod(1 - np.minimum(total, 1), axis=1)
        added = (of_event / np.maximum(total, 1)) * np.column_stack([np.ones(len(free)), free[:, :-1]])
        parts.append(np.cumsum(added, axis=1)[:, places].clip(0, 1))
    return np.concatenate(parts)


def _ending_in(of_cause: Any, model: Any) -> Any:
    """The model with this one in the place of its estimator."""
    if hasattr(model, "cause_times_"):
        return of_cause
    *steps, (name, last) = model.steps
    return type(model)([*steps, (name, _ending_in(of_cause, last))])


def _hazards(steps: Array, model: Any, of_cause: Any, x: Any) -> Array:
    """Each row's hazard of one cause at each of the steps."""
    if of_cause is None:
        return np.zeros((x.shape[0], len(steps)))
    surviving = survival_at(steps, model, x)
    if surviving is None:
        raise ValueError("The model gives no survival curves, which competing events need. Choose another estimator.")
    # A curve that has reached 0 is left just above it, so that its logarithm is finite.
    rises = np.diff(-np.log(np.maximum(surviving, 1e-300)), axis=1, prepend=0).clip(0)
    return np.asarray(-np.expm1(-rises) if type(of_cause).__name__ in _PRODUCT_LIMITS else rises)
