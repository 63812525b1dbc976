"""Classification: each row has one class, and `y` holds its code."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from typing_extensions import override

from doubleloop.arrays import Array, Bools, Floats, Ints
from doubleloop.data.table import Column, Table
from doubleloop.errors import Invalid, quoted, unknown
from doubleloop.spec.base import Notice
from doubleloop.spec.labels import infer_positive, label_among
from doubleloop.spec.roles import Roles
from doubleloop.spec.sample_size import SampleSize, StudyPlan
from doubleloop.tasks import sample_size
from doubleloop.tasks.base import CHECK_THE_CLASSES, ClassQuestion, Task, refuse_infinite
from doubleloop.tasks.metrics import counts, probabilities, ranking
from doubleloop.tasks.outputs import Output, finite, widen
from doubleloop.tasks.problem import Problem

MAX_CLASSES = 1000


class Classification(Task):
    """One target column of two or more classes."""

    name = "classification"
    metrics = {**counts.OF_CLASSES, **ranking.OF_CLASSES, **probabilities.METRICS}
    default_metric = "accuracy"
    variant = "classification"
    special_roles = frozenset({"positive", "target_separator"})
    method_options = frozenset({"calibration", "threshold"})
    advice_if_reversed = CHECK_THE_CLASSES

    @override
    def encode(self, table: Table, targets: Sequence[Column], roles: Roles) -> Problem:
        refuse_infinite(table, targets[0])
        labels = table.cut(targets[0], roles.target_separator, roles.target_parts, "target_separator")
        if len(labels.levels) > MAX_CLASSES:
            raise Invalid.at(
                "target",
                f"{quoted(targets[0].name)} has {len(labels.levels):,} distinct values, and the limit is "
                f'{MAX_CLASSES:,} classes. Name another target, give target_separator, or set task to "regression".',
            )
        positive = (
            infer_positive(labels.levels) if roles.positive is None else label_among(roles.positive, labels.levels)
        )
        if positive is not None and positive not in labels.levels:
            raise Invalid.at("positive", unknown("class", positive, labels.levels))
        if positive is not None and len(labels.levels) != 2:
            raise Invalid.at(
                "positive", f"positive is for two classes, and there are {len(labels.levels)}. Leave it out."
            )
        rows = np.flatnonzero(labels.codes >= 0)
        code = None if positive is None else labels.levels.index(positive)
        y = labels.codes[rows].astype(np.intp)
        is_in_doubt = roles.positive is None and labels.levels == ["1", "2"]
        notices = [_one_or_two(targets[0].name, y)] if is_in_doubt else []
        return Problem(self, y, labels.levels, rows, code, notices=notices)

    @override
    def named(self, classes: Sequence[str], value: Any) -> str:
        return classes[int(value)]

    @override
    def describe(self, classes: Sequence[str]) -> str:
        return f"{len(classes)} classes"

    @override
    def strata(self, y: Array) -> Ints:
        return y

    @override
    def row_classes(self, y: Array) -> Ints:
        return y

    @override
    def outcomes(self, y: Array) -> list[tuple[Array, bool]]:
        return [(y, True)]

    @override
    def example_targets(self, outcome: Floats, class_count: int) -> tuple[Array, int]:
        """Classes of falling size, cut from the outcome."""
        cuts = np.quantile(outcome, np.sqrt(np.arange(1, class_count) / class_count))
        return np.searchsorted(cuts, outcome), class_count

    @override
    def has_event(self, problem: Problem) -> Bools:
        """The positive class, or without one the rarest."""
        return problem.cases(int(problem.class_counts().argmin()) if problem.positive is None else problem.positive)

    @override
    def planning_figures(self, problem: Problem, weights: Floats) -> dict[str, Any]:
        shares = np.bincount(problem.y, weights) / weights.sum()
        if np.count_nonzero(shares) < 2:
            raise Invalid.at("target", "All rows have the same class.")
        return {"prevalence": shares[shares > 0].tolist()}

    @override
    def sample_size(self, plan: StudyPlan) -> SampleSize:
        return sample_size.for_classes(plan)

    @override
    def memberships(self, y: Array) -> tuple[Ints, Ints]:
        return np.arange(len(y)), y

    @override
    def questions(self, problem: Problem, truth: Array, predicted: Array) -> list[ClassQuestion]:
        return [ClassQuestion(None, problem.classes, problem.positive_label, truth, predicted)]

    @override
    def output_of(self, model: Any, x: Any, problem: Problem, *, with_scores: bool) -> Output:
        predicted = np.asarray(model.predict(x)).astype(np.intp)
        if not with_scores:
            return Output(predicted)
        decision = (
            finite(model.decision_function(x), "decision values") if hasattr(model, "decision_function") else None
        )
        probability = finite(model.predict_proba(x), "probabilities") if hasattr(model, "predict_proba") else None
        return class_output(predicted, decision, probability, model.classes_, problem)


def _one_or_two(column: str, y: Ints) -> Notice:
    """The warning that 2 is taken as positive. Questionnaires code yes as 1 and no as 2, and R's factors do not."""
    ones, twos = np.bincount(y)
    message = (
        f"In {quoted(column)}, '2' ({twos:,} rows) is taken as the positive class, and not '1' ({ones:,} rows). Risks, "
        "sensitivity and precision are of that class. Set positive to '2' to confirm that, or to '1' to turn it round."
    )
    return Notice(code="class_coding", message=message, remedy={"positive": "2"})


def class_output(
    predicted: Ints, decision: Floats | None, probability: Floats | None, seen: Ints, problem: Problem
) -> Output:
    """An output with its scores in the dataset's class order. `seen` holds the class codes of the training rows."""
    if decision is not None and decision.ndim == 1:
        decision = np.column_stack([-decision, decision])
    width = len(problem.classes)
    return Output(
        predicted,
        None if decision is None else widen(decision, seen, width, np.nan),
        None if probability is None else widen(probability, seen, width, 0.0),
    )
