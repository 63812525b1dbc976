"""A fitted survival model's absolute risks."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from .hazards import survival_by_baseline
from .incidence import estimator_in, incidence_at
from .rows import Array
from .survival_scores import in_parts, survival_at, terms_of_curves

# The name of the one step that comes before the estimator of a model with strata (`strata.py`).
WITH_STRATUM = "with_stratum"


def risk_at(times: Array, model: Any, x: Any) -> Array | None:
    """Each row's chance of the event by each of the times, or None if the model gives no curves."""
    spared = _spared_at(times, model, x)
    return None if spared is None else 1 - spared


def log_hazard_at_zero(scores: Array, risks: Array) -> float | None:
    """The logarithm of the H for which each risk is 1 - exp(-H exp(score)); or None if no one H gives them all."""
    is_uncertain = (risks > 1e-9) & (risks < 1 - 1e-6)
    logs = np.log(-np.log1p(-risks[is_uncertain])) - scores[is_uncertain]
    return float(logs.mean()) if len(logs) and np.ptp(logs) < 1e-4 and not np.isnan(risks).any() else None


def ranking_of(model: Any, x: Any, horizon: float | None) -> Array:
    """What ranks the rows: the model's own score; or with competing events, the incidence by any horizon."""
    # A row of an unknown stratum has a score, and no incidence.
    if horizon is not None and estimator_in(model) is not None and not has_strata(model):
        return incidence_at(np.array([horizon]), model, x)[:, 0]
    return np.concatenate([model.predict(part) for part in in_parts(x)])


def censoring_terms(
    model: Any, x: Any, y: Array, training: Array, training_weights: Array | None, horizon: float | None
) -> Array:
    """`terms_of_curves` for a fitted model's test rows."""
    curves_at = partial(_spared_at, model=model, x=x)
    by_breslow = _breslow_curves(model, x) if estimator_in(model) is None else None
    return terms_of_curves(curves_at, y, training, training_weights, horizon, by_breslow)


def has_strata(model: Any) -> bool:
    """Whether a fitted model has a baseline for each stratum."""
    return any(name == WITH_STRATUM or has_strata(step) for name, step in getattr(model, "steps", ()))


def _breslow_curves(model: Any, x: Any) -> Callable[[Array], Array] | None:
    """For a Cox model whose own curves allow for ties as Efron does, those from Breslow's baseline."""
    estimator = model
    while hasattr(estimator, "steps"):
        estimator = estimator.steps[-1][1]
    baseline = getattr(estimator, "breslow_baseline_", None)
    return None if baseline is None else partial(survival_by_baseline, risk=model.predict(x), baseline=baseline)


def _spared_at(times: Array, model: Any, x: Any) -> Array | None:
    return survival_at(times, model, x) if estimator_in(model) is None else 1 - incidence_at(times, model, x)
