"""Choose a candidate from the inner cells of one split."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from doubleloop.arrays import Array, Floats, Ints
from doubleloop.learners.recipes import locate, parameter_at, recipe_of
from doubleloop.learners.spec import PipelineSpec
from doubleloop.spec.base import Params
from doubleloop.tasks import METRICS
from doubleloop.tasks.base import Task

TIE = 1e-9


class NoWinner(Exception):
    """No candidate can be chosen. The message says why."""


@dataclass(frozen=True)
class Choice:
    """The candidate that won a split, its mean inner score, and those that tie with it."""

    candidate: int
    inner_score: float
    ties: list[int]


@dataclass(frozen=True)
class InnerScores:
    """Some candidates, numbered from `first` on, by folds. A value is NaN where its fit failed or is undefined."""

    metric: str
    values: Floats
    failed: Array
    first: int = 0

    def comparable(self) -> tuple[Ints, Floats]:
        """The positions of the candidates with no failed fit, and their scores on the folds where all have one."""
        eligible = np.flatnonzero(~self.failed.any(axis=1))
        defined = ~np.isnan(self.values[eligible]).any(axis=0)
        # GridSearchCV averages along contiguous rows, and another layout would sum in another order.
        return eligible, np.ascontiguousarray(self.values[np.ix_(eligible, defined)])

    def merits(self) -> Floats:
        """Each candidate's mean, with higher better, or NaN. It is rounded, so that last bits decide nothing."""
        eligible, scores = self.comparable()
        merits = np.full(len(self.values), np.nan)
        if scores.size:
            merits[eligible] = [float(f"{mean:.12g}") for mean in scores.mean(axis=1)]
        return -merits if METRICS[self.metric].loss else merits


def choose(inner: InnerScores, complexity: Callable[[int], list[float]] | None = None) -> Choice:
    """The best candidate; or, given each one's `complexity`, the simplest within one standard error of the best."""
    eligible, scores = inner.comparable()
    metric = inner.metric
    if len(eligible) == 0:
        raise NoWinner("Every candidate had a failed fit, so none could be chosen.")
    if scores.size == 0:
        raise NoWinner(f"{metric} is undefined on every inner fold. Tune on another metric, or use fewer folds.")
    means = scores.mean(axis=1)
    numbers = eligible + inner.first
    merit = -means if METRICS[metric].loss else means
    winner = int(merit.argmax())
    if complexity is not None:
        if scores.shape[1] < 2:
            raise NoWinner(f"{metric} is defined on one inner fold, which gives no standard error. Leave select out.")
        error = scores[winner].std(ddof=1) / math.sqrt(scores.shape[1])
        near = np.flatnonzero(merit >= merit[winner] - error).tolist()
        winner = min(near, key=lambda index: (complexity(int(numbers[index])), -merit[index]))
    tied = numbers[np.abs(means - means[winner]) <= TIE * min(np.abs(means[winner]), 1)].tolist()
    return Choice(int(numbers[winner]), float(means[winner]), [other for other in tied if other != numbers[winner]])


def complexity_of(pipeline: PipelineSpec, spaces: Sequence[Params], task: Task, candidate: Params) -> list[float]:
    """A sort key that is lower for a simpler candidate, parameter by parameter in the order of the spec."""
    # From the recipe, as a candidate from a list of grids may leave a parameter at its fixed value.
    recipe = recipe_of(pipeline, candidate, task, 0)
    complexities = []
    steps = {step.name: step for step in recipe.steps}
    for key in dict.fromkeys(key for space in spaces for key in space):
        if simpler := parameter_at(pipeline, key, task).simpler:
            step, _, name = locate(pipeline, key)
            value = (steps[step] if step else recipe.estimator).params[name]
            size = sum(value) if isinstance(value, list) else value
            if isinstance(size, int | float):
                complexities.append(size if simpler == "low" else -size)
            else:
                # null, "all" and "scale" set no bound, so they count as the most complex.
                complexities.append(math.inf)
    return complexities
