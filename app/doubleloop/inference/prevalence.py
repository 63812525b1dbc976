"""Whether clinics differ in how common a class is, which puts risks learned at some of them off at another."""

import numpy as np
from scipy import stats

from doubleloop.inference.independence import has_large_origins
from doubleloop.tasks.problem import Problem

_NOTABLE_GAP = 0.3
_FALSE_ALARMS = 0.001


def differing_prevalence(problem: Problem) -> tuple[float, float] | None:
    """The least and the greatest share of the positive class among the clinics, if they clearly differ."""
    if not problem.is_binary or problem.groups is None or not has_large_origins(problem):
        return None
    clinic = np.unique(problem.groups, return_inverse=True)[1]
    sizes = np.bincount(clinic)
    cases = np.bincount(clinic, problem.cases(problem.shown_class))
    shares = cases / sizes
    if np.ptp(shares) < _NOTABLE_GAP or stats.chi2_contingency([cases, sizes - cases]).pvalue > _FALSE_ALARMS:
        return None
    return float(shares.min()), float(shares.max())
