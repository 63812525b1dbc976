"""Regression: `y` holds each row's number."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from typing_extensions import override

from doubleloop.arrays import Array, Floats, Ints
from doubleloop.data.table import Column, Table
from doubleloop.errors import Invalid, quoted
from doubleloop.spec.roles import Roles
from doubleloop.spec.sample_size import SampleSize, StudyPlan
from doubleloop.tasks import sample_size
from doubleloop.tasks.base import Task, refuse_infinite
from doubleloop.tasks.metrics import errors
from doubleloop.tasks.outputs import Output, finite
from doubleloop.tasks.problem import Problem

_STRATA = 5


class Regression(Task):
    """One numeric target column."""

    name = "regression"
    metrics = errors.METRICS
    default_metric = "r2"
    variant = "regression"
    method_options = frozenset({"scale_target"})
    stratifies_by_default = False

    @override
    def encode(self, table: Table, targets: Sequence[Column], roles: Roles) -> Problem:
        if targets[0].type != "numeric":
            raise Invalid.at(
                "task", f"Regression needs numbers, and {quoted(targets[0].name)} is text. Leave task out."
            )
        if roles.positive is not None:
            raise Invalid.at(
                "positive", 'Regression has no classes. Leave positive out, or set task to "classification".'
            )
        refuse_infinite(table, targets[0])
        values = table.numbers(targets[0])
        rows = np.flatnonzero(~np.isnan(values))
        return Problem(self, values[rows], [], rows)

    @override
    def named(self, classes: Sequence[str], value: Any) -> float:
        return float(value)

    @override
    def describe(self, classes: Sequence[str]) -> str:
        return "a numeric target"

    @override
    def example_targets(self, outcome: Floats, class_count: int) -> tuple[Array, int]:
        return outcome, 0

    @override
    def planning_figures(self, problem: Problem, weights: Floats) -> dict[str, Any]:
        """A margin of 10% of the mean says nothing of a target that has both signs, such as a change."""
        if problem.y.min() < 0 < problem.y.max() or not np.ptp(problem.y):
            return {}
        sd = np.sqrt(np.cov(problem.y, aweights=weights))
        return {"mean": float(np.average(problem.y, weights=weights)), "sd": float(sd)}

    @override
    def sample_size(self, plan: StudyPlan) -> SampleSize:
        return sample_size.for_numbers(plan)

    @override
    def strata(self, y: Array) -> Ints:
        return np.searchsorted(np.sort(y), y) * _STRATA // len(y)

    @override
    def output_of(self, model: Any, x: Any, problem: Problem, *, with_scores: bool) -> Output:
        return Output(finite(model.predict(x), "predictions").ravel())
