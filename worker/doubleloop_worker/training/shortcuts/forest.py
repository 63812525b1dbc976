"""Grow the largest forest once, and score it at each smaller size: with one seed, those are its first trees."""

from collections.abc import Iterator, Sequence
from pkgutil import resolve_name
from typing import Any

import numpy as np
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

from doubleloop.arrays import Floats
from doubleloop.learners.recipes import Recipe
from doubleloop.portable.pipeline import with_weights
from doubleloop.portable.rows import Rows
from doubleloop.portable.trees import is_too_small
from doubleloop.tasks.classification import class_output
from doubleloop.tasks.outputs import Output
from doubleloop_worker.training.shortcuts.bare_trees import bare_trees, has_plain_options
from doubleloop_worker.training.shortcuts.forest_sums import Sample, has_room, has_whole_weights, tree_sums
from doubleloop_worker.training.shortcuts.guards import probe_rows, trusted
from doubleloop_worker.training.shortcuts.interface import Answer, Prepared
from doubleloop_worker.training.shortcuts.trees.gini import Gini
from doubleloop_worker.training.shortcuts.trees.squared_error import SquaredError


def one_forest(data: Prepared, recipes: Sequence[Recipe]) -> Answer | None:
    """The shortcut for forests: one fit answers for every number of trees. None for a target that must be enlarged."""
    if is_too_small(data.y):
        return None
    problem = data.fold.problem
    seen = np.unique(data.y)
    sizes = sorted({recipe.estimator.params["n_estimators"] for recipe in recipes})
    forest = resolve_name(recipes[0].estimator.path)(**data.arguments(recipes[0]) | {"n_estimators": sizes[-1]})
    if has_room(data) and _suits_kernel(forest, data.rows) and kernel_is_trusted():
        totals = _by_kernel(forest, Sample.of_fold(data), sizes)
    else:
        totals = _tree_by_tree(forest, data, sizes)
    outputs = {}
    for size, total in zip(sizes, totals, strict=True):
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
    if not has_plain_options(forest) or forest.min_impurity_decrease:
        return False
    if isinstance(forest, RandomForestClassifier):
        is_gini = forest.criterion == "gini"
        return is_gini and has_whole_weights(forest, rows) and forest.class_weight != "balanced_subsample"
    return isinstance(forest, RandomForestRegressor) and forest.criterion == "squared_error"


def _by_kernel(forest: Any, sample: Sample, sizes: Sequence[int]) -> Iterator[Floats]:
    """For each size, the test rows' predictions summed over that many trees, which the kernel grows."""
    if isinstance(forest, RandomForestClassifier):
        gini = Gini.of(sample.rows.y)
        return tree_sums(forest, sample, gini, len(gini.in_node), sizes)
    squared_error = SquaredError.of(sample.rows.y, has_whole_weights=has_whole_weights(forest, sample.rows))
    return tree_sums(forest, sample, squared_error, 1, sizes)


@trusted
def kernel_is_trusted() -> bool:
    """Whether the kernel grows the installed scikit-learn's trees, for classes and for numbers."""
    rows, test = probe_rows()
    classifier = RandomForestClassifier(2, class_weight="balanced", random_state=0)
    (shares,) = _by_kernel(classifier, Sample(rows, test), [2])
    # Few distinct values, so that the order of equal ones matters.
    values = Rows(rows.x.round(), rows.x.sum(axis=1))
    regressor = RandomForestRegressor(1, random_state=0)
    (means,) = _by_kernel(regressor, Sample(values, test), [1])
    has_shares = np.array_equal(shares / 2, classifier.fit(rows.x, rows.y).predict_proba(test))
    return has_shares and np.array_equal(means[:, 0], regressor.fit(values.x, values.y).predict(test))
