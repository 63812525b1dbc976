"""Grow the largest survival forest once, and score it at each smaller size."""

from collections.abc import Sequence
from pkgutil import resolve_name

import numpy as np

from doubleloop.learners.recipes import Recipe
from doubleloop.portable.survival_scores import brier_times
from doubleloop.tasks.outputs import Output
from doubleloop_worker.training.shortcuts.forest_sums import Sample, has_room, has_whole_weights, limits_of, tree_sums
from doubleloop_worker.training.shortcuts.guards import trusted_on_use
from doubleloop_worker.training.shortcuts.interface import Answer, Prepared
from doubleloop_worker.training.shortcuts.survival.outputs import can_be_fitted, risk_output, survival_probe
from doubleloop_worker.training.shortcuts.trees.log_rank import LogRank


def one_forest(data: Prepared, recipes: Sequence[Recipe]) -> Answer | None:
    """The shortcut for the survival forest: one fit answers for every number of trees."""
    fold = data.fold
    sizes = sorted({recipe.estimator.params["n_estimators"] for recipe in recipes})
    forest = resolve_name(recipes[0].estimator.path)(**data.arguments(recipes[0]))
    suits = forest.max_leaf_nodes is None and has_whole_weights(forest, data.rows) and can_be_fitted(data)
    # scikit-survival refuses more columns than there are.
    suits = suits and limits_of(forest, data.train).tried <= data.train.shape[1]
    if not (suits and has_room(data) and kernel_is_trusted()):
        return None
    times = brier_times(fold.training.y, fold.training.horizon) if fold.with_scores else np.zeros(0)
    sums = tree_sums(forest, Sample.of_fold(data), LogRank.of(data.y, times), 1 + len(times), sizes)
    means = {size: total / size for size, total in zip(sizes, sums, strict=True)}

    def answer(recipe: Recipe) -> Output:
        mean = means[recipe.estimator.params["n_estimators"]]
        return risk_output(data, mean[:, 0], lambda _: mean[:, 1:])

    return answer


@trusted_on_use
def kernel_is_trusted() -> bool:
    """Whether the kernel grows the installed scikit-survival's trees."""
    from sksurv.ensemble import RandomSurvivalForest

    rows, test = survival_probe()
    forest = RandomSurvivalForest(2, random_state=0).fit(rows.x, rows.y)
    times = forest.unique_times_
    (total,) = tree_sums(forest, Sample(rows, test), LogRank.of(rows.y, times), 1 + len(times), [2])
    has_curves = np.array_equal(total[:, 1:] / 2, forest.predict_survival_function(test, return_array=True))
    return has_curves and np.allclose(total[:, 0] / 2, forest.predict(test), rtol=1e-12)
