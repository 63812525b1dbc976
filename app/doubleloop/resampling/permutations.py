"""Put the targets in another order, in the way that the origins allow."""

import math
from dataclasses import replace
from typing import Literal

import numpy as np
from scipy import special

from doubleloop.arrays import Ints
from doubleloop.tasks.aggregation import mixed_origins
from doubleloop.tasks.problem import Problem

Scheme = Literal["rows", "origins", "within_origins"]

IN_WORDS: dict[Scheme, str] = {
    "rows": "freely among the rows",
    "origins": "among whole origins, as each has one",
    "within_origins": "within each origin",
}


def scheme_of(problem: Problem) -> Scheme:
    """What is exchangeable if the features say nothing of the target."""
    if problem.groups is None:
        return "rows"
    return "within_origins" if mixed_origins(problem, problem.y) else "origins"


def permuted(problem: Problem, scheme: Scheme, seed: int, number: int) -> Problem:
    """The problem with the targets of one permutation. They depend on the seed and its number alone.

    Weights go with the targets, since they often follow from them, as in a case-control study.
    """
    random = np.random.RandomState([seed, number, 1])
    firsts, origin = _origins(problem)
    if scheme == "within_origins":
        shuffled = random.permutation(len(origin))
        donors = np.empty_like(origin)
        donors[np.argsort(origin, kind="stable")] = shuffled[np.argsort(origin[shuffled], kind="stable")]
        return replace(problem, y=problem.y[donors], weights=problem.weights_at(donors))
    donors = firsts[random.permutation(len(firsts))][origin]
    weights = problem.weights
    if weights is not None:
        means = (np.bincount(origin, weights) / np.bincount(origin))[origin]
        weights = weights / means * means[donors]
    return replace(problem, y=problem.y[donors], weights=weights)


def distinct_permutations(problem: Problem, scheme: Scheme) -> int | None:
    """How many different orders of the targets the scheme can give. None if over a billion."""
    firsts, origin = _origins(problem)
    label = np.unique(problem.y, axis=0, return_inverse=True)[1].ravel()
    if scheme == "within_origins":
        sizes = np.bincount(origin)
        alike = np.unique(np.column_stack([origin, label]), axis=0, return_counts=True)[1]
    else:
        sizes = np.array([len(firsts)])
        alike = np.bincount(label[firsts])
    logarithm = float(special.gammaln(sizes + 1).sum() - special.gammaln(alike + 1).sum())
    return round(math.exp(logarithm)) if logarithm < math.log(1e9) else None


def _origins(problem: Problem) -> tuple[Ints, Ints]:
    """The first position of each origin, and each position's origin. Without origins, every row is its own."""
    groups = np.arange(len(problem.y)) if problem.groups is None else problem.groups
    _, firsts, origin = np.unique(groups, return_index=True, return_inverse=True)
    return firsts, origin
