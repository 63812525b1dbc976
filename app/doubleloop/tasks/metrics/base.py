"""What a metric is."""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from doubleloop.arrays import Array, Floats
from doubleloop.errors import listed
from doubleloop.tasks.outputs import Output
from doubleloop.tasks.problem import Problem

UNBOUNDED = (0, math.inf)


@dataclass(frozen=True)
class Score:
    """A metric's value."""

    value: float | None
    # Why the value is None; or, beside a value, why it rests on a convention.
    reason: str | None = None


@dataclass(frozen=True)
class Predictions:
    """What a metric is computed from: some rows' true targets, a model's output, and perhaps a weight for each row."""

    problem: Problem
    truth: Array
    output: Output
    weights: Floats | None


@dataclass(frozen=True)
class Resamples:
    """Some resamples of the same predictions. A line holds each prediction's weight in one, or 0 if it is not drawn."""

    weights: Floats

    def means(self, values: Floats) -> Floats:
        """Each resample's mean of a value for each prediction. A NaN does not count."""
        counts = ~np.isnan(values)
        return np.asarray(self.weights @ np.where(counts, values, 0) / (self.weights @ counts))


@dataclass(frozen=True)
class Metric:
    """A measure of predictions, with its function, range and direction."""

    description: str
    compute: Callable[[Predictions], Score | float]
    range: tuple[float, float] = (0, 1)
    loss: bool = False
    # Whether it is an error of a numeric target, and so cannot be compared between datasets.
    in_target_units: bool = False
    needs: Literal["predictions", "ranking", "probabilities"] = "predictions"
    # Whether it depends only on the order in which a model puts the rows.
    is_ranking: bool = False
    # Ends the sentence "It is undefined where ...", if these true targets leave it so.
    undefined_where: Callable[[Problem, Array], str | None] = lambda problem, truth: None
    # Set for a metric of two classes: what serves for more.
    for_many_classes: str | None = None
    needs_positive: bool = False
    needs_horizon: bool = False
    # Set for a short name: the name that it stands for.
    short_for: str | None = None
    # Set for a mean over the rows: each row's own value, or NaN where it does not count.
    row_values: Callable[[Predictions], Floats] | None = None
    # Whether those values are 0 or 1.
    is_proportion: bool = False
    # Set where it is no such mean, and yet all of a bootstrap can be scored at once. NaN is undefined.
    of_resamples: Callable[[Predictions, Resamples], Floats | None] | None = None
    # Whether, for two classes, it is the area under the ROC curve.
    is_auc: bool = False
    # Whether it divides by the spread of the true values, which biases its mean over small test sets.
    is_relative_to_spread: bool = False
    # Set where two classes have a narrower range.
    binary_range: tuple[float, float] | None = None

    def range_for(self, problem: Problem) -> tuple[float, float]:
        """The least and the most that it can be on this problem."""
        return self.binary_range if self.binary_range and problem.is_binary else self.range

    @property
    def is_one_sided(self) -> bool:
        """Whether predicting one class for nearly every row can score well, as it does in sensitivity."""
        return self.needs_positive and self.needs == "predictions"

    @property
    def default_rope(self) -> float | None:
        """The difference that is too small to matter. A score without an upper bound has no natural one."""
        return None if math.isinf(self.range[1]) else 0.01


def short_names(metrics: Mapping[str, Metric], **names: str) -> dict[str, Metric]:
    """Some of the metrics again, under short names. Results keep the name that the spec used."""
    return {short: replace(metrics[name], short_for=name) for short, name in names.items()}


def absent_classes(problem: Problem, truth: Array, needed: Iterable[int]) -> str | None:
    """For `undefined_where`: the needed classes that no row has."""
    counts = np.bincount(truth, minlength=len(problem.classes))
    names = [problem.classes[code] for code in needed if counts[code] == 0]
    return f"no row has the class {listed(names)}" if names else None
