"""Fit a block's pipelines on one fold with shared work: each prefix of steps once, and the estimator's shortcut."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from sklearn import config_context

from doubleloop.learners import catalogue
from doubleloop.learners.recipes import Recipe
from doubleloop.tasks.outputs import Output
from doubleloop_worker.training.messages import noting
from doubleloop_worker.training.plain import row_output
from doubleloop_worker.training.scaled_target import on_scaled_target
from doubleloop_worker.training.shortcuts import shortcut_of, with_quick_fit
from doubleloop_worker.training.shortcuts.interface import Prepared
from doubleloop_worker.training.tracing import Parts


@dataclass(frozen=True)
class RowFit:
    """A fit's output for each test row, what was warned of on the way, and its fitted parts."""

    output: Output
    notes: tuple[str, ...]
    parts: Parts
    # The least score at which it predicts the positive class, if that was tuned.
    threshold: float | None = None


def share(data: Prepared, recipes: Sequence[Recipe]) -> Callable[[Recipe], RowFit]:
    """Do the work that the recipes share, and give the function that finishes each. They have no wrappers."""
    first = recipes[0]
    fold = data.fold
    learner = catalogue.estimators()[first.estimator.name]
    # The catalogue has checked the parameters, and the rows are checked once for the whole fold.
    checked = learner.provider is None and data.is_ordinary
    shortcut = shortcut_of(learner, fold.problem.task)
    answer = None
    with noting() as shared_notes, config_context(assume_finite=checked, skip_parameter_validation=checked):
        if shortcut and fold.problem.takes_shortcuts:
            if learner.takes_raw_columns:
                # These fit through `Prepared.fit`, which checks the rows, and scales back in the booster's precision.
                answer = shortcut(data, recipes)
            elif checked and first.scale_target:
                answer = on_scaled_target(shortcut, data, recipes)
            elif checked:
                answer = shortcut(data, recipes)

    def fit(recipe: Recipe) -> RowFit:
        model = None
        with noting() as notes, config_context(assume_finite=checked, skip_parameter_validation=checked):
            output = None if answer is None else answer(recipe)
            if output is None:
                rows = data.copied() if learner.provider else data
                # Where no shortcut suits the targets, a kernel may still make the whole model.
                is_quick = checked and not fold.problem.takes_shortcuts
                model = rows.fit(with_quick_fit(recipe, fold.problem.task) if is_quick else recipe)
                output = row_output(fold, model, rows.test)
        return RowFit(output, (*data.notes, *shared_notes, *notes), (*data.fitted, model))

    return fit
