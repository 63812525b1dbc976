"""Score predictions as scikit-learn does, but say so where a score is undefined."""

import math
from collections.abc import Sequence

from doubleloop.arrays import Array, Floats, Ints
from doubleloop.errors import Fault, Invalid, listed, unknown
from doubleloop.tasks import METRICS
from doubleloop.tasks.metrics.base import Predictions, Score
from doubleloop.tasks.outputs import Output
from doubleloop.tasks.problem import Problem


def score(metric: str, problem: Problem, truth: Array, output: Output, weights: Floats | None = None) -> Score:
    """The metric's value on some rows, whose true targets are `truth`."""
    if reason := why_undefined(metric, problem, truth):
        return Score(None, reason)
    result = problem.task.metrics[metric].compute(Predictions(problem, truth, output, weights))
    result = result if isinstance(result, Score) else Score(float(result))
    if result.value is not None and not math.isfinite(result.value):
        raise ValueError(f"{metric} overflowed. The predictions are far out of scale: standardise the data.")
    return result


def score_at(metric: str, problem: Problem, positions: Ints, output: Output, *, origins_once: bool = False) -> Score:
    """The metric's value on the rows at these positions, with their weights."""
    weights = problem.weights_at(positions, origins_once=origins_once)
    return score(metric, problem, problem.y[positions], output, weights)


def why_undefined(metric: str, problem: Problem, truth: Array) -> str | None:
    """Why the metric has no value for these true targets, if it has none. That holds for every candidate alike."""
    where = problem.task.metrics[metric].undefined_where(problem, truth)
    return where and f"{metric} is undefined where {where}."


def check_metrics(metrics: Sequence[str], problem: Problem) -> None:
    """Raises Invalid for metrics that repeat, or that do not suit the problem."""
    faults = []
    for index, name in enumerate(metrics):
        if name in metrics[:index]:
            faults.append(Fault((index,), f"{name} is listed twice. Keep one."))
        elif detail := why_unsuitable(name, problem):
            faults.append(Fault((index,), detail))
    if faults:
        raise Invalid(*faults)


def why_unsuitable(name: str, problem: Problem) -> str | None:
    """Why this metric cannot score the problem, if it cannot."""
    suitable = problem.task.metrics
    if name not in METRICS:
        return unknown("metric", name, suitable)
    if name not in suitable:
        return f"{name} is not for {problem.task.name}. Set the dataset's task, or choose from {listed(suitable)}."
    metric = suitable[name]
    if metric.for_many_classes and not problem.is_binary:
        return f"{name} is for two classes, and there are {len(problem.classes)}. Use {metric.for_many_classes}."
    if problem.entries is not None and metric.needs != "predictions":
        return f"{name} is weighted for censoring from time 0, and these rows enter late. Use concordance."
    if metric.needs_horizon and problem.horizon is None:
        return f"{name} is judged at one time. Give horizon for the dataset, in the units of its time column."
    if metric.needs_positive and problem.is_binary and problem.positive is None:
        return needs_positive(name, problem)
    return None


def needs_positive(what: str, problem: Problem) -> str:
    """The refusal of something that depends on the positive class, where none is known."""
    return f"{what} depends on which of {listed(problem.classes)} is positive. Give positive for the dataset."
