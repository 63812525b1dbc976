"""Sequential minimal optimisation of an SVM's dual (Fan, Chen and Lin 2005), step for step as libsvm takes it.

The coefficients must equal those of LIBSVM (Chang and Lin 2011) in scikit-learn's `SVC` and `SVR`, shrinking included.
The same steps in the same arithmetic give them to the last bit, so no tolerance comes into it. The gain is from passes
without branches, which the processor vectorises.
"""

from typing import Any

import numpy as np

from doubleloop.arrays import Array, Floats, Ints
from doubleloop_worker.training.shortcuts.compiling import bits_of, compiled, float_of, inlined

# The lines of the state, which has a column for each row. A pull is minus the gradient, times the row's sign. RISE and
# FALL are 0 where sign * alpha may move that way, and otherwise an infinity that hides the row from the search.
_PULL, _ALPHA, _SIGN, _COST, _DIAGONAL, _RISE, _FALL, _GAIN = range(8)
_FLAT = 1e-12


@compiled
def solve(
    kernel: Array, diagonal: Floats, signs: Floats, pulls: Floats, costs: Floats, tol: float, shrinks: bool
) -> tuple[Floats, float, bool]:
    """Each row's sign * alpha, the intercept, and whether any alpha ever reached its cost.

    `pulls` are those where every alpha is 0. `kernel` is float32. It may be of the first half of the rows alone.
    """
    count = active = len(signs)
    state = np.zeros((8, count))
    order = np.arange(count)
    lines = np.zeros((2, count), np.float32)
    for row in range(count):
        state[_PULL, row] = pulls[row]
        state[_SIGN, row] = signs[row]
        state[_COST, row] = costs[row]
        state[_DIAGONAL, row] = diagonal[row]
        _set_alpha(state, row, 0.0)
    # What the rows at their cost add to each pull, by the rows' own numbers.
    of_bounded = np.zeros(count)
    was_bounded = False
    # Whether the kernel's lines, as they stand, are in the order of the rows.
    is_in_order = len(kernel) == count
    was_restored = False
    until_shrinking = min(count, 1000) + 1
    highest, lowest = _extremes(state, active)
    while True:
        until_shrinking -= 1
        if until_shrinking == 0 and shrinks:
            until_shrinking = min(count, 1000)
            is_in_order = False
            if not was_restored and highest - lowest <= 10 * tol:
                was_restored = True
                active = _restore(state, order, active, kernel, pulls, of_bounded)
            active = _shrink(state, order, active, highest, lowest)
            highest, lowest = _extremes(state, active)
        if highest - lowest < tol:
            active = _restore(state, order, active, kernel, pulls, of_bounded)
            until_shrinking = 1
            highest, lowest = _extremes(state, active)
            if highest - lowest < tol:
                break
        i = _last_with(state, _PULL, _RISE, highest, active)
        of_i = kernel[i] if is_in_order else _gathered(kernel, order, i, active, lines[0])
        j = _last_with(state, _GAIN, _FALL, _gains(state, of_i, i, highest, active), active)
        of_j = kernel[j] if is_in_order else _gathered(kernel, order, j, active, lines[1])
        old_i = state[_ALPHA, i]
        old_j = state[_ALPHA, j]
        _step(state, i, j, of_i[j])
        moved_i = state[_SIGN, i] * (state[_ALPHA, i] - old_i)
        moved_j = state[_SIGN, j] * (state[_ALPHA, j] - old_j)
        for row in range(active):
            state[_PULL, row] -= of_i[row] * moved_i + of_j[row] * moved_j
        highest, lowest = _extremes(state, active)
        for row, old in ((i, old_i), (j, old_j)):
            cost = state[_COST, row]
            if (old >= cost) != (state[_ALPHA, row] >= cost):
                was_bounded = True
                change = state[_SIGN, row] * (cost if old >= cost else -cost)
                line = kernel[_in_kernel(order[row], kernel)]
                for first in range(0, count, len(line)):
                    of_these = of_bounded[first:]
                    for other in range(len(line)):
                        of_these[other] += change * line[other]
    coefficients = np.empty(count)
    total = 0.0
    free = 0
    for row in range(count):
        coefficients[order[row]] = state[_SIGN, row] * state[_ALPHA, row]
        if state[_RISE, row] == state[_FALL, row]:
            total = total + state[_PULL, row]
            free += 1
    return coefficients, total / free if free else (highest + lowest) / 2, was_bounded


@compiled
def _set_alpha(state: Floats, row: int, alpha: float) -> None:
    can_grow = alpha < state[_COST, row]
    can_shrink = alpha > 0
    is_positive = state[_SIGN, row] > 0
    state[_ALPHA, row] = alpha
    can_rise = can_grow if is_positive else can_shrink
    can_fall = can_shrink if is_positive else can_grow
    state[_RISE, row] = 0.0 if can_rise else -np.inf
    state[_FALL, row] = 0.0 if can_fall else np.inf


@compiled
def _in_order(bits: int) -> int:
    """Turn a float's bits into an integer that sorts as the float does. Applied again, it turns them back."""
    return bits ^ ((bits >> 63) & 0x7FFFFFFFFFFFFFFF)


@compiled
def _extremes(state: Floats, active: int) -> tuple[float, float]:
    """The highest pull of a row that can rise, and the lowest of one that can fall. At the optimum they meet."""
    highest = _in_order(bits_of(-np.inf))
    lowest = bits_of(np.inf)
    for row in range(active):
        highest = max(highest, _in_order(bits_of(state[_PULL, row] + state[_RISE, row])))
        lowest = min(lowest, _in_order(bits_of(state[_PULL, row] + state[_FALL, row])))
    return float_of(_in_order(highest)), float_of(_in_order(lowest))


@compiled
def _last_with(state: Floats, line: int, hidden_by: int, value: float, active: int) -> int:
    """The last active row that is not hidden, and has this value in a line of the state."""
    last = 0
    for row in range(active):
        matches = state[line, row] + state[hidden_by, row] == value
        last = max(last, row if matches else 0)
    return last


@compiled
def _gains(state: Floats, of_i: Array, i: int, highest: float, active: int) -> float:
    """Writes what a step with each row as the partner of i would gain, and gives the most."""
    most = 0
    diagonal_i = state[_DIAGONAL, i]
    for row in range(active):
        gap = highest - (state[_PULL, row] + state[_FALL, row])
        curvature = diagonal_i + state[_DIAGONAL, row] - 2.0 * of_i[row]
        gain = state[_GAIN, row] = (gap * gap if gap > 0 else 0.0) / (curvature if curvature > 0 else _FLAT)
        most = max(most, bits_of(gain))
    return float(float_of(most))


@compiled
def _step(state: Floats, i: int, j: int, between: float) -> None:
    """Moves two alphas to their joint optimum, and then back into their box, keeping the sum of sign * alpha."""
    curvature = state[_DIAGONAL, i] + state[_DIAGONAL, j] - 2.0 * between
    length = (state[_PULL, i] - state[_PULL, j]) / (curvature if curvature > 0 else _FLAT)
    a = state[_ALPHA, i]
    b = state[_ALPHA, j]
    most_a = state[_COST, i]
    most_b = state[_COST, j]
    are_alike = state[_SIGN, i] == state[_SIGN, j]
    fixed = a + b if are_alike else a - b
    a = a + state[_SIGN, i] * length
    b = b - state[_SIGN, j] * length
    if are_alike:
        a, b = _clip_keeping_sum(a, b, fixed, most_a, most_b)
    else:
        a, b = _clip_keeping_difference(a, b, fixed, most_a, most_b)
    _set_alpha(state, i, a)
    _set_alpha(state, j, b)


@compiled
def _clip_keeping_sum(a: float, b: float, total: float, most_a: float, most_b: float) -> tuple[float, float]:
    """Two alphas of one class, moved into their box along a + b = total."""
    if total > most_a:
        if a > most_a:
            a = most_a
            b = total - most_a
    elif b < 0:
        a = total
        b = 0.0
    if total > most_b:
        if b > most_b:
            a = total - most_b
            b = most_b
    elif a < 0:
        a = 0.0
        b = total
    return a, b


@compiled
def _clip_keeping_difference(a: float, b: float, gap: float, most_a: float, most_b: float) -> tuple[float, float]:
    """Two alphas of opposite classes, moved into their box along a - b = gap."""
    if gap > 0:
        if b < 0:
            a = gap
            b = 0.0
    elif a < 0:
        a = 0.0
        b = -gap
    if gap > most_a - most_b:
        if a > most_a:
            a = most_a
            b = most_a - gap
    elif b > most_b:
        a = most_b + gap
        b = most_b
    return a, b


@compiled
def _gathered(kernel: Array, order: Ints, row: int, active: int, line: Array) -> Array:
    """One row's line of the kernel, in the order that shrinking has left the active rows in."""
    of_row = kernel[_in_kernel(order[row], kernel)]
    for other in range(active):
        line[other] = of_row[_in_kernel(order[other], kernel)]
    return line


@inlined
def _in_kernel(row: int, kernel: Array) -> Any:
    """A row's place in the kernel, unsigned. For regression, the second half of the rows repeats the first."""
    return np.uint64(row if row < len(kernel) else row - len(kernel))


@compiled
def _shrink(state: Floats, order: Ints, active: int, highest: float, lowest: float) -> int:
    """Moves the rows that are pulled hard against their bound behind the others, and gives the number of those."""
    row = 0
    while row < active:
        pull = state[_PULL, row]
        if (state[_RISE, row] < 0 and pull > highest) or (state[_FALL, row] > 0 and pull < lowest):
            active -= 1
            last = state[_PULL, active]
            if (state[_RISE, active] < 0 and last > highest) or (state[_FALL, active] > 0 and last < lowest):
                continue
            order[row], order[active] = order[active], order[row]
            for line in range(len(state)):
                state[line, row], state[line, active] = state[line, active], state[line, row]
        row += 1
    return active


@compiled
def _restore(state: Floats, order: Ints, active: int, kernel: Array, pulls: Floats, of_bounded: Floats) -> int:
    """Works out the pulls of the rows that were set aside, and gives the number of all rows."""
    for row in range(active, len(order)):
        state[_PULL, row] = of_bounded[order[row]] + pulls[order[row]]
    for free in range(active):
        if state[_RISE, free] == state[_FALL, free]:
            line = kernel[_in_kernel(order[free], kernel)]
            for row in range(active, len(order)):
                state[_PULL, row] -= state[_SIGN, free] * state[_ALPHA, free] * line[_in_kernel(order[row], kernel)]
    return len(order)
