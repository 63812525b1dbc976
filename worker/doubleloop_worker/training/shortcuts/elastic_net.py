"""Follow the path of penalties once, and stop at each that is asked for."""

from collections.abc import Sequence

from doubleloop.learners.pipelines import build_estimator
from doubleloop.learners.recipes import Recipe
from doubleloop.portable.elastic_net import Path
from doubleloop.tasks.outputs import Output
from doubleloop_worker.training.plain import row_output
from doubleloop_worker.training.shortcuts.interface import Answer, Prepared


def one_path(data: Prepared, recipes: Sequence[Recipe]) -> Answer | None:
    """The shortcut for the elastic net of classes. An outer cell is left alone, as its coefficients are recorded."""
    fold = data.fold
    if fold.needs_model or not fold.problem.classes:
        return None
    model = build_estimator(recipes[0], fold.problem, fold.training.y, fold.training.weights)
    path = Path(model, data.rows)

    def answer(recipe: Recipe) -> Output:
        params = recipe.estimator.params
        return row_output(fold, path.fit(model, params["alpha"], params["C"]), data.test)

    return answer
