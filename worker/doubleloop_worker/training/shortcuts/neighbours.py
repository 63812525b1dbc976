"""One query for the most neighbours that any candidate wants."""

from collections.abc import Sequence
from functools import cache

import numpy as np
from sklearn.neighbors import KNeighborsClassifier, NearestNeighbors

from doubleloop.arrays import Floats, Ints
from doubleloop.learners.recipes import Recipe
from doubleloop.spec.base import Params
from doubleloop.tasks.outputs import Output
from doubleloop_worker.training.shortcuts.guards import probe_rows, trusted
from doubleloop_worker.training.shortcuts.interface import Answer, Prepared
from doubleloop_worker.training.shortcuts.neighbours_kernel import ambiguous_edges, keep_nearest, majorities

_SEARCH = ("metric", "p", "algorithm", "leaf_size")
# The kernel's time grows with the square of the neighbours, and a tree beats it on a table this narrow and long.
_MOST_BY_KERNEL = 256
_NARROW = 6
_LONG = 10_000
_PRODUCTS_IN_CACHE = 80_000


def one_query(data: Prepared, recipes: Sequence[Recipe]) -> Answer | None:
    """The shortcut for neighbours: one search answers for every k, except where ties make the vote ambiguous."""
    fold = data.fold
    params = recipes[0].estimator.params
    # One more than is wanted, to see a tie at the edge.
    most = min(max(recipe.estimator.params["n_neighbors"] for recipe in recipes) + 1, len(data.train))
    classes = len(fold.problem.classes)
    # Shares of votes are exact, where weights and means can differ in their last bit.
    exact = classes and all(recipe.estimator.params["weights"] == "uniform" for recipe in recipes)
    if (fold.outer and not exact) or 8 * len(data.test) * most * (classes + 8) > fold.memory_bytes / 3:
        return None
    squares, neighbours = data.kept(
        ("nearest", most, *(params[name] for name in _SEARCH)), lambda: _nearest(data, most, params)
    )
    if not np.isfinite(squares).all():
        return None
    targets = data.y[neighbours]
    # Brute force subtracts squared norms, so its rounding grows with them. Another k may mean another algorithm.
    noise = 1e-13 * max(_squares(data.train).max(), _squares(data.test).max(), squares.max())
    ambiguous = ambiguous_edges(squares, targets.astype(float), noise, most == len(data.train))
    winners = majorities(targets, classes) if classes else targets
    votes = cache(lambda: targets[:, :, None] == np.arange(classes))
    counts = cache(lambda: np.cumsum(votes(), axis=1))

    def answer(recipe: Recipe) -> Output | None:
        k = recipe.estimator.params["n_neighbors"]
        by_distance = recipe.estimator.params["weights"] == "distance"
        if k > most or ambiguous[k - 1]:
            return None
        if not by_distance:
            if not classes:
                return Output(np.mean(targets[:, :k], axis=1))
            return Output(winners[k - 1], None, counts()[:, k - 1] / k if fold.with_scores else None)
        if squares[:, 0].min() <= 1e6 * noise:
            return None  # 1 / distance would magnify the rounding.
        weights = 1 / np.sqrt(squares[:, :k])
        if not classes:
            return Output(np.sum(targets[:, :k] * weights, axis=1) / np.sum(weights, axis=1))
        totals = np.cumsum(votes()[:, :k] * weights[:, :, None], axis=1)[:, -1]
        shares = totals / totals.sum(axis=1, keepdims=True)
        top = np.sort(shares, axis=1)[:, -2:]
        return None if np.min(top[:, 1] - top[:, 0]) < 1e-6 else Output(shares.argmax(axis=1), None, shares)

    return answer


def _squares(x: Floats) -> Floats:
    return np.asarray(np.einsum("ij,ij->i", x, x))


def _nearest(data: Prepared, count: int, params: Params) -> tuple[Floats, Ints]:
    """The squared distances of each test row's nearest training rows, and their positions."""
    euclidean = params["metric"] == "euclidean" or (params["metric"], params["p"]) == ("minkowski", 2)
    rows, columns = data.train.shape
    if euclidean and count <= _MOST_BY_KERNEL and (columns > _NARROW or rows <= _LONG) and kernel_is_trusted():
        return _by_products(data.train, data.test, count)
    search = NearestNeighbors(n_neighbors=count, **{name: params[name] for name in _SEARCH}).fit(data.train)
    distances, neighbours = search.kneighbors(data.test)
    return np.square(distances), neighbours


def _by_products(train: Floats, test: Floats, count: int) -> tuple[Floats, Ints]:
    nearest = np.empty((len(test), count))
    neighbours = np.empty((len(test), count), np.intp)
    squares = _squares(train)
    step = max(_PRODUCTS_IN_CACHE // len(train), 32)
    for start in range(0, len(test), step):
        block = slice(start, start + step)
        keep_nearest((-2 * test[block]) @ train.T, squares, nearest[block], neighbours[block])
    return (nearest + _squares(test)[:, None]).clip(0), neighbours


@trusted
def kernel_is_trusted() -> bool:
    """Whether the kernels give the installed scikit-learn's vote."""
    rows, test = probe_rows()
    squares, neighbours = _by_products(rows.x, test, 5)
    ambiguous_edges(squares, rows.y[neighbours].astype(float), 0.0, False)
    return np.array_equal(
        majorities(rows.y[neighbours], 3)[3], KNeighborsClassifier(4).fit(rows.x, rows.y).predict(test)
    )
