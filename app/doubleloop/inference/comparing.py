"""Tests of which method is better: on one dataset, and across datasets."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy import special, stats

from doubleloop.arrays import Floats
from doubleloop.inference.estimates import Estimate
from doubleloop.inference.rank_distributions import exact_friedman_p, signed_rank_p, simulated_friedman_p

ALPHA = 0.05
# Scores that differ only by rounding must tie. It is a share of their size, as a loss may have any units.
_ROUNDING = 1e-12
_MOST_SIMULATED_RANKS = 300
_MOST_EXACT_DATASETS = 50

PMethod = Literal["exact", "simulated", "f"]


def gap(a: float, b: float) -> float:
    """a less b, or 0 where they differ only by rounding."""
    return 0.0 if math.isclose(a, b, rel_tol=_ROUNDING) else a - b


def mean(values: Sequence[float]) -> float:
    """The mean of the values, or 0 where they cancel but for rounding."""
    average = float(np.mean(values))
    return average if abs(average) > _ROUNDING * max(map(abs, values)) else 0.0


@dataclass(frozen=True)
class PairedTest:
    """The t-test of a mean difference, with the probabilities of its lying below, within and above the ROPE."""

    t: float
    p: float
    below: float
    within: float
    above: float


def paired_test(difference: Estimate, rope: float) -> PairedTest | None:
    """The two-sided t-test of a mean difference, or None if it has no standard error."""
    if difference.mean is None or not difference.standard_error:
        return None
    t = difference.mean / difference.standard_error
    margin = rope / difference.standard_error
    below, above, tail = special.stdtr(difference.degrees_of_freedom, [-margin - t, t - margin, -abs(t)]).tolist()
    return PairedTest(t, 2 * tail, below, max(1 - below - above, 0), above)


def holm(values: Sequence[float | None]) -> list[float | None]:
    """The p-values with Holm's adjustment. A test that was not made, a None, can raise no false alarm."""
    adjusted = list(values)
    highest = 0.0
    made = sorted((p, index) for index, p in enumerate(values) if p is not None)
    for rank, (p, index) in enumerate(made):
        highest = min(max(highest, p * (len(made) - rank)), 1)
        adjusted[index] = highest
    return adjusted


@dataclass(frozen=True)
class Friedman:
    """The result of Friedman's test, with each method's mean rank."""

    mean_ranks: list[float]
    chi_square: float
    # Iman and Davenport's. None where every dataset ranks the methods alike, which makes it infinite.
    f: float | None
    p: float
    p_method: PMethod


def _ranks(values: Floats, sizes: Floats) -> Floats:
    """Ranks from 1 for the least. Neighbours tie where they differ only by the rounding of numbers of these sizes."""
    order = np.argsort(values, kind="stable")
    apart = np.diff(values[order]) > _ROUNDING * np.maximum(sizes[order][1:], sizes[order][:-1])
    levels = np.empty(len(values))
    levels[order] = np.append(0, np.cumsum(apart))
    return stats.rankdata(levels)


def friedman(merits: Floats) -> Friedman:
    """Friedman's test of `merits`, which is two or more datasets by methods, with higher better. Rank 1 is best."""
    n, k = merits.shape
    by_dataset = np.array([_ranks(-row, np.abs(row)) for row in merits])
    ranks = by_dataset.mean(axis=0)
    chi_square = float(12 * n / (k * (k + 1)) * np.sum((ranks - (k + 1) / 2) ** 2))
    if (rest := n * (k - 1) - chi_square) < 1e-9:
        return Friedman(ranks.tolist(), chi_square, None, math.exp((1 - n) * math.lgamma(k + 1)), "exact")
    f = (n - 1) * chi_square / rest
    doubled = (2 * by_dataset).astype(int)
    # Sorted, so that p does not depend on the order of the datasets or the methods.
    rows = tuple(sorted(map(tuple, np.sort(doubled).tolist())))
    observed = int(np.sum(doubled.sum(axis=0) ** 2))
    if (p := exact_friedman_p(rows, observed)) is not None:
        return Friedman(ranks.tolist(), chi_square, f, p, "exact")
    if n * k <= _MOST_SIMULATED_RANKS:
        return Friedman(ranks.tolist(), chi_square, f, simulated_friedman_p(rows, observed), "simulated")
    return Friedman(ranks.tolist(), chi_square, f, float(stats.f.sf(f, k - 1, (k - 1) * (n - 1))), "f")


def critical_difference(datasets: int, methods: int, alpha: float = ALPHA) -> float:
    """Nemenyi's critical difference: the least gap between two mean ranks that is significant."""
    q = float(stats.studentized_range.ppf(1 - alpha, methods, np.inf)) / math.sqrt(2)
    return q * math.sqrt(methods * (methods + 1) / (6 * datasets))


def wilcoxon(differences: Floats, sizes: Floats | None = None) -> tuple[float, float, float]:
    """Wilcoxon's signed-rank test: T with zeros split, the two-sided p, and the positive less the negative rank sum.

    `sizes` are those of the scores behind each difference, which say how much of it may be rounding.
    """
    sizes = np.full(len(differences), np.abs(differences).max()) if sizes is None else sizes
    signs = np.sign(differences) * (np.abs(differences) > _ROUNDING * sizes)
    ranks = _ranks(differences * signs, sizes * np.abs(signs))
    lead = float(signs @ ranks)
    if len(ranks) <= _MOST_EXACT_DATASETS or not signs.any():
        p = signed_rank_p((2 * ranks[signs != 0]).astype(int), int(2 * ranks[signs > 0].sum()))
    else:
        p = float(stats.wilcoxon(signs * ranks, zero_method="zsplit").pvalue)
    return (float(ranks.sum()) - abs(lead)) / 2, p, lead
