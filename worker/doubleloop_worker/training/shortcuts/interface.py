"""What a shortcut is given, and what it gives back."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, TypeVar, cast

import numpy as np

from doubleloop.arrays import Array, Floats
from doubleloop.learners.pipelines import build_estimator, estimator_params, fit_function
from doubleloop.learners.recipes import Part, Recipe
from doubleloop.portable.pipeline import fit_estimator
from doubleloop.portable.rows import Rows
from doubleloop.spec.base import Params
from doubleloop.tasks.outputs import Output
from doubleloop_worker.training.plain import Fold

T = TypeVar("T")


@dataclass
class Prepared:
    """A fold's rows after some preprocessing steps."""

    fold: Fold
    rows: Rows
    test: Floats
    # What those steps warned of.
    notes: tuple[str, ...] = ()
    # The fitted encoder, or None, and those fitted steps.
    fitted: tuple[Any, ...] = ()
    # Equal for equal rows and steps. None once a step has seen the targets, or where no work is kept.
    key: tuple[Hashable, ...] | None = None
    _shared: dict[str, Any] = field(default_factory=dict)

    @property
    def train(self) -> Floats:
        """The features of the training rows."""
        return cast(Floats, self.rows.x)

    @property
    def y(self) -> Array:
        """The targets of the training rows."""
        return self.rows.y

    def copied(self) -> "Prepared":
        """A copy of the rows, for a plug-in, which may write into its input."""
        return replace(self, rows=replace(self.rows, x=self.train.copy()), test=self.test.copy())

    def without_shared_work(self) -> "Prepared":
        """The same rows with a store of their own for `shared`, which lasts only as long as this copy."""
        return replace(self, _shared={})

    def fit(self, recipe: Recipe, **changes: Any) -> Any:
        """The recipe's estimator with any changed parameters, fitted as in the plain fit."""
        if changes:
            recipe = replace(recipe, estimator=replace(recipe.estimator, params=recipe.estimator.params | changes))
        problem = self.fold.problem
        training = self.fold.training
        model = build_estimator(recipe, problem, training.y, training.weights)
        return fit_estimator(model, self.rows, fit_function(recipe, problem, training.y, training.weights))

    def arguments(self, recipe: Recipe) -> Params:
        """The arguments of the recipe's estimator. Class weights follow the rows from before any resampling."""
        return estimator_params(recipe.estimator, self.fold.problem, self.fold.training.y, self.fold.training.weights)

    @cached_property
    def is_ordinary(self) -> bool:
        """Whether the rows are dense and finite, even as float32. Others are left to scikit-learn's own checks."""
        return all(
            isinstance(x, np.ndarray) and x.dtype == np.float64 and x.size > 0 and max(x.max(), -x.min()) < 1e30
            for x in (self.train, self.test)
        )

    def shared(self, name: str, make: Callable[[], T]) -> T:
        """The value of this name, made only once for all the blocks that have these steps."""
        if name not in self._shared:
            self._shared[name] = make()
        return cast(T, self._shared[name])

    def kept(self, name: Hashable, make: Callable[[], T]) -> T:
        """A value that does not depend on the targets, made only once for these rows if there is room."""
        return make() if self.key is None or self.fold.kept is None else self.fold.kept.get((*self.key, name), make)


# The output of a recipe in the block, or None to leave that cell to the plain fit.
Answer = Callable[[Recipe], Output | None]

# Does the work that a block shares; or gives None where it does not apply. The recipes differ only in their
# estimator's `shared_axes`. The rows are ordinary, unless the estimator takes raw columns.
Shortcut = Callable[[Prepared, Sequence[Recipe]], Answer | None]

# From a step's unfitted transformer to one that fits with shared work, and what that work warned of.
StepShortcut = Callable[[Prepared, Part, Any], tuple[Any, Sequence[str]]]
