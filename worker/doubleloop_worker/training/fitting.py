"""Fit recipes on one fold: by a shortcut where one applies, and otherwise by the plain fit."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

from sklearn import config_context

from doubleloop.learners import catalogue
from doubleloop.learners.recipes import Recipe
from doubleloop.tasks.aggregation import combined
from doubleloop.tasks.outputs import Output
from doubleloop_worker.training.messages import describe_error, noting
from doubleloop_worker.training.plain import Fold, plain_model, row_output, scored_output
from doubleloop_worker.training.scaled_target import on_scaled_target
from doubleloop_worker.training.shortcuts import shortcut_of
from doubleloop_worker.training.shortcuts.guards import log_failure
from doubleloop_worker.training.shortcuts.preprocessing import Prefixes
from doubleloop_worker.training.tracing import Parts, parts_of, pipeline_in


@dataclass(frozen=True)
class Fit:
    """A fit's output for what is scored, what was warned of on the way, and its fitted parts."""

    output: Output
    notes: tuple[str, ...]
    parts: Parts


class Fitter:
    """Fits the blocks of one fold, which must come sorted by their steps."""

    def __init__(self, fold: Fold, *, shortcuts: bool, with_probabilities: bool) -> None:
        self._fold = fold
        self._with_probabilities = with_probabilities
        self._prefixes = Prefixes(fold) if shortcuts else None

    def block(self, recipes: Sequence[Recipe]) -> Callable[[Recipe], Fit]:
        """Does the work that these recipes share, and gives the function that fits each."""
        shared = None
        if self._prefixes:
            try:
                shared = _share(self._prefixes, [recipe.for_classes for recipe in recipes])
            except Exception as error:
                shared = partial(_raise, error)

        def fit(recipe: Recipe) -> Fit:
            of_classes = self._fit(recipe.for_classes, shared)
            if not self._with_probabilities or not recipe.for_probabilities:
                return of_classes
            calibrated = self._fit(recipe.for_probabilities, None)
            output = Output(of_classes.output.predicted, of_classes.output.ranking, calibrated.output.probability)
            return replace(of_classes, output=output, notes=of_classes.notes + calibrated.notes)

        return fit

    def _fit(self, recipe: Recipe, shared: Callable[[Recipe], Fit] | None) -> Fit:
        failure = None
        # Whatever goes wrong in shared work, the plain fit decides whether the cell fails, and with what message.
        if shared is not None:
            try:
                return shared(recipe)
            except Exception as error:
                failure = describe_error(error)
        fold = self._fold
        with noting() as notes:
            model = plain_model(fold, recipe)
            output = scored_output(fold, model, row_output(fold, model, fold.features.matrix[fold.test]))
        if failure is not None:
            log_failure(recipe.estimator.name, failure)
        return Fit(output, tuple(notes), parts_of(pipeline_in(model)))


def _raise(error: Exception, recipe: Recipe) -> Fit:
    raise error


def _share(prefixes: Prefixes, recipes: Sequence[Recipe]) -> Callable[[Recipe], Fit] | None:
    """Do the work that the recipes share, and give the function that finishes each. None if they share nothing."""
    first = recipes[0]
    if first.calibration or first.threshold:
        return None  # They fit the steps again on folds of their own.
    data = prefixes.prepare(first)
    fold = data.fold
    learner = catalogue.estimators()[first.estimator.name]
    # The catalogue has checked the parameters, and the rows are checked once for the whole fold.
    checked = learner.provider is None and data.is_ordinary
    shortcut = shortcut_of(learner)
    answer = None
    with noting() as shared_notes, config_context(assume_finite=checked, skip_parameter_validation=checked):
        if shortcut and fold.problem.task.takes_shortcuts:
            if learner.takes_raw_columns:
                # These fit through `Prepared.fit`, which checks the rows, and scales back in the booster's precision.
                answer = shortcut(data, recipes)
            elif checked and first.scale_target:
                answer = on_scaled_target(shortcut, data, recipes)
            elif checked:
                answer = shortcut(data, recipes)

    def fit(recipe: Recipe) -> Fit:
        model = None
        with noting() as notes, config_context(assume_finite=checked, skip_parameter_validation=checked):
            output = None if answer is None else answer(recipe)
            if output is None:
                rows = data.copied() if learner.provider else data
                model = rows.fit(recipe)
                output = row_output(fold, model, rows.test)
        return Fit(
            combined(fold.problem, fold.test, output), (*data.notes, *shared_notes, *notes), (*data.fitted, model)
        )

    return fit
