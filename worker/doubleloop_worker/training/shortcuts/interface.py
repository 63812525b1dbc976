"""What a shortcut is given, and what it gives back."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeVar, cast

import numpy as np
import sklearn

from doubleloop.arrays import Array, Floats
from doubleloop.learners.recipes import Recipe
from doubleloop.tasks.outputs import Output
from doubleloop_worker.training.plain import Fold

T = TypeVar("T")

# With another release, the shortcuts keep to its public interface. Change this once the tests pass with that one.
PRIVATE_PARTS_ARE_TESTED: bool = sklearn.__version__.startswith("1.9.")


@dataclass
class Prepared:
    """A fold's rows after some preprocessing steps."""

    fold: Fold
    train: Floats
    test: Floats
    # What those steps warned of.
    notes: tuple[str, ...] = ()
    # The fitted encoder, or None, and those fitted steps.
    fitted: tuple[Any, ...] = ()
    # Equal for equal rows and steps. None once a step has seen the targets, or where no work is kept.
    key: tuple[Hashable, ...] | None = None
    _shared: dict[str, Any] = field(default_factory=dict)

    @cached_property
    def y(self) -> Array:
        """The targets of the training rows."""
        return self.fold.problem.y[self.fold.train]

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
# estimator's `shared_axes`. The rows are ordinary, and the task has one target.
Shortcut = Callable[[Prepared, Sequence[Recipe]], Answer | None]
