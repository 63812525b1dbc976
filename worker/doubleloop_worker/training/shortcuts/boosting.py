"""Boost for the most rounds once, and score the model as it stood after each smaller number."""

from collections.abc import Sequence
from itertools import repeat

from doubleloop.learners.recipes import Recipe
from doubleloop.tasks.classification import class_output
from doubleloop.tasks.outputs import Output
from doubleloop_worker.training.shortcuts.interface import Answer, Prepared


def staged_boosting(data: Prepared, recipes: Sequence[Recipe]) -> Answer | None:
    """The shortcut for boosting: one fit answers for every number of rounds. None if there is only one."""
    if len(recipes) == 1:
        return None
    problem = data.fold.problem
    sizes = {recipe.estimator.params["max_iter"] for recipe in recipes}
    model = data.fit(recipes[0], max_iter=max(sizes))
    # Early stopping ends every longer run at the same round.
    wanted = {min(size, model.n_iter_) for size in sizes}
    outputs = {}
    if not problem.classes:
        outputs = {n: Output(values) for n, values in enumerate(model.staged_predict(data.test), 1) if n in wanted}
    else:
        probabilities = model.staged_predict_proba(data.test) if data.fold.with_scores else repeat(None)
        stages = zip(model.staged_decision_function(data.test), probabilities, strict=False)
        for size, (staged, probability) in enumerate(stages, 1):
            if size in wanted:
                decision = staged.ravel() if len(model.classes_) == 2 else staged
                best = (decision > 0).astype(int) if decision.ndim == 1 else decision.argmax(axis=1)
                outputs[size] = class_output(model.classes_[best], decision, probability, model.classes_, problem)
    return lambda recipe: outputs[min(recipe.estimator.params["max_iter"], model.n_iter_)]
