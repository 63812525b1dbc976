"""How many parameters a regression model of a method's columns could have, before any selection or penalty."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from doubleloop.arrays import Floats
from doubleloop.data.table import Table
from doubleloop.learners import catalogue
from doubleloop.learners.recipes import recipe_of
from doubleloop.methods.columns import as_seen_by
from doubleloop.methods.members import member_positions
from doubleloop.methods.spec import ResolvedMethod
from doubleloop.tasks.base import Task
from doubleloop.tasks.problem import Problem

_VALUES_A_READ = 4_000_000


def parameters_of_columns(problem: Problem, table: Table) -> int:
    """The candidate parameters of all the features: one for a number, and the categories less one."""
    return sum(_by_column(problem, table).values())


def parameters_of_method(
    method: ResolvedMethod, methods: Sequence[ResolvedMethod], problem: Problem, table: Table, seed: int
) -> int:
    """The candidate parameters of a method. In a combination, each column counts as for the member that has most."""
    counts: dict[str, int] = {}
    for member in [methods[position] for position in member_positions(method, methods)] or [method]:
        if not catalogue.is_baseline(member):
            seen = as_seen_by(member, problem, table)
            marks_gaps = bool(member.impute and member.impute.indicator)
            by_column = _by_column(seen, table, _per_number(member, problem.task, seed), marks_gaps=marks_gaps)
            counts |= {name: max(count, counts.get(name, 0)) for name, count in by_column.items()}
    return sum(counts.values())


def _by_column(problem: Problem, table: Table, per_number: int = 1, *, marks_gaps: bool = False) -> dict[str, int]:
    features = [column for column in problem.features if column.name not in problem.set_aside]
    width = max(_VALUES_A_READ // table.rows, 1)
    counts = {}
    for first in range(0, len(features), width):
        part = table.holding(features[first : first + width])
        for column in part.columns:
            if column.type == "numeric":
                counts[column.name] = _of_numbers(part.numbers(column)[problem.rows], per_number, marks_gaps=marks_gaps)
            else:
                # The encoders take a missing value as one more category.
                counts[column.name] = len(np.unique(part.coded(column).codes[problem.rows])) - 1
    return counts


def _of_numbers(values: Floats, most: int, *, marks_gaps: bool) -> int:
    """A spline of a column of 0 and 1 is still one parameter, and a constant is none."""
    known = values[~np.isnan(values)]
    if not len(known):
        return 0
    steps = int(known.min() < known.max()) if most == 1 else len(np.unique(known)) - 1
    return min(steps, most) + int(marks_gaps and len(known) < len(values))


def _per_number(method: ResolvedMethod, task: Task, seed: int) -> int:
    """The most parameters that its steps make of a numeric column, with any setting that its tuner may try."""
    if not catalogue.is_installed(method):
        return 1
    steps = catalogue.steps()
    if not any(steps[item.step].parameters_per_number for item in method.preprocess):
        return 1
    tuner = method.tuner()
    most = 1
    for space in tuner.spaces() if tuner else [{}]:
        candidate = {key: _highest(values) for key, values in space.items()}
        for part in recipe_of(method, candidate, task, seed).steps:
            if count := steps[part.name].parameters_per_number:
                most = max(most, count(part.params))
    return most


def _highest(values: list[Any] | dict[str, Any]) -> Any:
    """The high end of a range or of a list of numbers, and of any other list the first value."""
    if isinstance(values, dict):
        return values["high"]
    return max(values) if all(isinstance(value, int | float) for value in values) else values[0]
