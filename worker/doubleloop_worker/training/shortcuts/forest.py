"""Grow the largest forest once, and score it at each smaller size: with one seed, those are its first trees."""

from collections.abc import Sequence
from pkgutil import resolve_name

import numpy as np

from doubleloop.learners.recipes import Recipe
from doubleloop.tasks.classification import class_output
from doubleloop.tasks.outputs import Output
from doubleloop_worker.training.shortcuts.bare_trees import bare_trees
from doubleloop_worker.training.shortcuts.interface import Answer, Prepared


def one_forest(data: Prepared, recipes: Sequence[Recipe]) -> Answer:
    """The shortcut for forests: one fit answers for every number of trees. It always applies."""
    problem, part = data.fold.problem, recipes[0].estimator
    sizes = {recipe.estimator.params["n_estimators"] for recipe in recipes}
    forest = resolve_name(part.path)(**data.arguments(recipes[0]) | {"n_estimators": max(sizes)})
    trees = bare_trees(forest, data.train, data.y) if data.rows.weights is None else None
    trees = trees or (tree.tree_ for tree in forest.fit(data.train, data.y, **data.rows.weighing).estimators_)
    test, seen = np.ascontiguousarray(data.test, np.float32), np.unique(data.y)
    outputs, total = {}, np.zeros((len(test), 1 if not problem.task.has_classes else len(seen)))
    for size, tree in enumerate(trees, 1):
        total += tree.predict(test)
        if size in sizes and not problem.task.has_classes:
            outputs[size] = Output(total[:, 0] / size)
        elif size in sizes:
            shares = total / size
            outputs[size] = class_output(seen[shares.argmax(axis=1)], None, shares, seen, problem)
    return lambda recipe: outputs[recipe.estimator.params["n_estimators"]]
