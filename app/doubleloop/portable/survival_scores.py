"""Measures of predicted risks where some times are censored. `y` holds each row's event, as 0 or 1, and its time.

They are scikit-survival's, with a weight for each row, which the intervals need and that library does not take.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from .hazards import survival_by_baseline
from .rows import Array

# Risks that are closer than this tie.
TIED = 1e-8
_BLOCK = 256
_TIMES = 100
_ROWS_AT_ONCE = 500
# The columns that `censoring_terms` gives.
IPCW, BRIER, LAST_TIME, RISK = range(4)


def structured(y: Array) -> Array:
    """The targets as scikit-survival takes them."""
    records = np.empty(len(y), [("event", bool), ("time", float)])
    records["event"], records["time"] = y.T
    return records


def kaplan_meier(y: Array, weights: Array | None = None, *, of_censoring: bool = False) -> tuple[Array, Array]:
    """The distinct times, and the chance of lasting past each: without an event, or else without being censored."""
    times, which = np.unique(y[:, 1], return_inverse=True)
    weights = np.ones(len(y)) if weights is None else weights
    leaving = np.bincount(which, weights)
    events = np.bincount(which, weights * y[:, 0])
    at_risk = np.cumsum(leaving[::-1])[::-1]
    # At one time, the events come before the censoring.
    ended = events
    if of_censoring:
        ended = leaving - events
        at_risk = at_risk - events
    return times, np.cumprod(1 - np.divide(ended, at_risk, out=np.zeros(len(times)), where=at_risk > 0).clip(0, 1))


def censoring_terms(
    model: Any, x: Any, y: Array, training: Array, training_weights: Array | None, horizon: float | None
) -> Array:
    """For each test row, what the metrics need of a fit and of the censoring among its training rows.

    IPCW is 1 / the chance of being followed to the row's event, and 0 without one. BRIER is the row's integrated Brier
    score, or NaN if the model gives no survival curves. LAST_TIME is where that integral ends. RISK is the chance of
    the event by the horizon, or NaN without curves or a horizon. What release 0.2.0 stored lacks that column.
    """
    curves_at = partial(survival_at, model=model, x=x)
    return terms_of_curves(curves_at, y, training, training_weights, horizon, _breslow_curves(model, x))


def _breslow_curves(model: Any, x: Any) -> Callable[[Array], Array] | None:
    """For a Cox model whose own curves allow for ties as Efron does, those from Breslow's baseline."""
    estimator = model
    while hasattr(estimator, "steps"):
        estimator = estimator.steps[-1][1]
    baseline = getattr(estimator, "breslow_baseline_", None)
    return None if baseline is None else partial(survival_by_baseline, risk=model.predict(x), baseline=baseline)


def brier_times(training: Array, horizon: float | None) -> Array:
    """The times over which the Brier score is integrated.

    They end at the horizon, or else at the 90th percentile of the training times. They start at their 10th, or halfway
    to the end if that is sooner.
    """
    first, last = np.quantile(training[:, 1], [0.1, 0.9])
    last = last if horizon is None else min(horizon, training[:, 1].max())
    return np.linspace(min(first, last / 2), last, _TIMES)


def terms_of_curves(
    curves_at: Callable[[Array], Array | None],
    y: Array,
    training: Array,
    training_weights: Array | None,
    horizon: float | None,
    breslow_curves_at: Callable[[Array], Array] | None = None,
) -> Array:
    """As `censoring_terms`, from a function that gives the test rows' chances to outlast some times, or None.

    The integrated Brier score of a Cox model is defined on Breslow's baseline, as in scikit-survival.
    """
    event, time = y.T
    training_times, p_uncensored = kaplan_meier(training, training_weights, of_censoring=True)
    weight_after = np.divide(1, p_uncensored, out=np.zeros(len(training_times)), where=p_uncensored > 0)

    def weight_at(when: Array) -> Array:
        return np.append(1, weight_after)[np.searchsorted(training_times, when, side="right")]

    ipcw = event * (time <= training_times[-1]) * weight_at(time)
    times = brier_times(training, horizon)
    last = times[-1]
    brier = np.full(len(y), np.nan)
    surviving = (breslow_curves_at or curves_at)(times) if last > 0 else None
    if surviving is not None:
        of_controls = (1 - surviving) ** 2 * weight_at(times)
        losses = np.where(time[:, None] > times, of_controls, surviving**2 * ipcw[:, None])
        brier = np.trapezoid(losses, times) / np.ptp(times)
    if breslow_curves_at and surviving is not None and horizon is not None:
        surviving = curves_at(times[-1:])
    # With a horizon, the last time is that one; or the end of the training rows' follow-up, past which no curve falls.
    risk = np.full(len(y), np.nan) if surviving is None or horizon is None else 1 - surviving[:, -1]
    return np.column_stack([ipcw, brier, np.full(len(y), last), risk])


def survival_at(times: Array, model: Any, x: Any) -> Array | None:
    """Each row's chance of lasting past each of the times, or None if the model gives no survival curves."""
    *steps, estimator = [step for _, step in getattr(model, "steps", [("", model)])]
    if not hasattr(estimator, "predict_survival_function"):
        return None
    for step in steps:
        x = step.transform(x)
    if any(hasattr(tree, "leaf_hazards_") for tree in getattr(estimator, "estimators_", ())):
        return _by_leaf_hazards(times, estimator, x)
    surviving = []
    for part in in_parts(x):
        curves = estimator.predict_survival_function(part)
        places = np.searchsorted(curves[0].x, times, side="right")
        surviving += [np.append(1, curve.y)[places] for curve in curves]
    return np.array(surviving)


def _by_leaf_hazards(times: Array, forest: Any, x: Any) -> Array:
    """The same for a large forest (`survival_forest.py`), without making its curves at every training time."""
    x = np.asarray(x, np.float32)
    is_reached = (forest.unique_times_[:, None] <= times).astype(float)
    total = np.zeros((len(x), len(times)))
    for tree in forest.estimators_:
        log_surviving = tree.leaf_hazards_.copy()
        # Where all at risk have the event, the chance is left just above 0, so that its logarithm is finite.
        log_surviving.data = np.log(np.maximum(1 - log_surviving.data, 1e-300))
        total += np.exp(log_surviving @ is_reached)[tree.apply(x)]
    return total / len(forest.estimators_)


def in_parts(x: Any) -> Iterator[Any]:
    """The rows, a few at a time. For each row that it predicts, a model may hold a value for every training time."""
    for start in range(0, x.shape[0], _ROWS_AT_ONCE):
        yield x[start : start + _ROWS_AT_ONCE]


def concordance(y: Array, risk: Array, weights: Array, of_events: Array) -> float | None:
    """The share of pairs in which the row with the earlier event has the higher risk. None if no pair is comparable.

    A pair weighs the product of its rows' `weights` and the earlier row's `of_events`.
    """
    # A row that is censored at the time of an event outlasted it.
    key = 2 * np.unique(y[:, 1], return_inverse=True)[1] + np.where(y[:, 0] == 0, 1, 0)
    order = np.argsort(key, kind="stable")
    of_events = (weights * of_events)[order]
    key = key[order]
    risk = risk[order]
    weights = weights[order]
    events = np.flatnonzero(of_events)
    starts = np.searchsorted(key, key[events], side="right")
    right = 0.0
    # The later rows of an event's block are compared one by one, and those after it through their sorted risks.
    for block in np.unique(starts // _BLOCK).tolist():
        in_block = starts // _BLOCK == block
        end = min((block + 1) * _BLOCK, len(y))
        near = np.arange(block * _BLOCK, end)
        risks = risk[events[in_block]]
        gaps = risks[:, None] - risk[near]
        credit = ((gaps > TIED) + (np.abs(gaps) <= TIED) / 2) * (near >= starts[in_block, None])
        right += of_events[events[in_block]] @ (credit @ weights[near] + _below(risks, risk[end:], weights[end:]))
    pairs = of_events[events] @ np.append(np.cumsum(weights[::-1])[::-1], 0)[starts]
    return min(float(right / pairs), 1.0) if pairs else None


def uno_weights(y: Array, ipcw: Array, horizon: float | None) -> Array:
    """The weight of each row's event in Uno's concordance, which `concordance` takes as `of_events`."""
    return np.where(y[:, 1] < (horizon or np.inf), ipcw**2, 0)


def auc_at(horizon: float, y: Array, risk: Array, weights: Array, ipcw: Array) -> float | None:
    """The cumulative/dynamic AUC: of rows with an event by the horizon, against those that outlast it."""
    controls = y[:, 1] > horizon
    of_cases = (weights * ipcw)[~controls]
    pairs = of_cases.sum() * weights[controls].sum()
    right = of_cases @ _below(risk[~controls], risk[controls], weights[controls])
    return min(float(right / pairs), 1.0) if pairs else None


def _below(risks: Array, others: Array, weights: Array) -> Array:
    """For each of the risks, the weight of the others that are lower. Ties count half."""
    order = np.argsort(others)
    others = others[order]
    totals = np.append(0, np.cumsum(weights[order]))
    lower = np.searchsorted(others, risks - TIED)
    not_higher = np.searchsorted(others, risks + TIED, side="right")
    weight_below: Array = (totals[lower] + totals[not_higher]) / 2
    return weight_below
