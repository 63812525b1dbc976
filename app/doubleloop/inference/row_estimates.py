"""How sure a score is, from the rows that were tested: by DeLong's method, by Wilson's, or by a bootstrap.

These take the fitted models as given. A row that several splits test counts once, so repeats narrow nothing. Row
weights are taken as sampling weights: a row that weighs 10 is still one row of evidence.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from scipy import stats

from doubleloop.arrays import Floats, Ints
from doubleloop.inference.independence import why_dependent
from doubleloop.inference.pooling import Pool, effective_rows
from doubleloop.inference.scales import Scale, Z, t_quantile, wilson
from doubleloop.tasks.metrics.base import Predictions
from doubleloop.tasks.scoring import score

IntervalMethod = Literal["corrected_t", "delong", "wilson", "bootstrap"]

# Fewer origins than this are too few to resample, unless their rows are dependent, which leaves no choice.
_MANY_ORIGINS = 10
# Under these counts, benchmarks/few_origins.py finds intervals that cover less than 93%.
_FEW_OF_A_CLASS = 10
_FEW_UNITS = 30
_FEWEST_ROWS = 10
_FEWEST_ORIGINS = 5
_RESAMPLES = 200
_QUICK_RESAMPLES = 1000
# Of more rows than this, a resample draws only a share, and its spread is scaled to match.
_MOST_DRAWN = 5000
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
    tested = pool.problem.subset(np.unique(pool.positions))
    if (origins := tested.independent_count()) == len(tested.y):
        return False
    return origins >= _MANY_ORIGINS or why_dependent(pool.problem) is not None


def row_estimate(
    pool: Pool, metric: str, value: float | None, *, by_origin: bool, origins_once: bool = False
) -> RowEstimate:
    """The interval around `value`, the pool's score. With `by_origin`, whole origins are resampled."""
    if value is None:
        return RowEstimate(None)
    about, scale = pool.problem.task.metrics[metric], scale_of(pool, metric)
    weighted = origins_once and len(set(np.bincount(_units(pool, by_origin=True)).tolist())) > 1
    if not by_origin and not weighted and pool.problem.weights is None:
        if about.is_auc and pool.problem.is_binary:
            return _delong(pool, metric, value)
        if about.is_proportion and (values := _row_values(pool, metric)) is not None:
            if not (trials := effective_rows(pool.positions[~np.isnan(values)])):
                return RowEstimate(value, reason="No row counts towards this score, so it has no interval.")
            return RowEstimate(value, math.sqrt(value * (1 - value) / trials), *wilson(value, trials), "wilson", trials)
    count = int(_units(pool, by_origin=by_origin).max()) + 1
    units = "origins" if by_origin else "rows"
    if (error := _spread(_resampled(pool, metric, by_origin=by_origin, origins_once=weighted))) is None:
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


def paired_error(a: Pool, b: Pool, metric: str, *, by_origin: bool = False) -> float | None:
    """The standard error of a's score less b's. Both hold predictions of the same rows, in the same order."""
    is_plain = not by_origin and a.problem.weights is None
    if is_plain and a.problem.task.metrics[metric].is_auc and a.problem.is_binary:
        return _error_of_means(_placements(a, metric) - _placements(b, metric), a.positions, a.problem.y[a.positions])
    one, other = _row_values(a, metric), _row_values(b, metric)
    if is_plain and one is not None and other is not None and np.array_equal(np.isnan(one), np.isnan(other)):
        kept = ~np.isnan(one)
        return _error_of_means((one - other)[kept], a.positions[kept], np.zeros(kept.sum(), int))
    one, other = (_resampled(pool, metric, by_origin=by_origin) for pool in (a, b))
    return None if one is None or other is None else _spread(one - other)


def error_of_constant_difference(a: Pool, b: Pool, metric: str) -> float | None:
    """For a difference that every split shares, where the splits' spread of 0 would claim certainty."""
    by_origin, about, scale = resamples_origins(a), a.problem.task.metrics[metric], scale_of(a, metric)
    tested = a.problem.subset(np.unique(a.positions))
    tested = tested if by_origin else replace(tested, origins=None)
    counts = tested.independent_class_counts() if about.is_ranking and tested.classes else [tested.independent_count()]
    units = min(counts) * _evenness(a)
    # Agresti and Coull's error of a score that no unit has yet spoilt.
    floor = 0 if math.isinf(width := scale.high - scale.low) else width * math.sqrt(2) / (units + 4)
    # The variance is doubled for the training sets, as the correction does for k-fold.
    return math.sqrt(2) * max(paired_error(a, b, metric, by_origin=by_origin) or 0, floor) or None


def _delong(pool: Pool, metric: str, value: float) -> RowEstimate:
    truth = pool.problem.y[pool.positions]
    rarer = int(pool.problem.class_counts(np.unique(pool.positions)).min())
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
    about, scale = pool.problem.task.metrics[metric], scale_of(pool, metric)
    if math.isinf(width := scale.high - scale.low) or scale.holds(value):
        return None
    share, units = round((value - scale.low) / width), _units(pool, by_origin=by_origin)
    if share == about.loss and not about.is_proportion:
        return None
    if (values := _row_values(pool, metric)) is not None:
        trials = len(np.unique(units[~np.isnan(values)]))
    else:
        labels = [pool.problem.y[pool.positions], *[pool.output.predicted] * (not about.is_ranking)]
        members = (pool.problem.task.memberships(each) for each in labels)
        counts = (len(np.unique(units[rows[of == code]])) for rows, of in members for code in np.unique(of))
        trials = min(counts, default=1)
    worth = trials * _evenness(pool)
    low, high = (scale.low + width * end for end in wilson(share, worth))
    return RowEstimate(value, 0.0, low, high, "wilson", worth)


def _evenness(pool: Pool) -> float:
    """What a row is worth as evidence: 1, or less where the rows' weights differ."""
    rows = np.unique(pool.positions)
    return effective_rows(rows, pool.problem.weights_at(rows)) / len(rows)


def _doubt_of_classes(pool: Pool, by_origin: bool = False) -> str | None:
    if not pool.problem.task.has_classes:
        return None
    tested = pool.problem.subset(np.unique(pool.positions))
    counts = tested.independent_class_counts() if by_origin else tested.class_counts()
    rarest = int(counts[counts > 0].min(initial=_FEW_OF_A_CLASS))
    units = "origins" if by_origin else "rows"
    return f"A class has only {rarest} {units}, {MAY_NOT_COVER}" if rarest < _FEW_OF_A_CLASS else None


def _placements(pool: Pool, metric: str) -> Floats:
    """For each prediction, the share of the other class's that it is rightly ordered against. Ties count half."""
    scores = pool.output.class_scores(pool.problem.task.metrics[metric].needs)[:, 1]
    positive, ranks, found = pool.problem.y[pool.positions] == 1, stats.rankdata(scores), np.empty(len(scores))
    for own in (positive, ~positive):
        found[own] = (ranks[own] - stats.rankdata(scores[own])) / max(np.sum(~own), 1)
    return np.where(positive, found, 1 - found)


def _error_of_means(values: Floats, positions: Ints, strata: Ints) -> float | None:
    """The standard error of the sum of each stratum's mean. Only distinct rows count towards its size."""
    parts = [(values[strata == each], effective_rows(positions[strata == each])) for each in np.unique(strata)]
    if not parts or min(rows for _, rows in parts) <= 1:
        return None
    return math.sqrt(sum(own.var() / (rows - 1) for own, rows in parts))


def _row_values(pool: Pool, metric: str) -> Floats | None:
    of_rows = pool.problem.task.metrics[metric].row_values
    return of_rows(Predictions(pool.problem, pool.problem.y[pool.positions], pool.output, None)) if of_rows else None


def _units(pool: Pool, *, by_origin: bool) -> Ints:
    """For each prediction, the number of its origin or its row, from 0."""
    groups = pool.problem.groups if by_origin else None
    return np.unique(pool.positions if groups is None else groups[pool.positions], return_inverse=True)[1]


def _scorer(pool: Pool, metric: str) -> Callable[[Ints, Floats], float]:
    """Scores some of the pool's predictions with these weights, and gives NaN where that is undefined."""
    values, truth = _row_values(pool, metric), pool.problem.y[pool.positions]

    def scored(taken: Ints, weights: Floats) -> float:
        if values is None:
            found = score(metric, pool.problem, truth[taken], pool.output.take(taken), weights).value
            return math.nan if found is None else found
        total = weights @ ~np.isnan(values[taken])
        return float(weights @ np.nan_to_num(values[taken]) / total) if total else math.nan

    return scored


def _resampled(pool: Pool, metric: str, *, by_origin: bool, origins_once: bool = False) -> Floats | None:
    """The scores of seeded resamples, which are the same for any pool of the same rows. None if the units are few."""
    if (key := (metric, by_origin, origins_once)) not in pool.resampled:
        pool.resampled[key] = _bootstrap(pool, *key)
    return pool.resampled[key]


def _bootstrap(pool: Pool, metric: str, by_origin: bool, origins_once: bool) -> Floats | None:
    order, random = np.argsort(pool.positions, kind="stable"), np.random.default_rng(0)
    _, starts, repeats = np.unique(pool.positions[order], return_index=True, return_counts=True)
    units = _units(pool, by_origin=by_origin)[order[starts]]
    if (count := int(units.max()) + 1) < (_FEWEST_ORIGINS if by_origin else _FEWEST_ROWS):
        return None
    given = pool.problem.weights_at(pool.positions, origins_once=origins_once)
    weights = repeats * (1.0 if given is None else given[order[starts]])
    draws, scored = min(count, max(count * _MOST_DRAWN // len(units), 100)), _scorer(pool, metric)
    found = np.empty(_QUICK_RESAMPLES if pool.problem.task.metrics[metric].row_values else _RESAMPLES)
    for index in range(len(found)):
        times = np.bincount(random.integers(count, size=draws), minlength=count)[units]
        rows = np.flatnonzero(times)
        # One of each row's predictions, as an average over its repeats would look surer than any one model is.
        taken = order[starts[rows] + (random.random(len(rows)) * repeats[rows]).astype(int)]
        found[index] = scored(taken, times[rows] * weights[rows])
    # Scaled, so that their spread is that of the score of all the units.
    return found * math.sqrt(draws / (count - 1))


def _spread(resampled: Floats | None) -> float | None:
    if resampled is None or np.isnan(resampled).mean() > 0.5:
        return None
    return float(np.nanstd(resampled, ddof=1))
