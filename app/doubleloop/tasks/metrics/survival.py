"""Metrics of predicted risks, where some times are censored."""

from collections.abc import Callable
from functools import partial

import numpy as np

from doubleloop.arrays import Array, Floats
from doubleloop.portable.follow_up import COMPETING, EVENT, entry_times, weight_at_risk
from doubleloop.portable.survival_scores import (
    BRIER,
    IPCW,
    LAST_TIME,
    TIED,
    auc_at,
    cases_and_controls,
    concordance,
    uno_weights,
)
from doubleloop.tasks.metrics.base import UNBOUNDED, Metric, Predictions, Resamples, Score
from doubleloop.tasks.problem import Problem

_UNFOLLOWED = "No event here lies within the follow-up of the training rows, or before the horizon."
# Resamples are scored at once on a table of all pairs, which grows with the square of the rows.
_MOST_PAIRED = 1000


def _weights(rows: Predictions) -> Floats:
    return np.ones(len(rows.truth)) if rows.weights is None else rows.weights


def _terms(rows: Predictions) -> Floats:
    assert rows.output.row_terms is not None, "every fit for these metrics has them"
    return rows.output.row_terms


def _term(rows: Predictions, column: int) -> Floats:
    return _terms(rows)[:, column]


def _score_of(value: float | None) -> Score:
    return Score(value, _UNFOLLOWED if value is None else None)


def _harrell(rows: Predictions) -> Score:
    return _score_of(concordance(rows.truth, rows.output.predicted, _weights(rows)))


def _uno(rows: Predictions) -> Score:
    of_events = uno_weights(rows.truth, _term(rows, IPCW), rows.problem.horizon)
    return _score_of(concordance(rows.truth, rows.output.predicted, _weights(rows), of_events))


def _auc(rows: Predictions) -> Score:
    assert rows.problem.horizon is not None
    return _score_of(auc_at(rows.problem.horizon, rows.truth, rows.output.predicted, _weights(rows), _terms(rows)))


def _brier(rows: Predictions) -> Score:
    losses = _term(rows, BRIER)
    if np.isnan(losses).any():
        raise ValueError("The model gives no survival curves, which integrated_brier_score needs.")
    is_short = rows.truth[:, 1].max() < _term(rows, LAST_TIME).min()
    doubt = (
        "Some test rows' follow-up ends before the Brier score's integral does, which can flatter it. Lower horizon."
    )
    return Score(float(np.average(losses, weights=rows.weights)), doubt if is_short else None)


def _concordance_pairs(truth: Array, of_ends: Floats) -> Array:
    """The pairs that `concordance` counts, with the event's row first."""
    is_event = truth[:, 0] == EVENT
    time = truth[:, 1]
    outlasts: Array = (time > time[:, None]) | ((time == time[:, None]) & ~is_event)
    if (entries := entry_times(truth)) is not None:
        outlasts &= entries < time[:, None]
    pairs = outlasts * (of_ends * is_event)[:, None]
    competes = truth[:, 0] == COMPETING
    roots = np.sqrt(of_ends)
    pairs[:, competes] += np.outer(roots * is_event, roots[competes]) * (time[competes] < time[:, None])
    return np.asarray(pairs)


def _harrell_pairs(rows: Predictions) -> Array:
    return _concordance_pairs(rows.truth, np.ones(len(rows.truth)))


def _uno_pairs(rows: Predictions) -> Array:
    return _concordance_pairs(rows.truth, uno_weights(rows.truth, _term(rows, IPCW), rows.problem.horizon))


def _auc_pairs(rows: Predictions) -> Array:
    return np.outer(*cases_and_controls(rows.problem.horizon or 0, rows.truth, _terms(rows)))


def _resampled(pairs_of: Callable[[Predictions], Array], rows: Predictions, drawn: Resamples) -> Floats | None:
    """A concordance for each resample, or None if the rows are too many to pair.

    `pairs_of` gives the weight of each pair in which the first row should have the higher risk.
    """
    if len(rows.truth) > _MOST_PAIRED:
        return None
    pairs = pairs_of(rows)
    gaps = rows.output.predicted[:, None] - rows.output.predicted
    weights = drawn.weights
    right = pairs * ((gaps > TIED) + (np.abs(gaps) <= TIED) / 2)
    return np.asarray((weights @ right * weights).sum(axis=1) / (weights @ pairs * weights).sum(axis=1))


def _no_pairs(_: Problem, truth: Array) -> str | None:
    times, events = np.unique(truth[truth[:, 0] == EVENT, 1], return_counts=True)
    is_outlasted = weight_at_risk(truth, np.ones(len(truth)), times) > events
    follows_competing = times > truth[truth[:, 0] == COMPETING, 1].min(initial=np.inf)
    return None if np.any(is_outlasted | follows_competing) else "no row outlasts another's event"


def _one_sided(problem: Problem, truth: Array) -> str | None:
    outlasts = truth[:, 1] > (problem.horizon or 0)
    if not outlasts.any():
        return "no row is followed past the horizon"
    return None if EVENT in truth[~outlasts, 0] else "no row has an event by the horizon"


_ranking = partial(Metric, is_ranking=True, undefined_where=_no_pairs)

METRICS = {
    "concordance": _ranking(
        "Harrell's C: the share of pairs in which the earlier event has the higher risk.",
        _harrell,
        of_resamples=partial(_resampled, _harrell_pairs),
    ),
    "concordance_ipcw": _ranking(
        "Uno's C: concordance weighted for censoring, up to any horizon.",
        _uno,
        needs="ranking",
        of_resamples=partial(_resampled, _uno_pairs),
    ),
    # The weights for censoring can take it past 1.
    "integrated_brier_score": Metric(
        "The squared error of the survival curves, weighted for censoring and averaged over time.",
        _brier,
        UNBOUNDED,
        loss=True,
        needs="probabilities",
        row_values=lambda rows: _term(rows, BRIER),
    ),
    "roc_auc": _ranking(
        "The AUC for an event by the horizon.",
        _auc,
        needs="ranking",
        undefined_where=_one_sided,
        needs_horizon=True,
        of_resamples=partial(_resampled, _auc_pairs),
    ),
}
