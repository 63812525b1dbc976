"""Choose a candidate from the inner cells of one split."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from doubleloop.arrays import Array, Floats
from doubleloop.learners.recipes import locate, parameter_at, recipe_of
from doubleloop.spec.base import Params
from doubleloop.tasks import METRICS
from doubleloop.tasks.base import Task
from doubleloop.tuning.candidates import spaces_of
from doubleloop.tuning.spec import Method

TIE = 1e-9


class NoWinner(Exception):
    pass


@dataclass(frozen=True)
class Choice:
    candidate: int
    inner_score: float
    ties: list[int]


def choose(
    method: Method, task: Task, candidates: Sequence[Params], metric: str, values: Floats, failed: Array
) -> Choice:
    """`values` and `failed` are candidates by folds. A value is NaN where its fit failed or its fold is undefined."""
    eligible = np.flatnonzero(~failed.any(axis=1))
    if len(eligible) == 0:
        raise NoWinner("Every candidate had a failed fit, so none could be chosen.")
    defined = ~np.isnan(values[eligible]).any(axis=0)
    if not defined.any():
        raise NoWinner(f"{metric} is undefined on every inner fold. Tune on another metric, or use fewer folds.")
    # GridSearchCV averages along contiguous rows, and another layout would sum in another order.
    scores = np.ascontiguousarray(values[np.ix_(eligible, defined)])
    means = scores.mean(axis=1)
    merit = -means if METRICS[metric].loss else means
    winner = int(merit.argmax())
    if method.select == "one_standard_error":
        if scores.shape[1] < 2:
            raise NoWinner(f"{metric} is defined on one inner fold, which gives no standard error. Leave select out.")
        error = scores[winner].std(ddof=1) / math.sqrt(scores.shape[1])
        near = np.flatnonzero(merit >= merit[winner] - error).tolist()
        winner = min(
            near, key=lambda index: (_complexity(method, task, candidates[int(eligible[index])]), -merit[index])
        )
    tied = eligible[np.abs(means - means[winner]) <= TIE * min(np.abs(means[winner]), 1)].tolist()
    return Choice(int(eligible[winner]), float(means[winner]), [other for other in tied if other != eligible[winner]])


def _complexity(method: Method, task: Task, candidate: Params) -> list[float]:
    """Compared parameter by parameter, in the order that the spec lists them."""
    # From the recipe, as a candidate from a list of grids may leave a parameter at its fixed value.
    recipe, found = recipe_of(method, candidate, task, 0), []
    steps = {step.name: step for step in recipe.steps}
    for key in dict.fromkeys(key for space in spaces_of(method) for key in space):
        if simpler := parameter_at(method, key, task).simpler:
            step, _, name = locate(method, key)
            value = (steps[step] if step else recipe.estimator).params[name]
            size = sum(value) if isinstance(value, list) else value
            # null, "all" and "scale" set no bound, so they count as the most complex.
            found.append((size if simpler == "low" else -size) if isinstance(size, int | float) else math.inf)
    return found
