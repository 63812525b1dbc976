"""The ranking SVM for survival (Pölsterl, Navab and Katouzian 2015), by truncated Newton steps.

Its loss is the squared hinge over all pairs of an event and a later row. Fenwick trees sum over the pairs without
listing them. The optimiser is the one that scikit-survival's `FastSurvivalSVM` calls, so the coefficients equal its own
but for rounding.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.optimize import minimize

from doubleloop.arrays import Array, Floats, Ints
from doubleloop.learners.recipes import Recipe
from doubleloop.portable.survival_models import centred
from doubleloop_worker.training.shortcuts.compiling import compiled
from doubleloop_worker.training.shortcuts.guards import trusted_on_use
from doubleloop_worker.training.shortcuts.interface import Answer, Prepared
from doubleloop_worker.training.shortcuts.survival.outputs import risk_output, survival_probe
from doubleloop_worker.training.shortcuts.trees.fenwick import add_at, sums_before


def counted_pairs(data: Prepared, recipes: Sequence[Recipe]) -> Answer | None:
    """The shortcut for the survival SVM. An outer cell is left alone, as its coefficients are recorded."""
    if data.fold.outer or not kernel_is_trusted():
        return None
    params = recipes[0].estimator.params
    seed = params["random_state"]
    centring, x = data.shared("centred", lambda: centred(data.train))
    order = data.shared(f"order of times {seed}", lambda: _by_time(data.y["time"], seed))
    coefficients = _fit(x[order], data.y["event"][order], params["alpha"], params["max_iter"])
    if coefficients is None:
        return None
    test = data.test if centring is None else centring.transform(data.test)
    output = risk_output(data, -(test @ coefficients), lambda _: None)
    return lambda recipe: output


def _by_time(time: Floats, seed: int) -> Ints:
    """The rows in the order of their times, with each run of equal times shuffled."""
    random = np.random.RandomState(seed)
    order = np.argsort(time, kind="stable")
    _, starts, counts = np.unique(time[order], return_index=True, return_counts=True)
    for start, count in zip(starts[counts > 1], counts[counts > 1], strict=True):
        random.shuffle(order[start : start + count])
    return order


class _Objective:
    """The penalised loss of some rows, which stand in the order of their times."""

    def __init__(self, x: Floats, has_event: Array, alpha: float) -> None:
        self._x = x
        self._has_event = has_event
        self._alpha = alpha
        self._move_to(np.zeros(x.shape[1]))

    def loss_and_gradient(self, coefficients: Floats) -> tuple[float, Floats]:
        self._move_to(coefficients)
        scores = self._scores
        laters, of_laters, earliers, of_earliers = _partners(scores, self._by_score, self._has_event, scores)
        # A pair's shortfall is 1 + the earlier row's score - the later row's.
        as_earlier = laters * (1 + scores) - of_laters
        as_later = earliers * (1 - scores) + of_earliers
        squares = as_earlier.sum() + scores @ (as_earlier - as_later)
        loss = (coefficients @ coefficients + self._alpha * squares) / 2
        return float(loss), coefficients + self._alpha * ((as_earlier - as_later) @ self._x)

    def curvature_along(self, coefficients: Floats, direction: Floats) -> Floats:
        if not np.array_equal(coefficients, self._coefficients):
            self._move_to(coefficients)
        moves = self._x @ direction
        laters, of_laters, earliers, of_earliers = _partners(self._scores, self._by_score, self._has_event, moves)
        return np.asarray(direction + self._alpha * (((laters + earliers) * moves - of_laters - of_earliers) @ self._x))

    def _move_to(self, coefficients: Floats) -> None:
        self._coefficients = coefficients.copy()
        self._scores = self._x @ coefficients
        self._by_score = np.argsort(self._scores)


def _fit(x: Floats, has_event: Array, alpha: float, most_steps: int) -> Floats | None:
    """The coefficients; or None where the plain fit has something to say: without a pair, or without convergence."""
    if not has_event[:-1].any():
        return None
    objective = _Objective(x, has_event, alpha)
    options: Any = {"maxiter": most_steps}
    start = np.zeros(x.shape[1])
    result = minimize(
        objective.loss_and_gradient,
        start,
        method="Newton-CG",
        jac=True,
        hessp=objective.curvature_along,
        options=options,
    )
    return result.x if result.success else None


@compiled
def _partners(scores: Floats, by_score: Ints, has_event: Array, values: Floats) -> Floats:
    """Four sums for each row, over its partners in the pairs that fall short of the margin.

    They are the number of the later partners and the sum of their `values`, and then the same for the earlier ones.
    """
    count = len(scores)
    sums = np.zeros((4, count))
    # This tree counts from the latest time, so that the places before a row are the later rows.
    tree = np.zeros((count + 1, 2))
    added = 0
    for row in by_score:
        while added < count and 1 - scores[by_score[added]] + scores[row] > 0:
            add_at(tree, count - 1 - by_score[added], 1.0, values[by_score[added]])
            added += 1
        if has_event[row]:
            sums[0, row], sums[1, row] = sums_before(tree, count - 1 - row)
    tree = np.zeros((count + 1, 2))
    waiting = count - 1
    for row in by_score[::-1]:
        while waiting >= 0 and 1 - scores[row] + scores[by_score[waiting]] > 0:
            if has_event[by_score[waiting]]:
                add_at(tree, by_score[waiting], 1.0, values[by_score[waiting]])
            waiting -= 1
        sums[2, row], sums[3, row] = sums_before(tree, row)
    return sums


@trusted_on_use
def kernel_is_trusted() -> bool:
    """Whether these steps reach the installed scikit-survival's coefficients."""
    from sksurv.svm import FastSurvivalSVM

    rows, _ = survival_probe()
    order = _by_time(rows.y["time"], 0)
    coefficients = _fit(rows.x[order], rows.y["event"][order], 0.01, 20)
    expected = FastSurvivalSVM(0.01, random_state=0).fit(rows.x, rows.y).coef_
    return coefficients is not None and np.allclose(coefficients, expected, rtol=0, atol=1e-9)
