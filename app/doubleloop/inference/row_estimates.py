"""How sure a score is, from the rows that were tested: by DeLong's method, by Wilson's, or by a bootstrap.

These take the fitted models as given. A row that several splits test counts once, so repeats narrow nothing. Row
weights are taken as sampling weights: a row that weighs 10 is still one row of evidence.
"""

import math
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from doubleloop.arrays import Floats, Ints
from doubleloop.inference.bootstrap import resampled, spread
from doubleloop.inference.independence import why_dependent
from doubleloop.inference.pooling import Pool, effective_rows
from doubleloop.inference.scales import Scale, Z, t_quantile, wilson

IntervalMethod = Literal["corrected_t", "delong", "wilson", "bootstrap"]

# Fewer origins than this are too few to resample, unless their rows are dependent, which leaves no choice.
_MANY_ORIGINS = 10
# Under these counts, benchmarks/few_origins.py finds intervals that cover less than 93%.
_FEW_OF_A_CLASS = 10
_FEW_UNITS = 30
MAY_NOT_COVER = "so the interval may cover less than 95%."


@dataclass(frozen=True)
class RowEstimate:
    """A score with its standard error and 95% interval."""

    value: float | None
    standard_error: float | None = None
    low: float | None = None
    high: float | None = None
    method: IntervalMethod | None = None
    # Set where the score is a share of so many trials, or is at least as sure as one.
    trials: float | None = None
    # Why there is no interval, or a doubt about it.
    reason: str | None = None


def scale_of(pool: Pool, metric: str) -> Scale:
    """The scale for this metric's intervals."""
    return Scale(*pool.problem.task.metrics[metric].range_for(pool.problem))


def resamples_origins(pool: Pool) -> bool:
    """Whether whole origins are the units of evidence in this pool, and not its rows."""
    if pool.problem.groups is None:
        return False
    origins = len(np.unique(pool.problem.groups[pool.rows]))
    if origins == len(pool.rows):
        return False
    return origins >= _MANY_ORIGINS or pool.problem.remembered(why_dependent) is not None


def row_estimate(
    pool: Pool, metric: str, value: float | None, *, by_origin: bool, origins_once: bool = False
) -> RowEstimate:
    """The interval around `value`, the pool's score. With `by_origin`, whole origins are resampled."""
    if value is None:
        return RowEstimate(None)
    definition = pool.problem.task.metrics[metric]
    scale = scale_of(pool, metric)
    weighted = origins_once and len(set(np.bincount(pool.units(by_origin=True)).tolist())) > 1
    if not by_origin and not weighted and pool.problem.weights is None:
        if definition.is_auc and pool.problem.is_binary:
            return _delong(pool, metric, value)
        values = pool.row_values(metric) if definition.is_proportion else None
        if values is not None:
            if not (trials := effective_rows(pool.positions[~np.isnan(values)])):
                return RowEstimate(value, reason="No row counts towards this score, so it has no interval.")
            return RowEstimate(value, math.sqrt(value * (1 - value) / trials), *wilson(value, trials), "wilson", trials)
    count = int(pool.units(by_origin=by_origin).max()) + 1
    units = "origins" if by_origin else "rows"
    if (error := spread(resampled(pool, metric, by_origin=by_origin, origins_once=weighted))) is None:
        return RowEstimate(value, reason=f"Too few {units} to resample, so there is no interval.")
    if at_the_bound := _at_the_bound(pool, metric, value, by_origin):
        return at_the_bound
    if error <= 1e-12 * abs(value) or not scale.holds(value):
        return RowEstimate(value, 0.0, reason="Every resample gives the same score, so there is no interval.")
    doubt = _doubt_of_classes(pool, by_origin)
    if count < _FEW_UNITS:
        doubt = f"Only {count} {units} were resampled, {MAY_NOT_COVER}"
    elif (worth := count * _evenness(pool)) < _FEW_UNITS:
        doubt = f"With their uneven weights, these {units} are worth only {worth:.0f}, {MAY_NOT_COVER}"
    low, high = scale.interval(value, t_quantile(count - 1) * error)
    return RowEstimate(value, error, low, high, "bootstrap", reason=doubt)


def estimate_of_mean(pool: Pool, metric: str, value: float) -> RowEstimate | None:
    """For a plain mean over independent rows, such as the Brier score: its standard error needs no bootstrap."""
    scale = scale_of(pool, metric)
    values = pool.row_values(metric)
    if values is None or pool.problem.weights is not None or not scale.holds(value) or np.isnan(values).any():
        return None
    error = _error_of_means(values, pool.positions, np.zeros(len(values), int))
    if error is None or error <= 1e-12 * abs(value):
        return None
    return RowEstimate(value, error, *scale.interval(value, Z * error))


def paired_error(a: Pool, b: Pool, metric: str, *, by_origin: bool = False) -> float | None:
    """The standard error of a's score less b's. Both hold predictions of the same rows, in the same order."""
    is_plain = not by_origin and a.problem.weights is None
    if is_plain and a.problem.task.metrics[metric].is_auc and a.problem.is_binary:
        return _error_of_means(_placements(a, metric) - _placements(b, metric), a.positions, a.problem.y[a.positions])
    one = a.row_values(metric)
    other = b.row_values(metric)
    if is_plain and one is not None and other is not None and np.array_equal(np.isnan(one), np.isnan(other)):
        kept = ~np.isnan(one)
        return _error_of_means((one - other)[kept], a.positions[kept], np.zeros(kept.sum(), int))
    one, other = (resampled(pool, metric, by_origin=by_origin) for pool in (a, b))
    return None if one is None or other is None else spread(one - other)


def error_of_constant_difference(a: Pool, b: Pool, metric: str) -> float | None:
    """The standard error of a difference that every split shares, where their spread of 0 would claim certainty."""
    by_origin = resamples_origins(a)
    definition = a.problem.task.metrics[metric]
    scale = scale_of(a, metric)
    tested = a.problem.subset(a.rows)
    tested = tested if by_origin else replace(tested, origins=None)
    counts = (
        tested.independent_class_counts() if definition.is_ranking and tested.classes else [tested.independent_count()]
    )
    units = min(counts) * _evenness(a)
    # Agresti and Coull's error of a score that no unit has yet spoilt.
    width = scale.high - scale.low
    floor = 0 if math.isinf(width) else width * math.sqrt(2) / (units + 4)
    # The variance is doubled for the training sets, as the correction does for k-fold.
    return math.sqrt(2) * max(paired_error(a, b, metric, by_origin=by_origin) or 0, floor) or None


def _delong(pool: Pool, metric: str, value: float) -> RowEstimate:
    truth = pool.problem.y[pool.positions]
    rarer = int(pool.problem.class_counts(pool.rows).min())
    if (error := _error_of_means(_placements(pool, metric), pool.positions, truth)) is None:
        return RowEstimate(value, reason="A class has one row, so there is no interval.")
    if not Scale(0, 1).holds(value):
        # DeLong's variance is 0 here. But so many disjoint pairs were all in order, and that bounds the AUC.
        return RowEstimate(value, 0.0, *wilson(round(value), rarer), "wilson", rarer)
    if error < 1e-12:
        return RowEstimate(value, 0.0, reason="Every row has the same score, so there is no interval.")
    low, high = Scale(0, 1).interval(value, Z * error)
    return RowEstimate(value, error, low, high, "delong", rarer, _doubt_of_classes(pool))


def _at_the_bound(pool: Pool, metric: str, value: float, by_origin: bool) -> RowEstimate | None:
    """For a perfect score, which no resample spoils: Wilson's interval, from the fewest units that it rests on."""
    definition = pool.problem.task.metrics[metric]
    scale = scale_of(pool, metric)
    width = scale.high - scale.low
    if math.isinf(width) or scale.holds(value):
        return None
    share = round((value - scale.low) / width)
    units = pool.units(by_origin=by_origin)
    worst_share = 1 if definition.loss else 0
    if share == worst_share and not definition.is_proportion:
        return None
    if (values := pool.row_values(metric)) is not None:
        trials = len(np.unique(units[~np.isnan(values)]))
    else:
        # The score rests on the smallest true class; and unless it only ranks, on the smallest predicted one.
        targets = [pool.problem.y[pool.positions]]
        if not definition.is_ranking:
            targets.append(pool.output.predicted)
        counts = []
        for target in targets:
            rows, codes = pool.problem.task.memberships(target)
            counts += [len(np.unique(units[rows[codes == code]])) for code in np.unique(codes)]
        trials = min(counts, default=1)
    worth = trials * _evenness(pool)
    low, high = (scale.low + width * end for end in wilson(share, worth))
    return RowEstimate(value, 0.0, low, high, "wilson", worth)


def _evenness(pool: Pool) -> float:
    """What a row is worth as evidence: 1, or less where the rows' weights differ."""
    weights = pool.problem.weights_at(pool.rows)
    return 1.0 if weights is None else effective_rows(pool.rows, weights) / len(pool.rows)


def _doubt_of_classes(pool: Pool, by_origin: bool = False) -> str | None:
    if not pool.problem.classes:
        return None
    problem = pool.problem
    counts = problem.subset(pool.rows).independent_class_counts() if by_origin else problem.class_counts(pool.rows)
    rarest = int(counts[counts > 0].min(initial=_FEW_OF_A_CLASS))
    units = "origins" if by_origin else "rows"
    return f"A class has only {rarest} {units}, {MAY_NOT_COVER}" if rarest < _FEW_OF_A_CLASS else None


def _placements(pool: Pool, metric: str) -> Floats:
    """For each prediction, the share of the other class's that it is rightly ordered against. Ties count half."""
    scores = pool.output.class_scores(pool.problem.task.metrics[metric].needs)[:, 1]
    positive = pool.problem.y[pool.positions] == 1
    ranks = _ranks(scores)
    placements = np.empty(len(scores))
    for in_class in (positive, ~positive):
        placements[in_class] = (ranks[in_class] - _ranks(scores[in_class])) / max(np.sum(~in_class), 1)
    return np.where(positive, placements, 1 - placements)


def _ranks(values: Floats) -> Floats:
    """Ranks from 0, with the mean of their places for equal values. SciPy's checks take ten times as long."""
    ordered = np.sort(values)
    return (ordered.searchsorted(values) + ordered.searchsorted(values, side="right") - 1) / 2


def _error_of_means(values: Floats, positions: Ints, strata: Ints) -> float | None:
    """The standard error of the sum of each stratum's mean. Only distinct rows count towards its size."""
    parts = [(values[strata == stratum], effective_rows(positions[strata == stratum])) for stratum in np.unique(strata)]
    if not parts or min(rows for _, rows in parts) <= 1:
        return None
    return math.sqrt(sum(of_stratum.var() / (rows - 1) for of_stratum, rows in parts))
