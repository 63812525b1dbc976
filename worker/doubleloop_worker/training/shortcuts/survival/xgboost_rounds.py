"""For XGBoost with Cox's loss: boost for the most rounds once, and predict with the first so many trees."""

from collections.abc import Sequence

from doubleloop.learners.recipes import Recipe
from doubleloop.portable.xgboost_cox import booster_in
from doubleloop.tasks.outputs import Output
from doubleloop_worker.training.shortcuts.interface import Answer, Prepared
from doubleloop_worker.training.shortcuts.survival.outputs import can_be_fitted, hazard_output


def staged_rounds(data: Prepared, recipes: Sequence[Recipe]) -> Answer | None:
    """The shortcut for XGBoost on a time to an event."""
    if len(recipes) == 1 or not can_be_fitted(data.rows):
        return None
    most = max(recipe.estimator.params["n_estimators"] for recipe in recipes)
    booster = booster_in(data.fit(recipes[0], n_estimators=most))

    def answer(recipe: Recipe) -> Output:
        rounds = (0, recipe.estimator.params["n_estimators"])
        of_training, of_test = (
            booster.predict(x, output_margin=True, iteration_range=rounds).astype(float)
            for x in (data.train, data.test)
        )
        return hazard_output(data, of_training, of_test)

    return answer
