"""Ways to share work among the cells of a block. None changes a prediction, beyond rounding at an exact tie.

A learner names its own in `Learner.shortcut`.
"""

from pkgutil import resolve_name

from doubleloop.learners.estimators import ESTIMATORS
from doubleloop_worker.training.shortcuts.interface import Shortcut

# Imported as the trainer starts, so that no fit's time includes an import, and a wrong name cannot go unnoticed.
_FUNCTIONS: dict[str, Shortcut] = {
    name: resolve_name(learner.shortcut) for name, learner in ESTIMATORS.items() if learner.shortcut
}


def shortcut_of(estimator: str) -> Shortcut | None:
    """The function that a built-in estimator names as its shortcut, if it names one."""
    return _FUNCTIONS.get(estimator)
