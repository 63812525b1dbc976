"""One matrix of products a fold, one kernel a gamma, and every C on that kernel."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache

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
from doubleloop_worker.training.shortcuts.gram_kernel import LINEAR, exact_test_kernel, squares_of, training_kernel
from doubleloop_worker.training.shortcuts.guards import probe_rows, trusted
from doubleloop_worker.training.shortcuts.interface import Answer, Prepared
from doubleloop_worker.training.shortcuts.pairwise_svm import Machines, fit_pairs, votes_of
from doubleloop_worker.training.shortcuts.regression_svm import regression_values

_EPSILON = float(np.finfo(float).eps)
# One fit on more rows than this is quicker in libsvm, which computes only part of the kernel, unless they are wide.
_MOST_ROWS_ALONE = 1500
_WIDE = 50
# Past this relative error, the test rows' kernel is computed in libsvm's own way.
_MOST_NOISE = 1e-9


@dataclass(frozen=True)
class _Products:
    x: Floats
    among: Floats
    squares: Floats
    # How far two orders of summing one product can differ.
    noise: float

    @classmethod
    def of(cls, train: Floats) -> "_Products":
        x = np.ascontiguousarray(train)
        squares = squares_of(x)
        return cls(x, x @ x.T, squares, (2 * math.sqrt(x.shape[1]) + 8) * _EPSILON * squares.max())

    def kernel(self, gamma: float) -> tuple[Array, Floats]:
        """The kernel among the training rows in float32, and its diagonal in float64."""
        diagonal = self.squares if gamma == LINEAR else np.ones(len(self.x))
        return training_kernel(self.x, self.among, self.squares, gamma, self.noise), diagonal


def shared_kernel(data: Prepared, recipes: Sequence[Recipe]) -> Answer | None:
    """The shortcut for SVMs with an RBF or linear kernel that fits in memory."""
    fold = data.fold
    params = data.arguments(recipes[0])
    rows, columns = data.train.shape
    weights = params.get("class_weight")
    solves_itself = params["max_iter"] == -1 and not params.get("break_ties") and kernel_is_trusted()
    if (
        params["kernel"] not in ("rbf", "linear")
        # An outer fit with a linear kernel must leave its coefficients.
        or (fold.needs_model and params["kernel"] == "linear")
        or (fold.outer and not solves_itself)
        or (len(recipes) == 1 and columns < _WIDE and (rows > _MOST_ROWS_ALONE or not solves_itself))
        or (16 if solves_itself and fold.problem.classes else 24) * rows * (rows + len(data.test))
        > fold.memory_bytes / 3
        or (isinstance(weights, dict) and 0 in weights.values())
        or np.ptp(data.y) == 0
    ):
        return None
    products = data.shared("products", lambda: data.kept("products", lambda: _Products.of(data.train)))
    gamma = LINEAR if params["kernel"] == "linear" else _gamma(params["gamma"], products.x)
    kernel, diagonal = data.kept(("kernel", gamma), lambda: products.kernel(gamma))
    if not solves_itself:
        return _by_libsvm(data, params, kernel, diagonal, _test_kernel(data, products, gamma))
    costs = sorted({recipe.estimator.params["C"] for recipe in recipes})
    if not fold.problem.classes:
        of_test = _exact_test_kernel(data, products, gamma) if fold.outer else _test_kernel(data, products, gamma)
        values = regression_values(data.rows, params, costs, kernel, diagonal, of_test)
        return lambda recipe: Output(finite(values[costs.index(recipe.estimator.params["C"])], "predictions"))
    seen = np.unique(data.y)
    machines = _fit(data.rows, params, costs, kernel, diagonal)
    exact = cache(lambda: _exact_decisions(machines, products.x, data.test, gamma))
    if fold.outer or gamma * products.noise > _MOST_NOISE:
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
