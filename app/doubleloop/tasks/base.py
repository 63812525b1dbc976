"""What every kind of target must provide."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, Literal

import numpy as np

from doubleloop.arrays import Array, Bools, Floats, Ints
from doubleloop.data.table import Column, Table
from doubleloop.errors import Invalid, quoted
from doubleloop.spec.base import Notice, TaskName
from doubleloop.spec.roles import Roles
from doubleloop.spec.sample_size import SampleSize, StudyPlan
from doubleloop.tasks.outputs import Output

if TYPE_CHECKING:
    from doubleloop.tasks.metrics.base import Metric
    from doubleloop.tasks.problem import Problem


CHECK_THE_CLASSES = "Check that each score and each prediction is for the class that it is sent as."


@dataclass(frozen=True)
class ClassQuestion:
    """One choice among classes that a model makes of each row, with the true and the predicted class codes."""

    # Where a row is asked several: the label that this one is about.
    label: str | None
    classes: list[str]
    positive: str | None
    truth: Ints
    predicted: Ints


class Task(ABC):
    """A kind of target: how it is encoded, stratified, predicted and scored. Other code asks it, and never its name."""

    name: ClassVar[TaskName]
    metrics: ClassVar[Mapping[str, "Metric"]]
    default_metric: ClassVar[str]
    # The field of a catalogue entry that holds the estimator for this task.
    variant: ClassVar[str]
    # The roles that it takes, among those that only some tasks do: positive, target_separator and time.
    special_roles: ClassVar[frozenset[str]] = frozenset()
    # The options of a method that suit its target, among calibration, threshold and scale_target.
    method_options: ClassVar[frozenset[str]] = frozenset()
    # The refusal of a step that resamples the training rows, where the step has a variant for this task.
    why_not_resampled: ClassVar[str | None] = None
    # The refusal of `aggregate`, where the predictions of an origin's rows cannot be combined.
    why_not_aggregated: ClassVar[str | None] = None
    # What a prediction is, if it is a score and not a guess at the target.
    prediction_kind: ClassVar[Literal["risk_score"] | None] = None
    # What to check when predictions that were made elsewhere rank the rows the wrong way round.
    advice_if_reversed: ClassVar[str] = "Check their sign."
    stratifies_by_default: ClassVar[bool] = True
    # Whether the estimators' shortcuts suit its targets.
    takes_shortcuts: ClassVar[bool] = True

    @abstractmethod
    def encode(self, table: Table, targets: Sequence[Column], roles: Roles) -> "Problem":
        """The problem of these target columns, still without its features and origins."""

    @abstractmethod
    def named(self, classes: Sequence[str], value: Any) -> str | float | list[str]:
        """One row's target, true or predicted, as results show it."""

    @abstractmethod
    def describe(self, classes: Sequence[str]) -> str:
        """The target in a few words, for the methods paragraph."""

    @abstractmethod
    def strata(self, y: Array) -> Ints:
        """What stratified splits share out: a code for each row, or a 0/1 column for each stratum that it may be in."""

    @abstractmethod
    def output_of(self, model: Any, x: Any, problem: "Problem", *, with_scores: bool) -> Output:
        """What a fitted scikit-learn model says of these rows."""

    @abstractmethod
    def example_targets(self, outcome: Floats, class_count: int) -> tuple[Array, int]:
        """Targets that rise with `outcome`, for the estimator checks, and the number of their classes or labels."""

    def check_target_count(self, count: int) -> None:
        """Raises Invalid unless the task takes this many target columns."""
        if count > 1:
            raise Invalid.at("task", f'{self.name} takes one target. Name one, or set task to "multilabel".')

    def row_classes(self, y: Array) -> Ints | None:
        """Each row's class code, or None unless each row has exactly one class."""
        return None

    def outcomes(self, y: Array) -> list[tuple[Array, bool]]:
        """For each column that the target is made of: its values, and whether they are codes rather than quantities."""
        return [(y, False)]

    def outcome_scores(self, problem: "Problem") -> Floats:
        """For a rank test, with a line for each row: columns that `prediction_scores` should rise with."""
        if not problem.classes:
            from scipy.stats import rankdata  # Slow to import, and reading a file does not need it.

            return np.asarray(rankdata(problem.y)[:, None] / len(problem.y))
        return np.column_stack([problem.cases(code) for code in range(len(problem.classes))]).astype(float)

    def prediction_scores(self, problem: "Problem", output: Output) -> Floats:
        """What a model says of each column of `outcome_scores`. Only their order counts."""
        if not problem.classes:
            return output.predicted[:, None]
        if output.ranking is not None:
            return output.class_scores("ranking")
        scores = np.zeros((len(output.predicted), len(problem.classes)))
        scores[self.memberships(output.predicted)] = 1
        return scores

    def risks_in(self, output: Output) -> Floats | None:
        """A column of risks for each of a problem's `risk_names`, or None if the output has none."""
        return output.probability

    def why_no_risks(self, output: Output) -> str:
        """Why `risks_in` gives None for this output."""
        return "The method gives no probabilities. Add calibration to it."

    def why_not_scored(self, metric: str, output: Output) -> str | None:
        """Why a stored output does not hold what this metric needs, if it does not."""
        needs = self.metrics[metric].needs
        scores = {"predictions": output.predicted, "ranking": output.ranking, "probabilities": output.probability}
        if scores[needs] is None:
            return f"The model gives no {needs} of the classes, which a metric needs. Add calibration."
        return None

    def why_invalid(self, y: Array) -> tuple[str, Ints] | None:
        """What is wrong with some of these targets, as a clause, and their positions."""
        return None

    def for_fitting(self, y: Array) -> Array:
        """The targets as estimators take them."""
        return y

    def with_row_terms(self, output: Output, model: Any, x: Any, truth: Array, training: "Problem") -> Output:
        """The output, with whatever the metrics need of the model and its training rows."""
        return output

    def truth_and_times(self, y: Array) -> tuple[Array, Array | None]:
        """Some rows' true targets as `named` takes them, and their times if they have any."""
        return y, None

    def describe_problem(self, problem: "Problem") -> str:
        """What a paper's methods must say of the target and its metrics, beyond `describe`."""
        return ""

    def shift_notices(self, trained: "Problem", tested: "Problem") -> list[Notice]:
        """Warnings that its metrics mislead on these rows of another dataset."""
        return []

    def has_event(self, problem: "Problem") -> Bools | None:
        """Whether each row counts as an event for the sample size, or None if the target has no events."""
        return None

    def planning_figures(self, problem: "Problem", weights: Floats) -> dict[str, Any]:
        """The fields of a `StudyPlan` that describe this target, where its rows count so much."""
        return {}

    def sample_size(self, plan: StudyPlan) -> SampleSize:
        """The rows that a regression model of such a target needs. Raises Invalid."""
        raise Invalid.at("task", "The criteria are for one target. Work them out for each label, as two classes.")

    def memberships(self, y: Array) -> tuple[Ints, Ints]:
        """A position and a class code, for each class that each row has."""
        return np.zeros(0, int), np.zeros(0, int)

    def questions(self, problem: "Problem", truth: Array, predicted: Array) -> list[ClassQuestion]:
        """The choices among classes that these predictions make: one for each confusion matrix."""
        return []

    def for_target(self, estimator: Any, *, takes_several_targets: bool) -> Any:
        """The estimator, wrapped if it cannot take this form of target as it is."""
        return estimator

    def feature_score(self, function: Callable[..., Any]) -> Callable[..., Any]:
        """A function that scores features against one column, made to take this form of target."""
        return function


def refuse_infinite(table: Table, target: Column) -> None:
    """Raises Invalid if the target has an infinite value."""
    if target.first_infinite_row is not None:
        where = f"The target {quoted(target.name)} is infinite in {table.lines.place([target.first_infinite_row])}."
        raise Invalid.at("target", f"{where} Correct the value, or leave the cell empty.")
