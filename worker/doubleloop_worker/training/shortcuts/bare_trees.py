"""A forest's very trees, from its seeds, without cloning and validating an estimator for each.

The forest is Breiman's (2001). The trees must equal the `estimators_` of scikit-learn's fitted forest.
This calls scikit-learn's private tree builder, so it is used only with the release that the tests hold it to.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.base import is_classifier

from doubleloop.arrays import Array, Floats
from doubleloop_worker.training.shortcuts.guards import RELEASE_IS_TESTED

_SUPPORTED_OPTIONS = {
    "max_samples": None,
    "max_leaf_nodes": None,
    "min_weight_fraction_leaf": 0,
    "ccp_alpha": 0,
}


def bare_trees(forest: Any, x: Floats, y: Array) -> Iterator[Any] | None:
    """The fitted trees that this forest would grow, one by one; or None unless its options are the supported ones."""
    is_plain = has_plain_options(forest) and forest.class_weight is None and forest.criterion != "poisson"
    return _grow(forest, x, y) if RELEASE_IS_TESTED and is_plain else None


def has_plain_options(forest: Any) -> bool:
    """Whether its trees grow depth first, unpruned, on full resamples, and with limits that are counts."""
    counted = isinstance(forest.min_samples_leaf, int) and isinstance(forest.min_samples_split, int)
    return counted and all(getattr(forest, name) == value for name, value in _SUPPORTED_OPTIONS.items())


def _grow(forest: Any, x: Floats, y: Array) -> Iterator[Any]:
    from sklearn.tree._classes import CRITERIA_CLF, CRITERIA_REG, DENSE_SPLITTERS
    from sklearn.tree._tree import DepthFirstTreeBuilder, Tree

    rows, columns = x.shape
    # The splitter reads column by column.
    by_column = np.asfortranarray(x, np.float32)
    widths = np.ones(1, np.intp)
    if is_classifier(forest):
        classes, y = np.unique(y, return_inverse=True)
        widths[0] = len(classes)
        criterion = CRITERIA_CLF[forest.criterion](1, widths)
    else:
        criterion = CRITERIA_REG[forest.criterion](1, rows)
    targets = np.ascontiguousarray(y[:, None], np.float64)
    leaf = forest.min_samples_leaf
    tried = features_tried(forest.max_features, columns)
    largest = np.iinfo(np.int32).max
    limits = (max(forest.min_samples_split, 2 * leaf), leaf, 0.0, forest.max_depth or largest)
    seeds = np.random.RandomState(forest.random_state)
    random = np.random.RandomState(0)
    for _ in range(forest.n_estimators):
        seed = seeds.randint(largest)
        weights = None
        if forest.bootstrap:
            random.seed(seed)
            weights = np.bincount(random.randint(0, rows, rows), minlength=rows).astype(np.float64)
        random.seed(seed)
        splitter = DENSE_SPLITTERS[forest.estimator.splitter](criterion, tried, leaf, 0.0, random, None)
        tree = Tree(columns, widths, 1)
        DepthFirstTreeBuilder(splitter, *limits, forest.min_impurity_decrease).build(tree, by_column, targets, weights)
        yield tree


def features_tried(setting: str | float | None, columns: int) -> int:
    """The number of columns that `max_features` stands for."""
    if setting is None or isinstance(setting, int):
        return setting or columns
    if isinstance(setting, str):
        return max(1, int(np.sqrt(columns) if setting == "sqrt" else np.log2(columns)))
    return max(1, int(setting * columns))
