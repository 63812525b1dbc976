"""Whether any of several methods ranks the test rows better than chance: one test, from the stored predictions.

It is a stratified linear rank test: Mann and Whitney's for classes, Spearman's for numbers, and the log-rank test for
survival. The largest of the methods' statistics is set against the largest of as many correlated normal variables.
docs/evidence.md has its simulation.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import stats
from scipy.sparse import csr_array

from doubleloop.abandonment import stop_if_abandoned
from doubleloop.arrays import Floats, Ints
from doubleloop.inference.independence import has_large_origins
from doubleloop.inference.pooling import Pool
from doubleloop.tasks.problem import Problem

# A test set of fewer independent rows or origins cannot be ranked by itself.
_FEWEST_IN_A_TEST_SET = 3
_DRAWS = 20_000
# What mutual training adds to the variance. It is 1 for a linear model of many columns, and less for the rest.
_OF_MUTUAL_TRAINING = 0.8


@dataclass(frozen=True)
class _Units:
    """The problem's rows as the test sees them."""

    # For each row, the number of the clinic that it is ranked within: 0 for all, where there are no clinics.
    clinics: Ints
    # For each row, the number of the independent unit that it belongs to: itself, or the patient that it measures.
    units: Ints

    @classmethod
    def of(cls, problem: Problem) -> "_Units":
        rows = np.arange(len(problem.y))
        origins = rows if problem.groups is None else np.unique(problem.groups, return_inverse=True)[1]
        if has_large_origins(problem):
            return cls(origins, rows)
        return cls(np.zeros_like(rows), origins)


def chance_p(pools: Sequence[Pool], mutual_training: float, *, one_class_tests: bool) -> float | None:
    """The chance that the best of these methods would rank the rows so well, if the features said nothing.

    None if no method tells any rows apart.
    """
    problem = pools[0].problem
    rows = _Units.of(problem)
    outcomes = _centred(problem.task.outcome_scores(problem), rows.clinics)
    totals = []
    scaled = []
    for pool in pools:
        stop_if_abandoned()
        ranks, for_variance = _rank_sums(pool, rows, one_class_tests=one_class_tests)
        totals.append(np.sum(ranks * outcomes))
        scaled.append(for_variance)
    covariance = _covariance(np.array(scaled), outcomes, rows) * (1 + _OF_MUTUAL_TRAINING * mutual_training)
    varies = np.diag(covariance) > 1e-12
    if not varies.any():
        return None
    covariance = covariance[np.ix_(varies, varies)]
    errors = np.sqrt(np.diag(covariance))
    return _p_of_largest(np.array(totals)[varies] / errors, covariance / np.outer(errors, errors))


def _centred(values: Floats, groups: Ints) -> Floats:
    return np.asarray(values - pd.DataFrame(values).groupby(groups).transform("mean").to_numpy())


def _sums(values: Floats, groups: Ints, count: int) -> Floats:
    """The sum of the lines of each of `count` groups."""
    members = csr_array((np.ones(len(groups)), (groups, np.arange(len(groups)))), shape=(count, len(groups)))
    return np.asarray(members @ values)


def _rank_sums(pool: Pool, rows: _Units, *, one_class_tests: bool) -> tuple[Floats, Floats]:
    """Each row's centred ranks, summed over the splits that test it; and the same, scaled to give their variance.

    Rows are ranked within their split and clinic, as different models and different clinics share no scale.
    """
    problem = pool.problem
    units_tested = [len(np.unique(rows.units[part.positions])) for part in pool.parts]
    strata = rows.clinics[pool.positions]
    if not one_class_tests and np.median(units_tested) >= _FEWEST_IN_A_TEST_SET:
        split = np.repeat(np.arange(len(pool.parts)), [len(part.positions) for part in pool.parts])
        strata = split * (rows.clinics.max() + 1) + strata
    scores = pd.DataFrame(problem.task.prediction_scores(problem, pool.output))
    ranks = _centred(scores.groupby(strata).rank(pct=True).to_numpy(), strata)
    sizes = pd.Series(rows.units[pool.positions]).groupby(strata).transform("nunique").to_numpy()
    finite_population = np.sqrt(sizes / np.maximum(sizes - 1, 1))[:, None]
    count = len(problem.y)
    return _sums(ranks, pool.positions, count), _sums(ranks * finite_population, pool.positions, count)


def _covariance(ranks: Floats, outcomes: Floats, rows: _Units) -> Floats:
    """The covariance of the methods' statistics under chance. `ranks` is methods by rows by columns."""
    covariance = np.zeros((len(ranks), len(ranks)))
    for clinic in pd.Series(rows.clinics).groupby(rows.clinics).indices.values():
        of_outcomes = outcomes[clinic].T @ outcomes[clinic] / len(clinic)
        covariance += _weighted_products(ranks[:, clinic], of_outcomes)
    count = int(rows.units.max()) + 1
    if count == len(outcomes):
        return covariance
    # The rows of one patient share a part of their outcome, and that part counts once for the patient.
    shared = _intraclass_correlation(outcomes, rows.units)
    by_unit = np.array([_sums(of_method, rows.units, count) for of_method in ranks])
    return (1 - shared) * covariance + shared * _weighted_products(by_unit, outcomes.T @ outcomes / len(outcomes))


def _weighted_products(ranks: Floats, of_outcomes: Floats) -> Floats:
    return np.asarray(np.tensordot(ranks @ of_outcomes, ranks, axes=([1, 2], [1, 2])))


def _intraclass_correlation(outcomes: Floats, units: Ints) -> float:
    """One less the share of the outcomes' variance that lies within the units."""
    within = np.sum(_centred(outcomes, units) ** 2) / (len(units) - units.max() - 1)
    total = np.sum(outcomes**2) / (len(units) - 1)
    return float(np.clip(1 - within / total, 0, 1)) if total else 1.0


def _p_of_largest(statistics: Floats, correlation: Floats) -> float:
    """The chance that the largest of such correlated standard normal variables reaches the largest statistic."""
    largest = statistics.max()
    random = np.random.default_rng(0)
    draws = random.multivariate_normal(np.zeros(len(statistics)), correlation, _DRAWS, check_valid="ignore")
    alone = float(stats.norm.sf(largest))
    # The exact bounds take over far in the tail, where no draw reaches.
    return float(np.clip(np.mean(draws.max(axis=1) >= largest), alone, alone * len(statistics)))
