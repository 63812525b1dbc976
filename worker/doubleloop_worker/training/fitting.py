"""Fit recipes on one fold: with shared work where that applies, and otherwise by the plain fit."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

from doubleloop.learners import catalogue
from doubleloop.learners.recipes import Recipe
from doubleloop.tasks.aggregation import combined
from doubleloop.tasks.outputs import Output
from doubleloop_worker.training.messages import describe_error, noting
from doubleloop_worker.training.plain import Fold, plain_model, row_output, scored_output
from doubleloop_worker.training.shared_fits import RowFit, share
from doubleloop_worker.training.shortcuts.guards import log_failure
from doubleloop_worker.training.shortcuts.preprocessing import Prefixes
from doubleloop_worker.training.tracing import Parts, parts_of, pipeline_in
from doubleloop_worker.training.wrapped_fits import WrappedBlock
from doubleloop_worker.training.wrapper_folds import WrapperFold

# Finishes a recipe after the work that its block shares; or gives None, to leave it to the plain fit.
_Finish = Callable[[Recipe], RowFit | None]


@dataclass(frozen=True)
class Fit:
    """A fit's output for what is scored, what was warned of on the way, and its fitted parts."""

    output: Output
    notes: tuple[str, ...]
    parts: Parts


class Fitter:
    """Fits the blocks of one fold, which must come sorted by their steps."""

    def __init__(
        self, fold: Fold, *, shortcuts: bool, with_probabilities: bool, alive: Callable[[], None] = lambda: None
    ) -> None:
        """`alive` is called between the many fits that a block's wrappers make at once."""
        self._fold = fold
        self._shortcuts = shortcuts
        self._with_probabilities = with_probabilities
        self._alive = alive
        self._prefixes = Prefixes(fold)

    def block(self, recipes: Sequence[Recipe]) -> Callable[[Recipe], Fit]:
        """Does the work that these recipes share, and gives the function that fits each."""
        finish: _Finish = _leave
        if self._shortcuts:
            try:
                finish = self._share(recipes)
            except Exception as error:
                finish = partial(_raise, error)

        def fit(recipe: Recipe) -> Fit:
            of_classes = self._fit(recipe.for_classes, finish)
            if not self._with_probabilities or not recipe.for_probabilities:
                return of_classes
            calibrated = self._fit(recipe.for_probabilities, finish)
            output = Output(of_classes.output.predicted, of_classes.output.ranking, calibrated.output.probability)
            return replace(of_classes, output=output, notes=of_classes.notes + calibrated.notes)

        return fit

    @cached_property
    def _wrapper_fold(self) -> WrapperFold:
        return WrapperFold(self._fold, self._alive)

    def _share(self, recipes: Sequence[Recipe]) -> _Finish:
        first = recipes[0]
        is_wrapped = _is_wrapped(first if self._with_probabilities else first.for_classes)
        # A wrapper rounds by the type of the scores, and that of a plug-in's is not known.
        if is_wrapped and catalogue.estimators()[first.estimator.name].provider is None:
            return WrappedBlock(self._wrapper_fold, recipes).fit
        # Shared steps would not carry the strata round.
        if _is_wrapped(first.for_classes) or first.strata:
            return _leave
        finish = share(self._prefixes.prepare(first), [recipe.for_classes for recipe in recipes])
        return lambda recipe: None if _is_wrapped(recipe) else finish(recipe)

    def _fit(self, recipe: Recipe, finish: _Finish) -> Fit:
        fold = self._fold
        failure = None
        # Whatever goes wrong in shared work, the plain fit decides whether the cell fails, and with what message.
        try:
            if shared := finish(recipe):
                return Fit(
                    combined(fold.problem, fold.test, shared.output, shared.threshold), shared.notes, shared.parts
                )
        except Exception as error:
            failure = describe_error(error)
        with noting() as notes:
            model = plain_model(fold, recipe)
            output = scored_output(fold, model, row_output(fold, model, fold.features.matrix[fold.test]))
        if failure is not None:
            log_failure(recipe.estimator.name, failure)
        return Fit(output, tuple(notes), parts_of(pipeline_in(model)))


def _is_wrapped(recipe: Recipe) -> bool:
    return recipe.calibration is not None or recipe.threshold is not None


def _leave(recipe: Recipe) -> None:
    return None


def _raise(error: Exception, recipe: Recipe) -> RowFit:
    raise error
