"""Whether the rows of one origin can be taken as independent: a clinic's patients can, a patient's visits cannot."""

import numpy as np

from doubleloop.arrays import Ints
from doubleloop.tasks.problem import Problem

_FEWEST_ROWS = 10
# Of a numeric target's variance.
_MOST_BETWEEN_ORIGINS = 0.8


def why_dependent(problem: Problem, positions: Ints | None = None) -> str | None:
    """A clause on why the rows within an origin are no independent evidence, or None if they may be."""
    rows = problem if positions is None else problem.subset(np.unique(positions))
    if rows.groups is None or rows.independent_count() == len(rows.y):
        return None
    _, first, origin, sizes = np.unique(rows.groups, return_index=True, return_inverse=True, return_counts=True)
    differs = np.zeros(len(origin), bool)
    is_between = True
    for values, are_codes in rows.task.outcomes(rows.y):
        if are_codes:
            differs |= values != values[first][origin]
        else:
            is_between &= np.var((np.bincount(origin, values) / sizes)[origin]) > _MOST_BETWEEN_ORIGINS * np.var(values)
    if is_between and np.mean(np.bincount(origin, differs)[sizes > 1] == 0) > 0.5:
        return "the rows of an origin mostly share their target, as one patient's recordings do"
    if np.median(sizes) < _FEWEST_ROWS:
        return f"most origins have under {_FEWEST_ROWS} rows, as a patient's visits do"
    return None


def has_large_origins(problem: Problem) -> bool:
    """Whether its origins are like clinics: each holds many rows that may be taken as independent."""
    return problem.independent_count() < len(problem.y) and not why_dependent(problem)
