"""Grow the largest forest once, and score it at each smaller size: with one seed, those are its first trees."""

from collections.abc import Iterator, Sequence
from pkgutil import resolve_name
from typing import Any

import numpy as np
from sklearn.ensemble import RandomForestClassifier

from doubleloop.arrays import Floats
from doubleloop.learners.recipes import Recipe
from doubleloop.portable.class_weights import with_class_weights
from doubleloop.portable.pipeline import with_weights
from doubleloop.portable.rows import Rows
from doubleloop.portable.trees import is_too_small
from doubleloop.tasks.classification import class_output
from doubleloop.tasks.outputs import Output
from doubleloop_worker.training.shortcuts.bare_trees import bare_trees, features_tried, has_plain_options
from doubleloop_worker.training.shortcuts.gini_kernel import Limits, add_trees, sort_columns
from doubleloop_worker.training.shortcuts.guards import probe_rows, trusted
from doubleloop_worker.training.shortcuts.interface import Answer, Prepared

# The kernel keeps three tables of 4 bytes, and sorting takes as much again.
_BYTES_A_VALUE = 28


def one_forest(data: Prepared, recipes: Sequence[Recipe]) -> Answer | None:
    """The shortcut for forests: one fit answers for every number of trees. None for a target that must be enlarged."""
    if is_too_small(data.y):
        return None
    problem = data.fold.problem
    seen = np.unique(data.y)
    sizes = sorted({recipe.estimator.params["n_estimators"] for recipe in recipes})
    forest = resolve_name(recipes[0].estimator.path)(**data.arguments(recipes[0]) | {"n_estimators": sizes[-1]})
    has_room = _BYTES_A_VALUE * data.train.size < data.fold.memory_bytes / 3
    grow = _by_kernel if has_room and _suits_kernel(forest, data.rows) and kernel_is_trusted() else _tree_by_tree
    outputs = {}
    for size, total in zip(sizes, grow(forest, data, sizes), strict=True):
        mean = total / size
        if problem.classes:
            outputs[size] = class_output(seen[mean.argmax(axis=1)], None, mean, seen, problem)
        else:
            outputs[size] = Output(mean[:, 0])
    return lambda recipe: outputs[recipe.estimator.params["n_estimators"]]


def _tree_by_tree(forest: Any, data: Prepared, sizes: Sequence[int]) -> Iterator[Floats]:
    """For each size, the test rows' predictions summed over that many trees, which scikit-learn grows."""
    trees = bare_trees(forest, data.train, data.y) if data.rows.weights is None else None
    trees = trees or (tree.tree_ for tree in with_weights(forest, data.rows).estimators_)
    test = np.ascontiguousarray(data.test, np.float32)
    total = np.zeros(1)
    for size, tree in enumerate(trees, 1):
        total = total + tree.predict(test)
        if size in sizes:
            yield total


def _suits_kernel(forest: Any, rows: Rows) -> bool:
    if not isinstance(forest, RandomForestClassifier) or forest.criterion != "gini" or forest.min_impurity_decrease:
        return False
    # With a bootstrap, weights only decide which rows are drawn.
    is_weighted = rows.weights is not None or forest.class_weight is not None
    if is_weighted and not forest.bootstrap:
        return False
    return has_plain_options(forest) and forest.class_weight != "balanced_subsample"


def _by_kernel(forest: Any, data: Prepared, sizes: Sequence[int]) -> Iterator[Floats]:
    return _totals(forest, data.rows, data.test, sizes)


def _totals(forest: Any, rows: Rows, test: Floats, sizes: Sequence[int]) -> Iterator[Floats]:
    """For each size, the test rows' class shares summed over that many trees, which the kernel grows."""
    classes, y = np.unique(rows.y, return_inverse=True)
    weights = with_class_weights(rows, forest.class_weight).weights
    cdf = np.zeros(0)
    if weights is not None:
        cdf = np.cumsum(weights / weights.sum())
        cdf /= cdf[-1]
    leaf = forest.min_samples_leaf
    tried = features_tried(forest.max_features, rows.x.shape[1])
    limits = Limits(tried, max(forest.min_samples_split, 2 * leaf), leaf, forest.max_depth or len(y))
    seeds = np.random.RandomState(forest.random_state).randint(2**31 - 1, size=sizes[-1])
    columns = sort_columns(rows.x, y)
    test_columns = np.array(test.T, np.float32, order="C")
    total = np.zeros((len(test), len(classes)))
    for further_seeds in np.split(seeds, sizes[:-1]):
        add_trees(columns, limits, further_seeds, forest.bootstrap, cdf, test_columns, total)
        yield total


@trusted
def kernel_is_trusted() -> bool:
    """Whether the kernel grows the installed scikit-learn's trees."""
    rows, test = probe_rows()
    forest = RandomForestClassifier(2, class_weight="balanced", random_state=0)
    (total,) = _totals(forest, rows, test, [2])
    return np.array_equal(total / 2, forest.fit(rows.x, rows.y).predict_proba(test))
