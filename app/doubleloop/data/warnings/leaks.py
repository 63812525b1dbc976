"""Find columns that give the target away."""

import math

import numpy as np

from doubleloop.arrays import Array, Floats, Ints
from doubleloop.tasks.problem import Problem

# Honest columns can be very good: iris's petal width gets 96% right. A leak is all but perfect.
_ERRORS_ALLOWED = 0.01
_FEWEST_ROWS = 20
_MOST_LABELS = 20
_FEW_VALUES = 50


def giving_away(values: Floats, categorical: Array, problem: Problem, columns_tried: int) -> Array:
    """Whether each column alone gives the target away.

    Each row of `values` is a column over the problem's rows, which must be in random order.
    """
    is_leak = np.zeros(len(values), bool)
    if len(problem.y) < _FEWEST_ROWS:
        return is_leak
    # Missing values sort last, so a column that is filled in for one class only is found too.
    order = np.argsort(values, axis=1, kind="stable")
    ordered = np.take_along_axis(values, order, axis=1)
    steps = (ordered[:, 1:] != ordered[:, :-1]) & ~np.isnan(ordered[:, :-1])
    for y, are_codes in problem.task.outcomes(problem.y)[:_MOST_LABELS]:
        if not are_codes:
            ranks = np.argsort(np.argsort(y, kind="stable")) - (len(y) - 1) / 2
            rank_correlation = ranks[order] @ np.sort(ranks) / (ranks @ ranks)
            is_leak |= (np.abs(rank_correlation) > 0.999) & ~categorical
            continue
        counts = np.bincount(y)
        counts = counts[counts > 0]
        allowed = int(_ERRORS_ALLOWED * (len(y) - counts.max()))
        # How surprising a perfect match is, less what trying many columns and cuts explains.
        surprise = math.lgamma(len(y) + 1) - sum(math.lgamma(n + 1) for n in counts) - math.log(1000 * columns_tried)
        in_order = y[order]
        cuts = (in_order[:, 1:] != in_order[:, :-1]).sum(axis=1)
        in_bands = (cuts <= len(counts) - 1 + 2 * allowed) & (surprise > cuts * math.log(len(y) * len(counts)))
        is_leak |= in_bands & ~categorical & steps.any(axis=1)
        levels = steps.sum(axis=1) + 1
        few = (levels >= len(counts)) & (categorical | (levels <= _FEW_VALUES)) & (levels <= len(y) / 4)
        # Each misfit makes at most two cuts, which spares most columns the count.
        for index in np.flatnonzero(
            few & (cuts < levels + 2 * allowed) & (surprise > levels * math.log(len(counts) + 1))
        ):
            is_leak[index] |= _misfits(np.cumsum(np.append(False, steps[index])), in_order[index]) <= allowed
    return is_leak


def _misfits(levels: Ints, y: Ints) -> int:
    """The rows that are not of their level's commonest class."""
    width = int(y.max()) + 1
    table = np.bincount(levels * width + y, minlength=(int(levels.max()) + 1) * width).reshape(-1, width)
    return int(len(y) - table.max(axis=1).sum())
