"""How sure a method's score is as a forecast for new data: from its test rows, its training rows and its clinics.

The spread of a few splits is itself too uncertain to go by. docs/evidence.md has the simulation.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import stats

from doubleloop.inference.meta_analysis import effect_of
from doubleloop.inference.pooling import Pool
from doubleloop.inference.row_estimates import (
    IntervalMethod,
    RowEstimate,
    estimate_of_mean,
    resamples_origins,
    row_estimate,
    scale_of,
)
from doubleloop.inference.scales import Ends, Scale, Z, t_quantile, wilson
from doubleloop.tasks.scoring import score_at

# What mutual training adds to the variance: up to as much again, and that only on noise. But the error from few rows
# is itself often too small, and this covers both.
_OF_MUTUAL_TRAINING = 1.3
# The scale of the half-normal prior on the spread between clinics, on the logit or log scale (Roever et al., 2021).
_USUAL_SPREAD = 0.5


@dataclass(frozen=True)
class Precision:
    """The uncertainty of a score, in a form that can be put around a corrected value too."""

    scale: Scale
    # For a score with two bounds: it is as sure as a share of so many trials.
    trials: float = math.inf
    # Whatever else, as a variance on the scale.
    variance: float = 0
    # The trials that a perfect score would rest on. No score near a bound is surer than that one.
    trials_if_perfect: float = math.inf
    # How the rows' error was found. None is the standard error of a mean.
    method: IntervalMethod | None = None
    by_origin: bool = False
    allows_for_clinics: bool = False

    def around(self, value: float) -> Ends:
        """The 95% interval around this value."""
        scale = self.scale
        width = scale.high - scale.low
        if math.isinf(width):
            return scale.interval(value, Z * math.sqrt(self.variance) / scale.slope(value) if scale.holds(value) else 0)
        share = min(max((value - scale.low) / width, 0), 1)
        low, high = wilson(share, 1 / (1 / self.trials + share * (1 - share) * self.variance))
        low = min(low, wilson(1, self.trials_if_perfect)[0])
        high = max(high, wilson(0, self.trials_if_perfect)[1])
        return scale.low + width * low, scale.low + width * high


def precision_of(
    pool: Pool, metric: str, mutual_training: float, clinics: Sequence[Pool] = (), *, origins_once: bool = False
) -> Precision | None:
    """The precision of the pool's score, if its rows allow one. `clinics` are its predictions at each large origin."""
    by_origin = resamples_origins(pool)
    of_rows = _of_rows(pool, metric, by_origin=by_origin, origins_once=origins_once)
    if of_rows.low is None or of_rows.value is None:
        return None
    scale = scale_of(pool, metric)
    units = int(pool.units(by_origin=by_origin).max()) + 1
    widening = (1 + _OF_MUTUAL_TRAINING * mutual_training) * (t_quantile(max(units - 1, 1)) / Z) ** 2
    # Clinics that are too few to resample still differ, and so will the next.
    between = 0.0
    if clinics and not by_origin:
        estimates = [_of_rows(clinic, metric, by_origin=False, origins_once=False) for clinic in clinics]
        effects = [effect for estimate in estimates if (effect := effect_of(estimate, scale))]
        between = _variance_between(effects) / len(clinics)

    error = of_rows.standard_error or 0
    width = scale.high - scale.low
    basis = Precision(scale, method=of_rows.method, by_origin=by_origin, allows_for_clinics=between > 0)
    if math.isinf(width):
        return replace(basis, variance=(error * scale.slope(of_rows.value)) ** 2 * widening + between)
    share = (of_rows.value - scale.low) / width
    is_proportion = pool.problem.task.metrics[metric].is_proportion
    if_perfect = of_rows.trials if is_proportion and of_rows.trials else _trials_of_classes(pool, by_origin=by_origin)
    trials = share * (1 - share) / (error / width) ** 2 / widening if error else if_perfect
    return replace(basis, trials=trials, variance=between, trials_if_perfect=if_perfect)


def _trials_of_classes(pool: Pool, *, by_origin: bool) -> float:
    """How many trials a mean over the classes is worth: all the rows or origins if balanced, and otherwise fewer."""
    tested = pool.problem.subset(pool.rows)
    if not by_origin:
        tested = replace(tested, origins=None)
    counts = tested.independent_class_counts()
    counts = counts[counts > 0]
    return float(len(counts) * stats.hmean(counts)) if tested.row_classes is not None else tested.independent_count()


def _of_rows(pool: Pool, metric: str, *, by_origin: bool, origins_once: bool) -> RowEstimate:
    value = score_at(metric, pool.problem, pool.positions, pool.output, origins_once=origins_once).value
    is_plain = not (by_origin or origins_once or pool.problem.task.metrics[metric].is_proportion)
    of_mean = estimate_of_mean(pool, metric, value) if is_plain and value is not None else None
    return of_mean or row_estimate(pool, metric, value, by_origin=by_origin, origins_once=origins_once)


def _variance_between(effects: Sequence[tuple[float, float]]) -> float:
    """The posterior mean of tau squared, in a Bayesian meta-analysis of these scores and their variances."""
    if len(effects) < 2:
        return _USUAL_SPREAD**2
    scores, variances = np.transpose(effects)
    spreads = np.linspace(0, 8 * _USUAL_SPREAD, 200)
    weights = 1 / (variances + spreads[:, None] ** 2)
    means = weights @ scores / weights.sum(axis=1)
    misfit = np.sum(weights * (scores - means[:, None]) ** 2, axis=1)
    deviance = misfit - np.log(weights).sum(axis=1) + np.log(weights.sum(axis=1)) + (spreads / _USUAL_SPREAD) ** 2
    return float(np.average(spreads**2, weights=np.exp((deviance.min() - deviance) / 2)))
