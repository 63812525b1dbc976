"""Give a problem the weights of its rows."""

from dataclasses import replace

import numpy as np

from doubleloop.data.table import Table
from doubleloop.errors import Invalid, quoted
from doubleloop.spec.base import Notice
from doubleloop.tasks.problem import Problem

# Beyond this factor, the mean weight changes what a penalty means by more than a default grid allows for.
_FAR_FROM_ONE = 10


def weighted(problem: Problem, table: Table, name: str | None) -> Problem:
    """The problem with the weights in this column, and without the rows that weigh nothing."""
    if name is None:
        return problem
    column = table.by_name[name]
    if column.type != "numeric":
        raise Invalid.at("row_weight", f"Weights are numbers, and {quoted(name)} is text. Name another column.")
    weights = table.numbers(column)[problem.rows]
    wrong = problem.rows[~(np.isfinite(weights) & (weights >= 0))]
    if len(wrong):
        where = f"The weight {quoted(name)} is missing, negative or infinite in {table.lines.place(wrong)}."
        raise Invalid.at("row_weight", f"{where} Correct it. A weight of 0 leaves a row out.")
    if len(weights) and not weights.any():
        raise Invalid.at("row_weight", f"{quoted(name)} is 0 in every row. Name another column.")
    notices = []
    idle = problem.rows[weights == 0]
    if len(idle):
        message = f"Rows with a weight of 0 have no part in any split: {table.lines.place(idle, 8)}."
        notices.append(Notice(code="zero_weights", message=message))
    mean = weights[weights > 0].mean() if len(weights) else 1.0
    if not 1 / _FAR_FROM_ONE <= mean <= _FAR_FROM_ONE:
        message = (
            f"The mean weight is {mean:.3g}. Weights are used as they are, so many penalties act as if there were so "
            "many times the rows, and the default grids may not suit. Divide the weights by their mean."
        )
        notices.append(Notice(code="weights_scale", message=message))
    return replace(problem, weights=weights, notices=problem.notices + notices).subset(np.flatnonzero(weights))
