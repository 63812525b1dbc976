"""One query for the most neighbours that any candidate wants."""

from collections.abc import Sequence

import numpy as np
from sklearn.neighbors import NearestNeighbors

from doubleloop.arrays import Floats, Ints
from doubleloop.learners.recipes import Recipe
from doubleloop.spec.base import Params
from doubleloop.tasks.outputs import Output
from doubleloop_worker.training.shortcuts.interface import Answer, Prepared

_SEARCH = ("metric", "p", "algorithm", "leaf_size")
# Up to this many distances, one matrix product is quicker than any search.
_SMALL_SEARCH = 2_000_000


def one_query(data: Prepared, recipes: Sequence[Recipe]) -> Answer | None:
    """The shortcut for neighbours: one search answers for every k, except where ties make the vote ambiguous."""
    fold, params = data.fold, recipes[0].estimator.params
    # One more than is wanted, to see a tie at the edge.
    most = min(max(recipe.estimator.params["n_neighbors"] for recipe in recipes) + 1, len(data.train))
    classes = len(fold.problem.classes)
    # Shares of votes are exact, where weights and means can differ in their last bit.
    exact = classes and all(recipe.estimator.params["weights"] == "uniform" for recipe in recipes)
    if (fold.outer and not exact) or 8 * len(data.test) * most * (classes + 8) > fold.memory_bytes / 3:
        return None
    distances, found = _nearest(data, most, params)
    if not np.isfinite(distances).all():
        return None
    targets, squares = data.y[found], np.square(distances)
    # Brute force subtracts squared norms, so its rounding grows with them. Another k may mean another algorithm.
    noise = 1e-13 * max(np.square(data.train).sum(axis=1).max(), np.square(data.test).sum(axis=1).max(), squares.max())
    tied = np.diff(squares, axis=1) <= noise
    # A run of ties is harmless if it has one target throughout, and is seen to end.
    run = np.cumsum(np.column_stack([np.ones(len(tied), bool), ~tied])).reshape(squares.shape)
    mixed = [*run[:, 1:][tied & (targets[:, 1:] != targets[:, :-1])], *(run[:, -1] if most < len(data.train) else ())]
    ambiguous = (tied & np.isin(run[:, 1:], mixed)).any(axis=0)
    votes = targets[:, :, None] == np.arange(classes)
    counts = np.cumsum(votes, axis=1)

    def answer(recipe: Recipe) -> Output | None:
        k, by_distance = recipe.estimator.params["n_neighbors"], recipe.estimator.params["weights"] == "distance"
        if k > most or (k < most and ambiguous[k - 1]):
            return None
        if not by_distance:
            if not classes:
                return Output(np.mean(targets[:, :k], axis=1))
            return Output(counts[:, k - 1].argmax(axis=1), None, counts[:, k - 1] / k if fold.with_scores else None)
        if squares[:, 0].min() <= 1e6 * noise:
            return None  # 1 / distance would magnify the rounding.
        weights = 1 / distances[:, :k]
        if not classes:
            return Output(np.sum(targets[:, :k] * weights, axis=1) / np.sum(weights, axis=1))
        totals = np.cumsum(votes[:, :k] * weights[:, :, None], axis=1)[:, -1]
        shares = totals / totals.sum(axis=1, keepdims=True)
        top = np.sort(shares, axis=1)[:, -2:]
        return None if np.min(top[:, 1] - top[:, 0]) < 1e-6 else Output(shares.argmax(axis=1), None, shares)

    return answer


def _nearest(data: Prepared, count: int, params: Params) -> tuple[Floats, Ints]:
    euclidean = params["metric"] == "euclidean" or (params["metric"], params["p"]) == ("minkowski", 2)
    if not euclidean or len(data.train) * len(data.test) > _SMALL_SEARCH:
        search = NearestNeighbors(n_neighbors=count, **{name: params[name] for name in _SEARCH}).fit(data.train)
        distances, found = search.kneighbors(data.test)
        return distances, found
    squares = (-2 * data.test) @ data.train.T
    squares += np.square(data.train).sum(axis=1)
    found = np.argpartition(squares, count - 1, axis=1)[:, :count]
    squares = np.take_along_axis(squares, found, axis=1) + np.square(data.test).sum(axis=1)[:, None]
    order = np.argsort(squares, axis=1)
    return np.sqrt(np.take_along_axis(squares, order, axis=1).clip(0)), np.take_along_axis(found, order, axis=1)
