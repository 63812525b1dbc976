"""What the built-in steps share."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from doubleloop.arrays import Floats
from doubleloop.learners.base import Learner, Variant
from doubleloop.learners.parameters import Parameter


def transformer(description: str, path: str, shortcut: str | None = None, /, **parameters: Parameter) -> Learner:
    """A step that is one class for every task, and ignores the targets. `path` is within scikit-learn."""
    variant = Variant(f"sklearn.{path}", parameters)
    return Learner(description, variant, variant, survival=variant, uses_targets=False, shortcut=shortcut)


def by_column(step: Learner, weights_before: Callable[[Any, Floats], Floats | None] = lambda *_: None) -> Learner:
    """The step, marked as one that treats each column by itself."""
    return replace(step, by_column=True, weights_before=weights_before)
