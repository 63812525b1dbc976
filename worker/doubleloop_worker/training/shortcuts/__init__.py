"""Ways to share work among the cells of a block. None changes a prediction, beyond rounding at an exact tie.

A learner names its own in `Learner.shortcut`, or for one task in `Variant.shortcut`.
"""

from dataclasses import replace
from pkgutil import resolve_name
from typing import Any

from doubleloop.learners import catalogue
from doubleloop.learners.base import Learner
from doubleloop.learners.estimators import ESTIMATORS
from doubleloop.learners.recipes import Recipe
from doubleloop.learners.steps import STEPS
from doubleloop.tasks.base import Task

# No learner names these, and a guard is known only once its module is imported.
from doubleloop_worker.training.shortcuts import encoding as encoding
from doubleloop_worker.training.shortcuts import platt as platt

# Imported as the trainer starts, so that no fit's time includes an import, and a wrong name cannot go unnoticed.
_FUNCTIONS = {
    name: resolve_name(name)
    for learner in (ESTIMATORS | STEPS).values()
    for name in (learner.shortcut, *(variant.shortcut for variant in learner.variants()))
    if name
}


def shortcut_of(learner: Learner, task: Task | None = None) -> Any:
    """A built-in estimator's `Shortcut` for a task, or a built-in step's `StepShortcut`; or None."""
    variant = learner.variant(task) if task else None
    name = variant.shortcut if variant and variant.shortcut else learner.shortcut
    return _FUNCTIONS[name] if name and not learner.provider else None


def with_quick_fit(recipe: Recipe, task: Task) -> Recipe:
    """The recipe, with its estimator's quicker way to the same fitted model if it has one."""
    learner = catalogue.estimators()[recipe.estimator.name]
    variant = learner.variant(task)
    if learner.provider or variant is None or variant.quick_fit is None:
        return recipe
    return replace(recipe, estimator=replace(recipe.estimator, fit_with=variant.quick_fit))
