"""The elastic net: one path of penalties for classes, and one centred table for numbers.

The predictions must equal those of `portable/elastic_net.py` and of scikit-learn's `ElasticNet` to the last bit.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.linear_model import ElasticNet, LogisticRegression, enet_path
from typing_extensions import override

from doubleloop.arrays import Array, Floats
from doubleloop.learners.pipelines import build_estimator
from doubleloop.learners.recipes import Recipe
from doubleloop.portable.elastic_net import Objective, Path
from doubleloop.portable.rows import Rows
from doubleloop.spec.base import Params
from doubleloop.tasks.outputs import Output, finite
from doubleloop_worker.training.plain import row_output
from doubleloop_worker.training.shortcuts.bare_lbfgs import Limits, minimise
from doubleloop_worker.training.shortcuts.elastic_net_kernel import binary_terms
from doubleloop_worker.training.shortcuts.guards import probe_rows, trusted
from doubleloop_worker.training.shortcuts.interface import Answer, Prepared
from doubleloop_worker.training.shortcuts.logistic import logistic_output


def one_path(data: Prepared, recipes: Sequence[Recipe]) -> Answer | None:
    """The shortcut for the elastic net. An outer cell is left alone, as its coefficients are recorded."""
    if data.fold.needs_model:
        return None
    return _of_classes(data, recipes[0]) if data.fold.problem.classes else _of_numbers(data, recipes[0])


def _of_classes(data: Prepared, first: Recipe) -> Answer:
    fold = data.fold
    model = build_estimator(first, fold.problem, fold.training.y, fold.training.weights)
    is_trusted = kernel_is_trusted()
    path = _BarePath(model, data.rows) if is_trusted else Path(model, data.rows)

    def answer(recipe: Recipe) -> Output:
        params = recipe.estimator.params
        fitted = path.fit(model, params["alpha"], params["C"])
        if not is_trusted:
            return row_output(fold, fitted, data.test)
        return logistic_output(_decisions(fitted, data.test), fitted.classes_, fold)

    return answer


def _decisions(model: Any, test: Floats) -> Floats:
    scores: Floats = test @ model.coef_.T + model.intercept_
    return scores[:, 0] if scores.shape[1] == 1 else scores


class _BarePath(Path):
    """The same steps along the path, without the overhead of `minimize`, and with a compiled loss for two classes."""

    def __init__(self, model: Any, rows: Rows) -> None:
        super().__init__(model, rows)
        # The kernel is compiled for one layout.
        self._truth = np.ascontiguousarray(self._truth)

    @override
    def _loss(self, scores: Array) -> tuple[float, Array]:
        if scores.shape[1] > 1:
            return super()._loss(scores)
        normalisers, of_truth, slopes = binary_terms(scores, self._truth, self._shares)
        return float(np.add.reduce(normalisers) - np.add.reduce(of_truth)), slopes

    @override
    def _descend(self, objective: Objective, start: Array, is_bounded: Array, tol: float) -> tuple[Array, int]:
        reached = minimise(objective, start, Limits(tol, 0.0, self._max_iter, 10 * self._max_iter), is_bounded)
        return reached.point, reached.steps


@dataclass(frozen=True)
class _Centred:
    """Training rows less their means, in the layout that coordinate descent needs."""

    x: Floats
    y: Floats
    x_means: Floats
    y_mean: float

    @classmethod
    def of(cls, rows: Rows) -> Self:
        by_columns = np.asfortranarray(rows.x)
        x_means = by_columns.mean(axis=0)
        y_mean = rows.y.mean()
        return cls(by_columns - x_means, rows.y - y_mean, x_means, y_mean)

    def predictions(self, params: Params, test: Floats) -> Floats:
        options = {name: params[name] for name in ("l1_ratio", "positive", "tol", "max_iter")}
        _, path, _ = enet_path(self.x, self.y, alphas=[params["alpha"]], precompute=False, check_input=False, **options)
        weights = path[:, 0]
        return finite(test @ weights + (self.y_mean - self.x_means @ weights), "predictions")


def _of_numbers(data: Prepared, first: Recipe) -> Answer | None:
    is_plain = data.rows.weights is None and data.rows.keep is None
    if not is_plain or not first.estimator.params["fit_intercept"] or not kernel_is_trusted():
        return None
    centred = data.shared("centred", lambda: _Centred.of(data.rows))

    def answer(recipe: Recipe) -> Output | None:
        params = recipe.estimator.params
        # scikit-learn warns of a fit without a penalty.
        return Output(centred.predictions(params, data.test)) if params["alpha"] else None

    return answer


@trusted
def kernel_is_trusted() -> bool:
    """Whether this gives the plain fit's decision values for two classes, and its predictions for a number."""
    rows, test = probe_rows()
    two_classes = Rows(rows.x, rows.y % 2)
    model = LogisticRegression(l1_ratio=0.5)
    decisions = _decisions(_BarePath(model, two_classes).fit(model, 0.03, None), test)
    expected = Path(model, two_classes).fit(model, 0.03, None).decision_function(test)
    numbers = Rows(rows.x, rows.y / 3)
    net = ElasticNet(0.01)
    predictions = _Centred.of(numbers).predictions(net.get_params(), test)
    return np.array_equal(decisions, expected) and np.array_equal(predictions, net.fit(rows.x, numbers.y).predict(test))
