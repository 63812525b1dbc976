"""Nearest neighbours."""

from typing import Any

from doubleloop.learners.base import Learner, Variant
from doubleloop.learners.estimators.common import SCALED
from doubleloop.learners.parameters import POSITIVE, Parameter, one_of, whole

_KNN = {
    "n_neighbors": Parameter(5, whole(1), "The number of neighbours that vote.", "high"),
    "weights": Parameter("uniform", one_of("uniform", "distance"), "Whether nearer neighbours count for more."),
    "metric": Parameter(
        "minkowski",
        one_of("minkowski", "euclidean", "manhattan", "chebyshev", "cosine", "correlation", "canberra", "hamming"),
        "The distance between two rows.",
    ),
    "p": Parameter(2, whole(1) | POSITIVE, "The power of the Minkowski distance: 1 is Manhattan, 2 Euclidean."),
    "algorithm": Parameter("auto", one_of("auto", "ball_tree", "kd_tree", "brute"), "How neighbours are found."),
    "leaf_size": Parameter(30, whole(1), "The rows in a leaf of the search tree."),
}
_KNN_GRID: dict[str, list[Any]] = {"n_neighbors": [1, 3, 5, 9, 15], "weights": ["uniform", "distance"]}

KNN = Learner(
    "The vote, or the mean, of the nearest training rows.",
    Variant("sklearn.neighbors:KNeighborsClassifier", _KNN, _KNN_GRID),
    Variant("sklearn.neighbors:KNeighborsRegressor", _KNN, _KNN_GRID),
    preprocess=SCALED,
    native_multilabel=True,
    shared_axes=("n_neighbors", "weights"),
    shortcut="doubleloop_worker.training.shortcuts.neighbours:one_query",
    is_slower_if_exact=True,
    at_most_rows=("n_neighbors",),
    title="nearest neighbours",
    complexity=3,
)
