"""Tests of which method is better: on one dataset, and across datasets."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import stats

from doubleloop.protocol.arrays import Floats
from doubleloop.protocol.statistics import Estimate

ALPHA = 0.05
# Means that differ only by rounding must tie.
_DIGITS = 12


@dataclass(frozen=True)
class PairedTest:
    """Of a mean difference. The probabilities are of its lying below, within and above the ROPE."""

    t: float
    p: float
    below: float
    within: float
    above: float


def paired_test(difference: Estimate, rope: float) -> PairedTest | None:
    if difference.mean is None or not difference.standard_error:
        return None
    t = difference.mean / difference.standard_error
    posterior = stats.t(difference.degrees_of_freedom, difference.mean, difference.standard_error)
    below, above = float(posterior.cdf(-rope)), float(posterior.sf(rope))
    p = float(2 * stats.t.sf(abs(t), difference.degrees_of_freedom))
    return PairedTest(t, p, below, max(1 - below - above, 0), above)


def holm(values: Sequence[float | None]) -> list[float | None]:
    """A test that could not be made still counts in the family."""
    adjusted, highest = list(values), 0.0
    for rank, (p, index) in enumerate(sorted((p, index) for index, p in enumerate(values) if p is not None)):
        adjusted[index] = highest = min(max(highest, p * (len(values) - rank)), 1)
    return adjusted


@dataclass(frozen=True)
class Friedman:
    mean_ranks: list[float]
    chi_square: float
    # Iman and Davenport's. None where every dataset ranks the methods alike, which makes it infinite.
    f: float | None
    p: float


def friedman(merits: Floats) -> Friedman:
    """`merits` is two or more datasets by methods, with higher better. Rank 1 is the best."""
    n, k = merits.shape
    ranks = stats.rankdata(-merits.round(_DIGITS), axis=1).mean(axis=0)
    chi_square = float(12 * n / (k * (k + 1)) * np.sum((ranks - (k + 1) / 2) ** 2))
    if (rest := n * (k - 1) - chi_square) < 1e-9:
        return Friedman(ranks.tolist(), chi_square, None, math.exp((1 - n) * math.lgamma(k + 1)))
    f = (n - 1) * chi_square / rest
    return Friedman(ranks.tolist(), chi_square, f, float(stats.f.sf(f, k - 1, (k - 1) * (n - 1))))


def critical_difference(datasets: int, methods: int, alpha: float = ALPHA) -> float:
    """Nemenyi's."""
    q = float(stats.studentized_range.ppf(1 - alpha, methods, np.inf)) / math.sqrt(2)
    return q * math.sqrt(methods * (methods + 1) / (6 * datasets))


def wilcoxon(differences: Floats) -> tuple[float, float, float]:
    """T with zeros split, the two-sided p, and the positive less the negative rank sum."""
    rounded = differences.round(_DIGITS)
    lead = float(np.sign(rounded) @ stats.rankdata(np.abs(rounded)))
    if not rounded.any():
        return len(rounded) * (len(rounded) + 1) / 4, 1.0, 0.0
    result = stats.wilcoxon(rounded, zero_method="zsplit")
    return float(result.statistic), float(result.pvalue), lead
