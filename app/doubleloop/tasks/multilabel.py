"""Multi-label: `y` holds a 0/1 column for each label."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
from typing_extensions import override

from doubleloop.arrays import Array, Floats, Ints
from doubleloop.data.table import Column, Table
from doubleloop.errors import Invalid, listed, quoted
from doubleloop.portable.feature_scores import mean_over_labels
from doubleloop.spec.labels import infer_positive, label_among
from doubleloop.spec.roles import Roles
from doubleloop.tasks.base import CHECK_THE_CLASSES, ClassQuestion, Task
from doubleloop.tasks.metrics import counts, ranking
from doubleloop.tasks.outputs import Output, finite, widen
from doubleloop.tasks.problem import Problem


def _present_given_one_value(value: str) -> str | None:
    """The value that means present, for a label's column that holds only this one."""
    if value.lower() in ("1", "true", "yes"):
        return value
    return {"0": "1", "false": "true", "no": "yes"}.get(value.lower())


class Multilabel(Task):
    """Several target columns, each of which says whether the row has one label."""

    name = "multilabel"
    metrics = {**counts.OF_LABELS, **ranking.OF_LABELS}
    default_metric = "f1_macro"
    variant = "classification"
    special_roles = frozenset({"positive"})
    why_not_resampled = 'Resampling needs one class for each row. Leave it out, and set class_weight to "balanced".'
    advice_if_reversed = CHECK_THE_CLASSES
    takes_shortcuts = False

    @override
    def encode(self, table: Table, targets: Sequence[Column], roles: Roles) -> Problem:
        y = np.empty((table.rows, len(targets)), np.int8)
        for index, column in enumerate(targets):
            labels = table.labels(column)
            present = label_among(roles.positive, labels.levels) if roles.positive else infer_positive(labels.levels)
            if present is None and len(labels.levels) == 1:
                present = _present_given_one_value(labels.levels[0])
            if present is None or len(set(labels.levels) - {present}) > 1:
                raise Invalid.at(
                    ("target", index),
                    f"A label's column holds two values, such as 0 and 1, and {quoted(column.name)} holds "
                    f"{listed(labels.levels)}. Recode it, or name the value that means present in positive.",
                )
            y[:, index] = np.array([*(level == present for level in labels.levels), -1])[labels.codes]
        rows = np.flatnonzero((y >= 0).all(axis=1))
        return Problem(self, y[rows].astype(np.intp), [column.name for column in targets], rows)

    @override
    def named(self, classes: Sequence[str], value: Any) -> list[str]:
        return [classes[code] for code in np.flatnonzero(value).tolist()]

    @override
    def describe(self, classes: Sequence[str]) -> str:
        return f"{len(classes)} labels"

    @override
    def strata(self, y: Array) -> Ints:
        return y

    @override
    def check_target_count(self, count: int) -> None:
        if count == 1:
            raise Invalid.at("target", "A multi-label task needs two or more targets. Name each label's column.")

    @override
    def outcomes(self, y: Array) -> list[tuple[Array, bool]]:
        return [(column, True) for column in y.T]

    @override
    def example_targets(self, outcome: Floats, class_count: int) -> tuple[Array, int]:
        """Two labels, each present above a quantile of the outcome."""
        is_present = outcome[:, None] > np.quantile(outcome, [0.4, 0.6])
        return is_present.astype(np.intp), 2

    @override
    def memberships(self, y: Array) -> tuple[Ints, Ints]:
        positions, labels = np.nonzero(y)
        return positions, labels

    @override
    def questions(self, problem: Problem, truth: Array, predicted: Array) -> list[ClassQuestion]:
        by_label = zip(problem.classes, truth.T, predicted.T, strict=True)
        return [ClassQuestion(label, ["0", "1"], "1", true, guessed) for label, true, guessed in by_label]

    @override
    def output_of(self, model: Any, x: Any, problem: Problem, *, with_scores: bool) -> Output:
        predicted = np.asarray(model.predict(x)).astype(np.intp)
        if not with_scores:
            return Output(predicted)
        # A label that training never showed has the constant decision value 0, which ranks like any other.
        decision = (
            finite(model.decision_function(x), "decision values") if hasattr(model, "decision_function") else None
        )
        if not hasattr(model, "predict_proba"):
            return Output(predicted, decision)
        probability = model.predict_proba(x)
        if isinstance(probability, list):
            # A matrix for each label, of one column if training showed only one value.
            by_label = zip(probability, model.classes_, strict=True)
            probability = np.column_stack([widen(part, classes, 2, 0.0)[:, 1] for part, classes in by_label])
        return Output(predicted, decision, finite(probability, "probabilities"))

    @override
    def for_target(self, estimator: Any, *, takes_several_targets: bool) -> Any:
        from sklearn.multiclass import OneVsRestClassifier
        from sklearn.multioutput import MultiOutputClassifier

        if takes_several_targets:
            return estimator
        # OneVsRestClassifier predicts from scores, which an estimator that only names a class lacks.
        has_scores = hasattr(estimator, "decision_function") or hasattr(estimator, "predict_proba")
        return OneVsRestClassifier(estimator) if has_scores else MultiOutputClassifier(estimator)

    @override
    def feature_score(self, function: Callable[..., Any]) -> Callable[..., Any]:
        return partial(mean_over_labels, function)
