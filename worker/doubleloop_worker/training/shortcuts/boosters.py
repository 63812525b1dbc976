"""For XGBoost, LightGBM and CatBoost: boost for the most rounds once, and predict with the first so many trees."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import numpy as np

from doubleloop.learners.recipes import Recipe
from doubleloop.tasks.classification import class_output
from doubleloop.tasks.outputs import Output, finite
from doubleloop_worker.training.shortcuts.interface import Answer, Prepared

# From this many rounds on, CatBoost takes other defaults.
_CATBOOST_LONG = 200


def staged_xgboost(data: Prepared, recipes: Sequence[Recipe]) -> Answer | None:
    """The shortcut for XGBoost."""
    return _staged(data, recipes, "n_estimators", lambda size: {"iteration_range": (0, size)})


def staged_lightgbm(data: Prepared, recipes: Sequence[Recipe]) -> Answer | None:
    """The shortcut for LightGBM."""
    return _staged(data, recipes, "n_estimators", lambda size: {"num_iteration": size})


def staged_catboost(data: Prepared, recipes: Sequence[Recipe]) -> Answer | None:
    """The shortcut for CatBoost, unless it is to choose its learning rate from the number of rounds."""
    if recipes[0].estimator.params["learning_rate"] is None:
        return None
    return _staged(data, recipes, "iterations", lambda size: {"ntree_end": size, "thread_count": 1}, _CATBOOST_LONG)


def _staged(
    data: Prepared, recipes: Sequence[Recipe], name: str, up_to: Callable[[int], dict[str, Any]], divide: int = 0
) -> Answer | None:
    """Answer for every number of rounds, the parameter `name`, from the longest fit.

    Sizes under `divide` share one fit, and the others another. With early stopping nothing is shared, as it would
    choose anew for each size.
    """
    problem = data.fold.problem
    sizes = [recipe.estimator.params[name] for recipe in recipes]
    if len(sizes) == 1 or recipes[0].estimator.params["early_stopping_rounds"]:
        return None
    fitted = cache(lambda most: data.fit(recipes[0], **{name: most}))

    def answer(recipe: Recipe) -> Output:
        size = recipe.estimator.params[name]
        sharing = [other for other in sizes if other < divide] if size < divide else sizes
        model = fitted(max(sharing))
        if not problem.classes:
            return Output(finite(model.predict(data.test, **up_to(size)), "predictions"))
        (booster,) = getattr(model, "estimators_", [model])
        seen = model.classes_
        shares = finite(booster.predict_proba(data.test, **up_to(size)), "probabilities")
        has_decision = data.fold.with_scores and hasattr(model, "decision_function")
        decision = booster.decision_function(data.test, **up_to(size)) if has_decision else None
        return class_output(seen[np.argmax(shares, axis=1)], decision, shares, seen, problem)

    return answer
