"""One matrix of products a fold, one kernel a gamma, and every C on that kernel."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, partial

import numpy as np
from sklearn.svm import SVC, SVR
from sklearn.utils.class_weight import compute_class_weight

from doubleloop.arrays import Array, Floats, Ints
from doubleloop.learners.recipes import Recipe
from doubleloop.portable.class_weights import with_class_weights
from doubleloop.portable.pipeline import with_weights
from doubleloop.portable.rows import Rows
from doubleloop.spec.base import Params
from doubleloop.tasks.classification import class_output
from doubleloop.tasks.outputs import Output, finite
from doubleloop_worker.training.plain import Fold, row_output
from doubleloop_worker.training.shortcuts.gram_kernel import LINEAR, exact_test_kernel, fill_kernel, squares_of
from doubleloop_worker.training.shortcuts.guards import probe_rows, trusted
from doubleloop_worker.training.shortcuts.interface import Answer, Prepared
from doubleloop_worker.training.shortcuts.pairwise_svm import Machines, fit_pairs, votes_of
from doubleloop_worker.training.shortcuts.regression_svm import regression_values

_EPSILON = float(np.finfo(float).eps)
# One fit of classes on more rows is quicker in libsvm, which computes only part of the kernel, unless they are wide.
_MOST_ROWS_ALONE = 1500
_WIDE = 50
# Past this relative error, the test rows' kernel is computed in libsvm's own way.
_MOST_NOISE = 1e-9
# For each pair of training rows, and for each pair of a training and a test row.
_BYTES_WITH_PRODUCTS = (24, 24)
_BYTES_FOR_CLASSES = (8, 8)
_BYTES_FOR_NUMBERS = (4, 8)
_LINES_AT_ONCE = 256


@dataclass(frozen=True)
class _Products:
    x: Floats
    # None where they would take too much memory, and are computed for each kernel anew.
    among: Floats | None
    squares: Floats
    # How far two orders of summing one product can differ.
    noise: float

    @classmethod
    def of(cls, train: Floats, *, keeps_all: bool = True) -> "_Products":
        x = np.ascontiguousarray(train)
        squares = squares_of(x)
        noise = (2 * math.sqrt(x.shape[1]) + 8) * _EPSILON * squares.max()
        return cls(x, x @ x.T if keeps_all else None, squares, noise)

    def kernel(self, gamma: float) -> tuple[Array, Floats]:
        """The kernel among the training rows in float32, and its diagonal in float64."""
        diagonal = self.squares if gamma == LINEAR else np.ones(len(self.x))
        kernel = np.empty((len(self.x), len(self.x)), np.float32)
        for first in range(0, len(self.x), _LINES_AT_ONCE):
            lines = slice(first, first + _LINES_AT_ONCE)
            products = self.x[lines] @ self.x.T if self.among is None else self.among[lines]
            fill_kernel(kernel, first, products, self.x, self.squares, gamma, self.noise)
        return kernel, diagonal


def shared_kernel(data: Prepared, recipes: Sequence[Recipe]) -> Answer | None:
    """The shortcut for SVMs with an RBF or linear kernel that fits in memory."""
    params = data.arguments(recipes[0])
    solves_itself = params["max_iter"] == -1 and not params.get("break_ties") and kernel_is_trusted()
    if not _suits(data, params, len(recipes), solves_itself=solves_itself):
        return None
    make_products = partial(_Products.of, data.train, keeps_all=_has_room(data, _BYTES_WITH_PRODUCTS))
    products = data.shared("products", lambda: data.kept("products", make_products))
    gamma = LINEAR if params["kernel"] == "linear" else _gamma(params["gamma"], products.x)
    kernel, diagonal = data.kept(("kernel", gamma), lambda: products.kernel(gamma))
    if not solves_itself:
        return _by_libsvm(data, params, kernel, diagonal, _test_kernel(data, products, gamma))
    costs = sorted({recipe.estimator.params["C"] for recipe in recipes})
    if data.fold.problem.classes:
        return _for_classes(data, products, gamma, _fit(data.rows, params, costs, kernel, diagonal), costs)
    test_kernel = _exact_test_kernel if _must_be_exact(data, products, gamma) else _test_kernel
    values = regression_values(data.rows, params, costs, kernel, diagonal, test_kernel(data, products, gamma))
    return lambda recipe: Output(finite(values[costs.index(recipe.estimator.params["C"])], "predictions"))


def _suits(data: Prepared, params: Params, candidates: int, *, solves_itself: bool) -> bool:
    """Whether a ready kernel can serve these candidates, and is worth making."""
    fold = data.fold
    rows, columns = data.train.shape
    weights = params.get("class_weight")
    is_odd = np.ptp(data.y) == 0 or (isinstance(weights, dict) and 0 in weights.values())
    # An outer fit with a linear kernel must leave its coefficients.
    kernels = ("rbf",) if fold.needs_model else ("rbf", "linear")
    if is_odd or params["kernel"] not in kernels:
        return False
    is_shared = candidates > 1 or columns >= _WIDE
    if solves_itself and not fold.problem.classes:
        return _has_room(data, _BYTES_FOR_NUMBERS)
    if solves_itself:
        return (is_shared or rows <= _MOST_ROWS_ALONE) and _has_room(data, _BYTES_FOR_CLASSES)
    return is_shared and not fold.outer and _has_room(data, _BYTES_WITH_PRODUCTS)


def _has_room(data: Prepared, bytes_a_pair: tuple[int, int]) -> bool:
    rows = len(data.y)
    among, across = bytes_a_pair
    return rows * (among * rows + across * len(data.test)) <= data.fold.memory_bytes / 3


def _must_be_exact(data: Prepared, products: _Products, gamma: float) -> bool:
    """Whether the test rows' kernel is computed in libsvm's own way, which is slower but needs no products."""
    return data.fold.outer or gamma * products.noise > _MOST_NOISE or products.among is None


def _for_classes(data: Prepared, products: _Products, gamma: float, machines: Machines, costs: list[float]) -> Answer:
    fold = data.fold
    rows = len(data.y)
    seen = np.unique(data.y)
    exact = cache(lambda: _exact_decisions(machines, products.x, data.test, gamma))
    if _must_be_exact(data, products, gamma):
        return lambda recipe: _output(exact()[costs.index(recipe.estimator.params["C"])], seen, fold)
    decisions = machines.decisions(_test_kernel(data, products, gamma), np.arange(rows))
    error = products.noise if gamma == LINEAR else 4 * gamma * products.noise + rows * _EPSILON
    doubts = 8 * error * np.abs(machines.coefficients).sum(axis=2).max(axis=1)

    def answer(recipe: Recipe) -> Output:
        index = costs.index(recipe.estimator.params["C"])
        output = _output(decisions[index], seen, fold)
        doubt = doubts[index]
        # Rounding must decide neither a row's side nor its place among the others.
        is_sure = np.abs(decisions[index]).min() > doubt
        if is_sure and output.decision is not None:
            gaps = np.diff(np.sort(output.decision[np.unique(_first_equal(data))], axis=0), axis=0)
            is_sure = not (gaps <= len(seen) * doubt).any()
        return output if is_sure else _output(exact()[index], seen, fold)

    return answer


def _output(decisions: Floats, seen: Ints, fold: Fold) -> Output:
    """The output of the classes `seen`, from the decisions of each pair of them."""
    if len(seen) == 2:
        predicted = seen[(decisions[0] <= 0).astype(np.intp)]
        scores = -decisions[0]
    else:
        votes, sums = votes_of(decisions, len(seen))
        predicted = seen[votes.argmax(axis=0)]
        if fold.with_scores and not decisions.all():
            # scikit-learn's scores give a tied pair to its first class, though its prediction does not.
            votes = len(seen) - 1 - votes_of(-decisions, len(seen))[0]
        scores = (votes + sums / (3 * (np.abs(sums) + 1))).T if fold.with_scores else sums
    return class_output(predicted, scores, None, seen, fold.problem) if fold.with_scores else Output(predicted)


def _first_equal(data: Prepared) -> Ints:
    """For each test row, the first that equals it."""

    def find_firsts() -> Ints:
        firsts: dict[bytes, int] = {}
        return np.array([firsts.setdefault(row.tobytes(), index) for index, row in enumerate(data.test)])

    return data.shared("equal rows", lambda: data.kept("equal rows", find_firsts))


def _gamma(given: str | float, x: Floats) -> float:
    if not isinstance(given, str):
        return given
    variance = x.var() if given == "scale" else 1.0
    return float(1.0 / (x.shape[1] * variance) if variance else 1.0)


def _fit(rows: Rows, params: Params, costs: Sequence[float], kernel: Array, diagonal: Floats) -> Machines:
    classes, codes = np.unique(rows.y, return_inverse=True)
    given = params["class_weight"]
    if given == "balanced" and rows.weights is not None:
        rows = with_class_weights(rows, given)
        given = None
    if given == "balanced":
        of_class = compute_class_weight(given, classes=classes, y=rows.y)
    else:
        of_class = np.array([(given or {}).get(code, 1.0) for code in classes.tolist()], float)
    of_rows = [(cost * of_class)[codes] * (1.0 if rows.weights is None else rows.weights) for cost in costs]
    return fit_pairs(kernel, diagonal, codes, of_rows, params["tol"], shrinks=params["shrinking"])


def _exact_decisions(machines: Machines, x: Floats, test: Floats, gamma: float) -> Floats:
    used = machines.support()
    return machines.decisions(exact_test_kernel(x[used], np.ascontiguousarray(test), gamma), np.cumsum(used) - 1)


def _test_kernel(data: Prepared, products: _Products, gamma: float) -> Floats:
    """The kernel of training rows by test rows."""

    def distances() -> tuple[Floats, Floats]:
        # Equal test rows are computed once, so that they tie exactly, as in the plain fit.
        across = (products.x @ data.test.T).take(_first_equal(data), axis=1)
        return across, products.squares[:, None] + np.square(data.test).sum(axis=1) - 2 * across

    if gamma * products.noise > _MOST_NOISE:
        return _exact_test_kernel(data, products, gamma)
    across, squared = data.shared("distances", lambda: data.kept("distances", distances))
    return across if gamma == LINEAR else data.kept(("test kernel", gamma), lambda: np.exp(-gamma * squared))


def _exact_test_kernel(data: Prepared, products: _Products, gamma: float) -> Floats:
    return exact_test_kernel(products.x, np.ascontiguousarray(data.test), gamma)


def _by_libsvm(data: Prepared, params: Params, rounded: Array, diagonal: Floats, of_test: Floats) -> Answer:
    model_class = SVC if data.fold.problem.classes else SVR
    model = model_class(**params | {"kernel": "precomputed"})
    kernel = rounded.astype(float)
    test = np.ascontiguousarray(of_test.T)
    np.fill_diagonal(kernel, diagonal)

    def answer(recipe: Recipe) -> Output:
        model.C = recipe.estimator.params["C"]
        return row_output(data.fold, with_weights(model, replace(data.rows, x=kernel)), test)

    return answer


@trusted
def kernel_is_trusted() -> bool:
    """Whether the compiled solver gives the installed libsvm's decision values to the last bit."""
    rows, test = probe_rows()
    model = SVC(C=300, gamma=0.05, decision_function_shape="ovo")
    kernel = _Products.of(rows.x).kernel(model.gamma)
    machines = _fit(rows, model.get_params(), [model.C], *kernel)
    (decisions,) = _exact_decisions(machines, rows.x, test, model.gamma)
    votes_of(decisions, 3)
    regressor = SVR(C=30, gamma=model.gamma)
    of_test = exact_test_kernel(rows.x, test, model.gamma)
    (values,) = regression_values(rows, regressor.get_params(), [regressor.C], *kernel, of_test)
    has_decisions = np.array_equal(decisions.T, model.fit(rows.x, rows.y).decision_function(test))
    return has_decisions and np.array_equal(values, regressor.fit(rows.x, rows.y).predict(test))
