"""The seeded samples that the estimator checks use, and a method's answers on them."""

import warnings
from dataclasses import dataclass, replace

import numpy as np

from doubleloop.arrays import Array, Floats, Ints
from doubleloop.data.table import Coded, Column
from doubleloop.learners.pipelines import build_pipeline
from doubleloop.learners.recipes import recipe_of
from doubleloop.methods.resolve import resolve_method
from doubleloop.methods.spec import Method
from doubleloop.portable.survival_scores import survival_at
from doubleloop.tasks.base import Task
from doubleloop.tasks.problem import Features, Problem

_SEED = 0
_ROWS_OF_AN_ORIGIN = 5


@dataclass(frozen=True)
class Sample:
    """Training rows for a task, and test rows to answer for."""

    task: Task
    x: Floats
    y: Array
    test: Floats
    weights: Floats | None = None
    # The number of classes or labels, which training need not all show.
    classes: int = 0
    # If above 0, the last column is a category of so many levels.
    levels: int = 0

    def take(self, positions: Ints) -> "Sample":
        """These training rows, without weights."""
        return replace(self, x=self.x[positions], y=self.y[positions], weights=None)

    def problem(self) -> Problem:
        """The training rows as a problem. They have origins, as early stopping then takes its longer way."""
        rows = np.arange(len(self.y))
        origins = rows // _ROWS_OF_AN_ORIGIN
        columns = [Column(f"x{index}", "numeric", 0, True, 0, 0) for index in range(self.x.shape[1])]
        if self.levels:
            columns[-1] = replace(columns[-1], type="categorical")
        return Problem(
            self.task,
            self.y,
            [str(code) for code in range(self.classes)],
            rows,
            origins=Coded(origins, [str(code) for code in range(origins.max() + 1)]),
            features=columns,
            weights=self.weights,
        )


@dataclass(frozen=True)
class Answers:
    """What a fitted method says of the test rows."""

    # Class codes, labels, numbers or risks.
    predicted: Array
    # A row for each test row, in the finest form that the method gives: probabilities, decision values, or the
    # chance of an event by some times. A higher last column speaks for a higher outcome.
    scores: Floats


def sample_with(task: Task, x: Floats, outcome: Floats, test: Floats, *, classes: int = 2) -> Sample:
    """A sample whose target rises with `outcome`: as a number, as classes of falling size, or as a risk."""
    y, class_count = task.example_targets(outcome, classes)
    return Sample(task, x, y, test, classes=class_count)


def linear_sample(task: Task, *, classes: int = 2) -> Sample:
    """Three numeric columns, of which two bear on the target. All are 64ths, so that sums of them are exact."""
    random = np.random.RandomState(_SEED)
    x = np.round(64 * random.normal(size=(300, 3))) / 64
    outcome = x[:200] @ [1, 0.5, 0] + 0.3 * random.normal(size=200)
    return sample_with(task, x[:200], outcome, x[200:], classes=classes)


def answers_of(method: Method, sample: Sample) -> Answers:
    """Fit the method on the sample as a cell would, and have it answer for the test rows."""
    task = sample.task
    problem = sample.problem()
    width = sample.x.shape[1]
    if sample.levels:
        features = Features(sample.x, width - 1, False, [[str(code) for code in range(sample.levels)]])
    else:
        features = Features(sample.x, width, False)
    recipe = recipe_of(resolve_method(method, [task], _SEED, width)[0], {}, task, _SEED)
    with warnings.catch_warnings(action="ignore"):
        model = build_pipeline(recipe, problem, features, sample.y, _SEED, weights=sample.weights)
        # Copies, as a plug-in may write into its input.
        model.fit(sample.x.copy(), task.for_fitting(sample.y), sample.weights, problem.groups)
        output = task.output_of(model, sample.test.copy(), problem, with_scores=True)
        if problem.times is not None:
            # Between the times of the rows, which are the same with or without their copies.
            times = np.quantile(np.unique(problem.times), [0.251, 0.751, 0.501])
            surviving = survival_at(times, model, sample.test.copy())
            if surviving is not None:
                return Answers(output.predicted, 1 - surviving)
    for scores in (output.probability, output.decision):
        if scores is not None:
            return Answers(output.predicted, scores)
    if problem.row_classes is not None:
        return Answers(output.predicted, np.eye(sample.classes)[output.predicted])
    return Answers(output.predicted, output.predicted.reshape(len(sample.test), -1).astype(float))
