"""Choose among a combination's members, or weigh them, from what they did within one split's training rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from doubleloop.arrays import Floats, Ints
from doubleloop.learners.spec import Threshold
from doubleloop.portable.thresholds import threshold_for
from doubleloop.resampling.splits import Splits
from doubleloop.spec.base import Params
from doubleloop.tasks.aggregation import scored_positions
from doubleloop.tasks.outputs import Output
from doubleloop.tasks.problem import Problem
from doubleloop.tasks.scoring import score_at
from doubleloop.tuning.selection import InnerScores, NoWinner, choose

# A smaller weight is the solver's rounding, and would keep a member in the model for nothing.
_LEAST_WEIGHT = 1e-9


@dataclass(frozen=True)
class Evidence:
    """What a member did in the inner loop: its winner's mean score if it is tuned, and any output for each fold."""

    inner_score: float | None
    out_of_fold: Sequence[Output] = ()


@dataclass(frozen=True)
class Combination:
    """What one split makes of the members."""

    # As /best-params shows them: `method`; or `weights`, and any `threshold`.
    params: Params
    inner_score: float | None
    # The positions, among the members, of those that are as good as the one chosen.
    ties: list[int] = field(default_factory=list)


def shares_in(params: Params) -> dict[str, float]:
    """The weight of each member that has any, by its name, in a combination with these `params`."""
    if "method" in params:
        return {params["method"]: 1.0}
    return {name: weight for name, weight in params["weights"].items() if weight}


def held_out(problem: Problem, train: Ints, folds: Splits) -> list[Ints]:
    """For each inner fold of these training rows, the positions that its output is for."""
    return [scored_positions(problem, train[validation]) for _, validation in folds]


def combine(
    members: Mapping[str, Evidence | None],
    problem: Problem,
    held: Sequence[Ints],
    metric: str,
    *,
    averages: bool,
    threshold: Threshold | None = None,
) -> Combination:
    """The best member; or if it `averages`, a weight for each. One with None has failed. Raises NoWinner."""
    usable = {name: evidence for name, evidence in members.items() if evidence is not None}
    if not usable:
        raise NoWinner("Every member failed on this split.")
    if not averages:
        return _best(members, problem, held, metric)
    outputs = [evidence.out_of_fold for evidence in usable.values()]
    weights = least_squares_weights(problem, np.concatenate(held), [Output.joining(each) for each in outputs])
    averaged = [weighted_mean(of_fold, weights) for of_fold in zip(*outputs, strict=True)]
    by_name = dict.fromkeys(members, 0.0) | dict(zip(usable, weights, strict=True))
    params: Params = {"weights": by_name}
    if threshold:
        params["threshold"] = _threshold(threshold, problem, np.concatenate(held), Output.joining(averaged))
    decided = [at_threshold(output, params.get("threshold"), problem) for output in averaged]
    return Combination(params, mean_score(metric, problem, held, decided))


def _threshold(threshold: Threshold, problem: Problem, positions: Ints, held_out: Output) -> float:
    positive = problem.shown_class
    risks = held_out.class_scores("probabilities")[:, positive]
    return threshold_for(threshold.purpose, risks, problem.cases(positive, positions), problem.weights_at(positions))


def ensemble_output(outputs: Sequence[Output], params: Params, problem: Problem) -> Output:
    """What an ensemble with these `params` says, from the outputs of its members that have a weight."""
    mean = weighted_mean(outputs, list(shares_in(params).values()))
    return at_threshold(mean, params.get("threshold"), problem)


def at_threshold(output: Output, threshold: float | None, problem: Problem) -> Output:
    """The output, with the positive class for each row whose risk reaches the threshold, if there is one."""
    if threshold is None:
        return output
    positive = problem.shown_class
    is_reached = output.class_scores("probabilities")[:, positive] >= threshold
    return replace(output, predicted=np.where(is_reached, positive, 1 - positive))


def _best(members: Mapping[str, Evidence | None], problem: Problem, held: Sequence[Ints], metric: str) -> Combination:
    scores = np.full(len(members), np.nan)
    for position, evidence in enumerate(members.values()):
        if evidence is not None and evidence.inner_score is not None:
            scores[position] = evidence.inner_score
        elif evidence is not None:
            scores[position] = mean_score(metric, problem, held, evidence.out_of_fold)
    if np.isnan(scores).all():
        raise NoWinner(f"{metric} is undefined on every inner fold. Tune on another metric, or use fewer folds.")
    choice = choose(InnerScores(metric, scores[:, None], np.isnan(scores)[:, None]))
    first, *others = sorted([choice.candidate, *choice.ties])
    return Combination({"method": list(members)[first]}, float(scores[first]), others)


def mean_score(metric: str, problem: Problem, held: Sequence[Ints], outputs: Sequence[Output]) -> float | None:
    """The mean over the inner folds on which the metric is defined, or None if there are none."""
    scores = [score_at(metric, problem, *fold).value for fold in zip(held, outputs, strict=True)]
    defined = [score for score in scores if score is not None]
    return float(np.mean(defined)) if defined else None


def least_squares_weights(problem: Problem, positions: Ints, outputs: Sequence[Output]) -> list[float]:
    """The weights, of 0 or more and 1 in all, whose mean of these outputs has the least squared error.

    That is the super learner of van der Laan, Polley and Hubbard (2007). For classes, the error is the Brier score.
    """
    from scipy.optimize import nnls

    truth = np.eye(len(problem.classes))[problem.y[positions]] if problem.classes else problem.y[positions]
    row_weights = problem.weights_at(positions)
    factors = 1.0 if row_weights is None else np.sqrt(row_weights)
    errors = np.column_stack([((_averaged_part(output) - truth).T * factors).ravel() for output in outputs])
    # In units of the best member's error, so that the target's own units do not matter.
    errors /= min((norm for norm in np.linalg.norm(errors, axis=0) if norm), default=1.0)
    # The last row asks for a sum of 1. It gets less, but the errors grow in step with the weights, so the weights'
    # proportions are exactly those of the constrained optimum.
    solution, _ = nnls(np.vstack([errors, np.ones(len(outputs))]), np.append(np.zeros(len(errors)), 1.0))
    solution[solution < _LEAST_WEIGHT * solution.sum()] = 0
    return [float(weight) for weight in solution / solution.sum()]


def weighted_mean(outputs: Sequence[Output], weights: Sequence[float]) -> Output:
    """The mean of the probabilities, with the most probable class; or the mean of the numbers."""
    # Not by a matrix product, which may round equal rows differently, and so break their ties.
    mean = np.sum([weight * _averaged_part(output) for output, weight in zip(outputs, weights, strict=True)], axis=0)
    return Output(mean) if outputs[0].probability is None else Output(mean.argmax(axis=1), None, mean)


def _averaged_part(output: Output) -> Floats:
    if output.probability is not None:
        return output.probability
    if output.predicted.dtype.kind != "f":
        raise NoWinner("A member gives no probabilities, which an ensemble needs. Give it calibration.")
    return output.predicted
