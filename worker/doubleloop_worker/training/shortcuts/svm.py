"""One matrix of products a fold, one kernel a gamma, and every C on that kernel.

libsvm rounds kernel values to float32 as it trains, and one that rounds the other way can send the solver down another
path. So the few values that lie near a rounding boundary are computed again in libsvm's own way, and the solver then
sees the very same numbers as in the plain fit.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.linalg.blas import ddot
from sklearn.svm import SVC, SVR

from doubleloop.arrays import Floats, Ints
from doubleloop.learners.recipes import Recipe
from doubleloop.tasks.outputs import Output
from doubleloop_worker.training.plain import row_output
from doubleloop_worker.training.shortcuts.bare_svm import bare_svm
from doubleloop_worker.training.shortcuts.interface import Answer, Prepared

_EPSILON = float(np.finfo(float).eps)
# With fewer columns, one fit is quicker on libsvm's own kernel, which it computes only in part.
_WIDE = 50
_DOUBTFUL_A_ROW = 10
# Passes over this many values stay in the processor's cache.
_CHUNK = 32_768


@dataclass(frozen=True)
class _Products:
    train: Floats
    train_squares: Floats
    # Equal test rows are computed once, so that they tie exactly, as in the plain fit.
    test: Floats
    test_squares: Floats
    test_rows: Ints


def shared_kernel(data: Prepared, recipes: Sequence[Recipe]) -> Answer | None:
    """The shortcut for SVMs: one kernel serves every C.

    It applies to inner cells with an RBF or linear kernel that fits in memory and is not swamped by rounding.
    """
    fold, first = data.fold, recipes[0]
    params = data.arguments(first)
    rows, columns = data.train.shape
    weights = params.get("class_weight")
    if (
        fold.outer
        or params["kernel"] not in ("rbf", "linear")
        or (len(recipes) == 1 and columns < _WIDE)
        or 24 * rows * (rows + len(data.test)) > fold.memory_bytes / 3
        or (isinstance(weights, dict) and 0 in weights.values())
    ):
        return None
    # libsvm sorts the rows by class itself. Handed them so, it finds the same solution and reads memory in order.
    classifies = fold.problem.task.has_one_class_a_row
    order = np.argsort(data.y, kind="stable") if classifies else np.arange(rows)
    x, y = np.ascontiguousarray(data.train), data.y[order]
    gamma = params["gamma"]
    if isinstance(gamma, str):
        variance = np.ascontiguousarray(data.train).var() if gamma == "scale" else 1.0
        gamma = 1.0 / (columns * variance) if variance else 1.0
    if params["kernel"] == "linear":
        gamma = None

    def kernels() -> tuple[Floats | None, Floats, Ints]:
        products = data.shared("products", lambda: data.kept("products", lambda: _products(x, data.test)))
        of_test = _kernel(products.test, products.test_squares, products.train_squares, gamma)
        return _training_kernel(x, products, gamma), of_test, products.test_rows

    unsorted, of_distinct, test_rows = data.kept(("kernels", gamma), kernels)
    if unsorted is None:
        return None
    kernel, test = unsorted[order].take(order, axis=1), of_distinct.take(order, axis=1)[test_rows]
    model = (SVC if classifies else SVR)(**params | {"kernel": "precomputed"})
    weighing = {name: values[order] for name, values in data.rows.weighing.items()}
    vote = bare_svm(kernel, y, test, params) if classifies and not (fold.with_scores or weighing) else None

    def answer(recipe: Recipe) -> Output:
        model.C = recipe.estimator.params["C"]
        if vote is not None and (predicted := vote(model.C)) is not None:
            return Output(predicted)
        return row_output(fold, model.fit(kernel, y, **weighing), test)

    return answer


def _products(train: Floats, test: Floats) -> _Products:
    first_equal: dict[bytes, int] = {}
    firsts = [first_equal.setdefault(row.tobytes(), index) for index, row in enumerate(test)]
    distinct, test_rows = np.unique(firsts, return_inverse=True)
    test = test[distinct]
    squares, among = np.array([ddot(row, row) for row in train]), train @ train.T
    np.fill_diagonal(among, squares)
    return _Products(among, squares, test @ train.T, np.square(test).sum(axis=1), test_rows)


def _kernel(products: Floats, row_squares: Floats, column_squares: Floats, gamma: float | None) -> Floats:
    if gamma is None:
        return products
    values = row_squares[:, None] + column_squares
    values -= products
    values -= products
    values *= -gamma
    return np.exp(values, out=values)


def _training_kernel(x: Floats, products: _Products, gamma: float | None) -> Floats | None:
    squares = products.train_squares
    # How far two orders of summing one product can differ.
    noise = (2 * math.sqrt(x.shape[1]) + 8) * _EPSILON * squares.max()
    if gamma is not None and gamma * noise > 1e-9:
        return None
    kernel, allowed, step = np.empty_like(products.train), _DOUBTFUL_A_ROW * len(x), max(_CHUNK // len(x), 1)
    for start in range(0, len(x), step):
        part = slice(start, start + step)
        values = kernel[part] = _kernel(products.train[part], squares[part], squares, gamma)
        margin = noise if gamma is None else values * (2 * gamma * noise + 4 * _EPSILON)
        doubtful = (values - margin).astype(np.float32) != (values + margin).astype(np.float32)
        if (allowed := allowed - int(np.count_nonzero(doubtful))) < 0:
            return None
        for index in np.flatnonzero(doubtful).tolist():
            i, j = divmod(start * len(x) + index, len(x))
            product = ddot(x[i], x[j])
            kernel[i, j] = product if gamma is None else math.exp(-gamma * (squares[i] + squares[j] - 2 * product))
    return kernel
