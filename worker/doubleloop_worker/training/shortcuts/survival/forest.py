"""Grow the largest survival forest once, and score it at each smaller size."""

from collections.abc import Sequence
from pkgutil import resolve_name
from typing import Any

import numpy as np
from sklearn.base import clone

from doubleloop.learners.recipes import Recipe
from doubleloop.portable.pipeline import with_weights
from doubleloop.portable.rows import Rows
from doubleloop.portable.survival_forest import fit_forest, is_large, with_curves
from doubleloop.portable.survival_scores import brier_times
from doubleloop.tasks.outputs import Output
from doubleloop_worker.training.shortcuts.forest_sums import Sample, has_room, has_whole_weights, limits_of, tree_sums
from doubleloop_worker.training.shortcuts.guards import trusted_on_use
from doubleloop_worker.training.shortcuts.interface import Answer, Prepared
from doubleloop_worker.training.shortcuts.survival.outputs import can_be_fitted, risk_output, survival_probe
from doubleloop_worker.training.shortcuts.trees.growing import add_trees
from doubleloop_worker.training.shortcuts.trees.log_rank import LogRank
from doubleloop_worker.training.shortcuts.trees.recorded import recorded_tree


def one_forest(data: Prepared, recipes: Sequence[Recipe]) -> Answer | None:
    """The shortcut for the survival forest: one fit answers for every number of trees."""
    fold = data.fold
    sizes = sorted({recipe.estimator.params["n_estimators"] for recipe in recipes})
    forest = resolve_name(recipes[0].estimator.path)(**data.arguments(recipes[0]))
    if not (has_room(data) and _suits_kernel(forest, data.rows)):
        return None
    times = brier_times(fold.training.y, fold.training.horizon) if fold.with_scores else np.zeros(0)
    sums = tree_sums(forest, Sample.of_fold(data), LogRank.of(data.y, times), 1 + len(times), sizes)
    means = {size: total / size for size, total in zip(sizes, sums, strict=True)}

    def answer(recipe: Recipe) -> Output:
        mean = means[recipe.estimator.params["n_estimators"]]
        return risk_output(data, mean[:, 0], lambda _: mean[:, 1:])

    return answer


def quick_fit(forest: Any, rows: Rows) -> Any:
    """The model that the plain fit gives. The kernel grows the trees of a large one."""
    # With competing events every cell is fitted here too, so even a small forest is worth it.
    if (is_large(forest, rows) or rows.of_one_cause) and np.isfinite(rows.x).all() and _suits_kernel(forest, rows):
        return with_curves(_grown_by_kernel(forest, rows), rows)
    return fit_forest(forest, rows)


def _suits_kernel(forest: Any, rows: Rows) -> bool:
    # scikit-survival refuses more columns than there are.
    has_columns = limits_of(forest, rows.x).tried <= rows.x.shape[1]
    is_plain = forest.max_leaf_nodes is None and has_whole_weights(forest, rows)
    return has_columns and is_plain and can_be_fitted(rows) and kernel_is_trusted()


def _grown_by_kernel(forest: Any, rows: Rows) -> Any:
    """The forest as it is fitted with `low_memory`. The library sets up each root, and the kernel grows it."""
    limits = limits_of(forest, rows.x)
    asked = {"min_samples_split": forest.min_samples_split}
    with_weights(forest.set_params(low_memory=True, min_samples_split=len(rows.y) + 1), rows)
    sample = Sample(rows, rows.x)
    criterion = LogRank.of(rows.y, np.zeros(0))
    record = np.empty((2 * len(rows.y), 3))
    for number, tree in enumerate(forest.estimators_):
        risks = np.zeros((len(rows.y), 1))
        draws = sample.draws(forest, range(number, number + 1))
        nodes = add_trees(sample.columns, criterion, limits, draws, sample.test_columns, risks, record)
        tree.set_params(**asked).tree_ = recorded_tree(tree.tree_, record[:nodes])
        tree.tree_.value[tree.apply(np.asarray(rows.x, np.float32)), 0] = risks
    return forest.set_params(**asked)


@trusted_on_use
def kernel_is_trusted() -> bool:
    """Whether the kernel grows the installed scikit-survival's trees."""
    from sksurv.ensemble import RandomSurvivalForest

    rows, test = survival_probe()
    forest = RandomSurvivalForest(2, random_state=0).fit(rows.x, rows.y)
    times = forest.unique_times_
    (total,) = tree_sums(forest, Sample(rows, test), LogRank.of(rows.y, times), 1 + len(times), [2])
    has_curves = np.array_equal(total[:, 1:] / 2, forest.predict_survival_function(test, return_array=True))
    risks = [total[:, 0] / 2, _grown_by_kernel(clone(forest), rows).predict(test)]
    return has_curves and np.allclose(risks, forest.predict(test), rtol=1e-12)
