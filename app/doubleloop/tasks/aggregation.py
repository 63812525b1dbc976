"""One prediction for each origin, made from those of its rows."""

from dataclasses import replace

import numpy as np

from doubleloop.arrays import Array, Floats, Ints
from doubleloop.errors import Invalid, listed
from doubleloop.tasks.outputs import Output
from doubleloop.tasks.problem import Aggregate, Problem

# About 12 digits.
_BITS_KEPT = 40


def aggregated(problem: Problem, how: Aggregate | None) -> Problem:
    """The problem, scored by origin in this way. Raises Invalid unless every origin has one target."""
    if how is None:
        return problem
    if problem.origins is None:
        raise Invalid.at(
            "aggregate",
            "aggregate gives each origin one prediction, and there are no origins. Name the column that tells whose "
            "row it is in origin, or leave aggregate out.",
        )
    if problem.task.why_not_aggregated:
        raise Invalid.at("aggregate", problem.task.why_not_aggregated)
    mixed = [] if problem.weights is None else mixed_origins(problem, problem.weights)
    if mixed:
        cause = f"An origin with one prediction has one weight, but the weights differ within {listed(mixed, 5)}."
        raise Invalid.at("aggregate", f"{cause} Give its rows the same, or leave row_weight out.")
    if how == "vote" and not problem.classes:
        raise Invalid.at("aggregate", 'A vote is among classes, and the target is a number. Use "mean".')
    if mixed := mixed_origins(problem, problem.y):
        raise Invalid.at(
            "aggregate",
            f"One prediction for each origin needs one target for each, but the target differs within {len(mixed):,} "
            f"of the {problem.independent_count():,} origins: {listed(mixed, 5)}. Correct those rows, or name an "
            "origin whose rows share their target. Otherwise leave aggregate out, and ask for the results with "
            "weight=origin, under which each origin counts once.",
        )
    return replace(problem, aggregate=how)


def mixed_origins(problem: Problem, values: Array) -> list[str]:
    """The origins whose rows differ in these values, which are given for every position."""
    firsts, origin = _by_origin(problem, np.arange(len(values)))
    differs = (values != values[firsts][origin]).reshape(len(values), -1).any(axis=1)
    return problem.origin_names(np.flatnonzero(differs))


def scored_positions(problem: Problem, tested: Ints) -> Ints:
    """The positions that `combined` answers for: those tested, or under `aggregate` each origin's first of them."""
    return tested if problem.aggregate is None else _by_origin(problem, tested)[0]


def combined(problem: Problem, tested: Ints, output: Output, threshold: float | None = None) -> Output:
    """One model's output for the `scored_positions`, from its output for the tested rows. It reads no target.

    `threshold` is the model's own, if it has one: the least score at which it predicts the positive class.
    """
    if problem.aggregate is None:
        return output
    origin = _by_origin(problem, tested)[1]
    if not problem.classes:
        return Output(_means(output.predicted, origin))
    votes = output.predicted
    if not problem.labels:
        votes = votes[:, None] == np.arange(len(problem.classes))
    shares = _means(votes, origin)
    # One kind of score serves for the class, the ranking and what is shown, as the means of two kinds can disagree.
    if output.probability is not None:
        means = _rounded(_means(output.probability, origin))
        return Output(_classes(problem, shares, means, 0.5, threshold), None, means)
    if output.decision is not None:
        means = _rounded(_means(output.decision, origin))
        return Output(_classes(problem, shares, means, 0.0, threshold), means)
    return Output(_classes(problem, shares, shares, 0.5, None))


def describe(problem: Problem) -> str:
    """How an origin's prediction is made, as a clause that follows "each origin was given"."""
    if not problem.classes:
        return "the mean of its rows' predictions"
    scores = "the mean of its rows' probabilities (or decision values, for a model without probabilities)"
    what = "labels" if problem.labels else "class"
    if problem.aggregate == "mean":
        return f"{scores}, and the {what} that this mean implies"
    return f"the {what} that most of its rows were predicted to have, with ties and scores settled by {scores}"


def _by_origin(problem: Problem, tested: Ints) -> tuple[Ints, Ints]:
    """Each tested origin's first position, in order; and for each tested row, its origin's place among those."""
    assert problem.groups is not None
    codes = problem.groups[tested]
    first = np.full(codes.max(initial=0) + 1, len(problem.y))
    np.minimum.at(first, codes, tested)
    firsts, origin = np.unique(first[codes], return_inverse=True)
    return firsts, origin


def _means(values: Array, origin: Ints) -> Floats:
    sizes = np.bincount(origin)
    totals = np.zeros((len(sizes), *values.shape[1:]))
    np.add.at(totals, origin, values)
    return np.asarray((totals.T / sizes).T)


def _rounded(scores: Floats) -> Floats:
    """The scores to about 12 digits.

    Equal means can differ in their last bits. A ranking would follow that noise, and give a dummy an AUC.
    """
    fraction, exponent = np.frexp(scores)
    return np.asarray(np.ldexp(np.round(np.ldexp(fraction, _BITS_KEPT)), exponent - _BITS_KEPT))


def _classes(problem: Problem, shares: Floats, means: Floats, even: float, threshold: float | None) -> Ints:
    """Each origin's class or labels, from its shares of votes and its mean scores.

    A score above `even` speaks for a label.
    """
    votes = problem.aggregate == "vote"
    if problem.labels:
        return np.where(votes & (shares != 0.5), shares > 0.5, means > even).astype(np.intp)
    if threshold is not None:
        positive = 1 if problem.positive is None else problem.positive
        reached = means[:, positive] >= _rounded(np.array(threshold))
        means = np.eye(2)[np.where(reached, positive, 1 - positive)]
    # A class that the model never saw has the decision value NaN.
    out = np.isnan(means) | (votes & (shares < shares.max(axis=1, keepdims=True)))
    return np.asarray(np.where(out, -np.inf, means).argmax(axis=1))
