"""Logistic regression with glmnet's penalty, along a path of penalties.

The objective is the mean log loss + alpha * (l1_ratio * |w| + (1 - l1_ratio) / 2 * w²). scikit-learn's only solver for
it, saga, does not converge on wide tables. This one runs L-BFGS-B on the few coefficients that are not 0.
Kept columns have no penalty.
"""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import optimize, special
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_array

from .class_weights import with_class_weights
from .rows import Array, Rows

# Every fit descends the same rungs, so sharing them among penalties changes no bit of any.
_RUNGS = [1, 0.3, 0.1, 0.03, 0.01, 0.003, 0.001, 3e-4, 1e-4, 1e-5]
_ROUGH = 1e-3
_FEWEST_ADDED = 30
_MOST_ROUNDS = 100

# From a point to the value and the gradient there.
Objective = Callable[[Array], tuple[float, Array]]


def fit_elastic_net(model: Any, rows: Rows, alpha: float, C: float | None) -> Any:
    """The LogisticRegression `model`, with the coefficients for this penalty."""
    return Path(model, rows).fit(model, alpha, C)


class Path:
    """The solutions on some rows, for a LogisticRegression's l1_ratio, class_weight, tol and max_iter."""

    def __init__(self, model: Any, rows: Rows) -> None:
        x = check_array(rows.x)
        self._classes, codes = np.unique(rows.y, return_inverse=True)
        if len(self._classes) < 2:
            raise ValueError("The training rows hold only one class.")
        weights = with_class_weights(rows, model.class_weight).weights
        if weights is None:
            weights = np.ones(len(x))
        self._total = weights.sum()
        self._shares = weights[:, None] / weights.sum()
        self._ratio = model.l1_ratio
        self._tol = model.tol
        self._max_iter = model.max_iter
        # The solver works in standard units, with the intercept as a first column that has no penalty.
        self._mean = x.mean(axis=0)
        self._scale = np.where(np.ptp(x, axis=0) > 0, x.std(axis=0), np.inf)
        self._is_penalised = np.ones(x.shape[1], bool) if rows.keep is None else ~rows.keep
        self._z = np.asfortranarray(np.column_stack([np.ones(len(x)), (x - self._mean) / self._scale]))
        self._truth = np.eye(len(self._classes))[codes]
        if len(self._classes) == 2:
            self._truth = self._truth[:, 1:]
        self._on_rungs = [np.zeros((self._z.shape[1], self._truth.shape[1]))]

    def fit(self, model: Any, alpha: float, C: float | None) -> Any:
        """The model, with the solution for `alpha`; or for `C`, as scikit-learn means it, if that is given."""
        alpha = alpha if C is None else 1 / (C * self._total)
        above = sum(rung >= alpha for rung in _RUNGS)
        for rung in _RUNGS[len(self._on_rungs) - 1 : above]:
            self._on_rungs.append(self._solve(self._on_rungs[-1], rung, _ROUGH)[0])
        solution, converged = self._solve(self._on_rungs[above], alpha, self._tol)
        if not converged:
            warnings.warn("The elastic net did not converge. Raise max_iter or tol.", ConvergenceWarning, stacklevel=1)
        model.coef_ = solution[1:].T / self._scale
        model.intercept_ = solution[0] - model.coef_ @ self._mean
        model.classes_ = self._classes
        model.n_features_in_ = len(self._mean)
        return model

    def _loss(self, scores: Array) -> tuple[float, Array]:
        """The mean log loss, and its gradient in the rows' scores."""
        if scores.shape[1] == 1:
            normaliser = np.logaddexp(0, scores)
            probability = special.expit(scores)
        else:
            largest = scores.max(axis=1, keepdims=True)
            odds = np.exp(scores - largest)
            total = odds.sum(axis=1, keepdims=True)
            normaliser = largest + np.log(total)
            probability = odds / total
        loss = np.sum(self._shares * normaliser) - np.sum(self._shares * self._truth * scores)
        return float(loss), self._shares * (probability - self._truth)

    def _solve(self, start: Array, alpha: float, tol: float) -> tuple[Array, bool]:
        """Optimises the coefficients in use, adds those whose gradient outweighs their penalty, and so on."""
        inverse = np.append(0, self._is_penalised / self._scale)[:, None] * np.ones_like(start)
        l1 = alpha * self._ratio * inverse
        l2 = alpha * (1 - self._ratio) * inverse**2
        solution = start.copy()
        for _ in range(_MOST_ROUNDS):
            gradient = self._z.T @ self._loss(self._z @ solution)[1] + l2 * solution
            used = solution != 0
            excess = np.where(used, np.abs(gradient + l1 * np.sign(solution)), np.abs(gradient) - l1)
            if excess.max() <= tol:
                return solution, True
            waiting = np.where(used, 0, excess).ravel()
            last = np.sort(waiting)[-min(max(_FEWEST_ADDED, int(used.sum())), len(waiting))]
            chosen = used | (l1 == 0) | (excess >= max(last, tol))
            signs = np.where(used, np.sign(solution), np.where(gradient > 0, -1.0, 1.0))
            sizes, steps = self._minimise(np.abs(solution[chosen]), chosen, signs[chosen], l1[chosen], l2[chosen], tol)
            solution[chosen] = sizes * signs[chosen]
            if not steps or steps >= self._max_iter:
                break
        return solution, False

    def _minimise(
        self, start: Array, chosen: Array, signs: Array, l1: Array, l2: Array, tol: float
    ) -> tuple[Array, int]:
        """Minimise the objective over the sizes of the chosen coefficients. With their signs fixed, it is smooth."""
        columns = chosen.any(axis=1)
        z = self._z if columns.all() else self._z[:, columns]
        places = np.flatnonzero(chosen[columns])
        coefficients = np.zeros((z.shape[1], chosen.shape[1]))

        def objective(sizes: Array) -> tuple[float, Array]:
            coefficients.put(places, sizes * signs)
            loss, gradient = self._loss(z @ coefficients)
            ridge = l2 * sizes
            return loss + sizes @ (l1 + ridge / 2), (z.T @ gradient).take(places) * signs + l1 + ridge

        return self._descend(objective, start, l1 > 0, tol / 2)

    def _descend(self, objective: Objective, start: Array, is_bounded: Array, tol: float) -> tuple[Array, int]:
        """The point that L-BFGS-B reaches, with some of its elements kept from falling below 0; and its steps."""
        bounds = optimize.Bounds(np.where(is_bounded, 0, -np.inf), np.inf)
        options: Any = {"gtol": tol, "ftol": 0, "maxiter": self._max_iter, "maxfun": 10 * self._max_iter}
        result = optimize.minimize(objective, start, jac=True, method="L-BFGS-B", bounds=bounds, options=options)
        return result.x, result.nit
