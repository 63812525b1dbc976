"""Measures of predicted risks where some times are censored. `follow_up.py` has the layout of `y`.

They are scikit-survival's, with a weight for each row, which the intervals need and that library does not take.
With competing events they are those of Wolbers et al. (2014) and Blanche et al. (2013): a row that had one never has
the event. Late entry leaves the chance of being under observation unknown, so only the unweighted concordance takes it.
"""

import warnings
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from .follow_up import CENSORED, COMPETING, EVENT, entry_times, value_at, weight_at_risk
from .rows import Array

NO_BASELINE = (
    "Some rows get no absolute risk, as the training rows lack their stratum, or did not follow it for so long. "
    "Their relative risk scores stand."
)
# Risks that are closer than this tie.
TIED = 1e-8
_BLOCK = 256
_TIMES = 100
_ROWS_AT_ONCE = 500
# The columns that `terms_of_curves` gives.
IPCW, BRIER, LAST_TIME, RISK, AT_HORIZON = range(5)


def structured(y: Array) -> Array:
    """The targets as scikit-survival takes them, followed by any competing events and late entry."""
    fields = {"event": y[:, 0] == EVENT, "time": y[:, 1].astype(float)}
    if (y[:, 0] == COMPETING).any():
        fields["competing"] = y[:, 0] == COMPETING
    if (entries := entry_times(y)) is not None:
        fields["entry"] = entries
    records = np.empty(len(y), [(name, values.dtype) for name, values in fields.items()])
    for name, values in fields.items():
        records[name] = values
    return records


def kaplan_meier(y: Array, weights: Array | None = None, *, of_censoring: bool = False) -> tuple[Array, Array]:
    """The distinct times, and the chance of lasting past each: without any event, or else uncensored."""
    times, which = np.unique(y[:, 1], return_inverse=True)
    weights = np.ones(len(y)) if weights is None else weights
    leaving = np.bincount(which, weights)
    events = np.bincount(which, weights * (y[:, 0] != CENSORED))
    at_risk = np.cumsum(leaving[::-1])[::-1] if entry_times(y) is None else weight_at_risk(y, weights, times)
    # At one time, the events come before the censoring.
    ended = events
    if of_censoring:
        ended = leaving - events
        at_risk = at_risk - events
    return times, np.cumprod(1 - np.divide(ended, at_risk, out=np.zeros(len(times)), where=at_risk > 0).clip(0, 1))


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
    """For each test row, what the metrics need of a fit and of the censoring among its training rows.

    `curves_at` gives the test rows' chances not to have had the event by some times, or None. The integrated
    Brier score of a Cox model is defined on Breslow's baseline, as in scikit-survival.

    IPCW is 1 / the chance of being followed to the row's event or competing event, and 0 without one. AT_HORIZON is
    1 / the chance of being followed past the horizon. BRIER is the row's integrated Brier score, or NaN without curves.
    With late entry, these three are NaN. LAST_TIME is where the integral ends. RISK is the chance of the event by the
    horizon, or NaN without curves or a horizon. What release 0.2.0 stored lacks RISK and AT_HORIZON.
    """
    status, time = y.T[:2]
    training_times, p_uncensored = kaplan_meier(training, training_weights, of_censoring=True)
    weight_after = np.divide(1, p_uncensored, out=np.zeros(len(training_times)), where=p_uncensored > 0)

    def weight_at(when: Array) -> Array:
        if entry_times(y) is not None or entry_times(training) is not None:
            return np.full(len(when), np.nan)
        return value_at(training_times, weight_after, when, 1)

    # scikit-survival counts those who are censored at an event's own time, and riskRegression does not.
    followed_to = np.nextafter(time, -np.inf) if (training[:, 0] == COMPETING).any() else time
    ipcw = (status != CENSORED) * (time <= training_times[-1]) * weight_at(followed_to)
    times = brier_times(training, horizon)
    last = times[-1]
    brier = np.full(len(y), np.nan)
    surviving = (breslow_curves_at or curves_at)(times) if last > 0 else None
    if surviving is not None:
        of_controls = (1 - surviving) ** 2 * weight_at(times)
        errors = np.where(status[:, None] == COMPETING, 1 - surviving, surviving)
        losses = np.where(time[:, None] > times, of_controls, errors**2 * ipcw[:, None])
        brier = np.trapezoid(losses, times) / np.ptp(times)
    if breslow_curves_at and surviving is not None and horizon is not None:
        surviving = curves_at(times[-1:])
    # With a horizon, the last time is that one; or the end of the training rows' follow-up, past which no curve falls.
    risk = np.full(len(y), np.nan) if surviving is None or horizon is None else 1 - surviving[:, -1]
    lasts = np.full(len(y), last)
    return np.column_stack([ipcw, brier, lasts, risk, weight_at(lasts)])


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
    if np.isnan(surviving).any():
        warnings.warn(NO_BASELINE, stacklevel=2)
    return np.array(surviving)


def _by_leaf_hazards(times: Array, forest: Any, x: Any) -> Array:
    """The same for a large forest (`survival_forest.py`), without making its curves at every training time."""
    x = np.asarray(x, np.float32)
    distinct, place = np.unique(times, return_inverse=True)
    reached_at = np.searchsorted(distinct, forest.unique_times_)
    total = np.zeros((len(x), len(distinct) + 1))
    for tree in forest.estimators_:
        leaves, leaf = np.unique(tree.apply(x), return_inverse=True)
        steps = tree.leaf_hazards_[leaves].tocoo()
        factors = np.ones((len(leaves), len(distinct) + 1))
        np.multiply.at(factors, (steps.row, reached_at[steps.col]), 1 - steps.data)
        total += np.cumprod(factors, axis=1)[leaf]
    return total[:, place] / len(forest.estimators_)


def in_parts(x: Any) -> Iterator[Any]:
    """The rows, a few at a time. For each row that it predicts, a model may hold a value for every training time."""
    for start in range(0, x.shape[0], _ROWS_AT_ONCE):
        yield x[start : start + _ROWS_AT_ONCE]


def concordance(y: Array, risk: Array, weights: Array, of_ends: Array | None = None) -> float | None:
    """The share of pairs in which the row with the earlier event has the higher risk. None if no pair is comparable.

    An event is paired with the rows that are still at risk, and with those that had a competing event before it. A
    pair weighs the product of its rows' `weights` and the event's `of_ends`; or for two ends, their geometric mean.
    """
    of_ends = np.ones(len(y)) if of_ends is None else of_ends
    is_event = y[:, 0] == EVENT
    of_events = weights * of_ends * is_event
    # A row that leaves otherwise at the time of an event outlasted it.
    rank = np.unique(y[:, 1], return_inverse=True)[1]
    sums = _with_later_rows(2 * rank + ~is_event, risk, of_events, weights)
    competes = y[:, 0] == COMPETING
    if competes.any():
        roots = weights * np.sqrt(of_ends)
        sums += _with_later_rows(-rank, risk, roots * is_event, roots * competes)
    rounding = 0.0
    if (entries := entry_times(y)) is not None:
        # The pairs with a row that had yet to enter are taken off again.
        rounding = 1e-12 * sums[1]
        key = 2 * np.unique(np.append(y[:, 1], entries), return_inverse=True)[1] + np.repeat([0, 1], len(y))
        nothing = np.zeros(len(y))
        sums -= _with_later_rows(key, np.tile(risk, 2), np.append(of_events, nothing), np.append(nothing, weights))
    right, pairs = sums
    return float(np.clip(right / pairs, 0, 1)) if pairs > rounding else None


def _with_later_rows(key: Array, risk: Array, of_events: Array, weights: Array) -> Array:
    """Of the pairs of an event and a row with a higher key: the weight of those in the right order, and of all."""
    order = np.argsort(key, kind="stable")
    of_events = of_events[order]
    key = key[order]
    risk = risk[order]
    weights = weights[order]
    events = np.flatnonzero(of_events)
    starts = np.searchsorted(key, key[events], side="right")
    right = 0.0
    # The later rows of an event's block are compared one by one, and those after it through their sorted risks.
    for block in np.unique(starts // _BLOCK).tolist():
        in_block = starts // _BLOCK == block
        end = min((block + 1) * _BLOCK, len(key))
        near = np.arange(block * _BLOCK, end)
        risks = risk[events[in_block]]
        gaps = risks[:, None] - risk[near]
        credit = ((gaps > TIED) + (np.abs(gaps) <= TIED) / 2) * (near >= starts[in_block, None])
        right += of_events[events[in_block]] @ (credit @ weights[near] + _below(risks, risk[end:], weights[end:]))
    pairs = of_events[events] @ np.append(np.cumsum(weights[::-1])[::-1], 0)[starts]
    return np.array([right, pairs])


def uno_weights(y: Array, ipcw: Array, horizon: float | None) -> Array:
    """The weight of each row's event in Uno's concordance, which `concordance` takes as `of_ends`."""
    return np.where(y[:, 1] < (horizon or np.inf), ipcw**2, 0)


def cases_and_controls(horizon: float, y: Array, terms: Array) -> tuple[Array, Array]:
    """Each row's weight for censoring as a case, who has the event by the horizon, and as a control, who has not."""
    outlasts = y[:, 1] > horizon
    competed = ~outlasts & (y[:, 0] == COMPETING)
    # Without competing events all controls weigh alike.
    of_controls = outlasts * terms[:, AT_HORIZON] + competed * terms[:, IPCW] if competed.any() else outlasts * 1.0
    return terms[:, IPCW] * (~outlasts & ~competed), of_controls


def auc_at(horizon: float, y: Array, risk: Array, weights: Array, terms: Array) -> float | None:
    """The cumulative/dynamic AUC: of rows with the event by the horizon, against those known to be without it."""
    of_cases, of_controls = (weights * each for each in cases_and_controls(horizon, y, terms))
    controls = of_controls > 0
    pairs = of_cases[~controls].sum() * of_controls[controls].sum()
    right = of_cases[~controls] @ _below(risk[~controls], risk[controls], of_controls[controls])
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
