"""Ways to share work among the cells of a block. None changes a prediction, beyond rounding at an exact tie.

A learner names its own in `Learner.shortcut`.
"""

from pkgutil import resolve_name
from typing import Any

from doubleloop.learners.base import Learner
from doubleloop.learners.estimators import ESTIMATORS
from doubleloop.learners.steps import STEPS

# Imported as the trainer starts, so that no fit's time includes an import, and a wrong name cannot go unnoticed.
_FUNCTIONS = {
    learner.shortcut: resolve_name(learner.shortcut) for learner in (ESTIMATORS | STEPS).values() if learner.shortcut
}


def shortcut_of(learner: Learner) -> Any:
    """A built-in estimator's `Shortcut` or a built-in step's `StepShortcut`, or None."""
    return _FUNCTIONS[learner.shortcut] if learner.shortcut and not learner.provider else None
