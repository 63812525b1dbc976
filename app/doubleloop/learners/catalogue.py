"""The estimators and steps that a spec may name: the built-in ones, and those of installed plug-ins."""

import logging
from collections.abc import Mapping
from dataclasses import replace
from functools import cache
from importlib.metadata import entry_points
from inspect import signature
from typing import Any

from doubleloop.errors import Conflict, quoted
from doubleloop.learners.base import Learner, Variant
from doubleloop.learners.estimators import ESTIMATORS
from doubleloop.learners.estimators.combinations import BEST_OF, ENSEMBLE
from doubleloop.learners.estimators.external import EXTERNAL
from doubleloop.learners.parameters import ANY, RANDOM_STATE, Parameter
from doubleloop.learners.spec import PipelineSpec
from doubleloop.learners.steps import STEPS
from doubleloop.tasks.base import Task

log = logging.getLogger(__name__)

# Plug-ins for earlier releases could have these names, so such a plug-in takes the built-in learner's place.
_REPLACEABLE = {
    "xgboost",
    "lightgbm",
    "catboost",
    "pls",
    "cox",
    "smote",
    "oversample",
    "undersample",
    "splines",
    "rfe",
    "external",
    "best_of",
    "ensemble",
}
_NOT_FITTED_HERE = {"external": EXTERNAL, "best_of": BEST_OF, "ensemble": ENSEMBLE}


@cache
def estimators() -> Mapping[str, Learner]:
    """The built-in and installed estimators, by name. Indexing with an unknown name raises Conflict."""
    return _with_plugins(ESTIMATORS | _NOT_FITTED_HERE, "doubleloop.estimators")


@cache
def steps() -> Mapping[str, Learner]:
    """The built-in and installed preprocessing steps, by name. Indexing with an unknown name raises Conflict."""
    return _with_plugins(STEPS, "doubleloop.steps")


def plugins_of(method: PipelineSpec) -> set[str]:
    """The names of the plug-in distributions that provide the method's estimator and steps."""
    return {learner.provider[0] for learner in learners_of(method) if learner.provider}


def distributions_of(method: PipelineSpec, task: Task) -> set[str]:
    """The plug-ins and the optional libraries that the method needs. A plug-in's libraries go with the plug-in."""
    built_in = (learner for learner in learners_of(method) if not learner.provider)
    return plugins_of(method) | {name for learner in built_in for name in learner.libraries_for(task)}


def learners_of(method: PipelineSpec) -> list[Learner]:
    """The method's steps, and then its estimator."""
    return [*(steps()[item.step] for item in method.preprocess or ()), estimators()[method.estimator]]


def is_installed(method: PipelineSpec) -> bool:
    """Whether the catalogue has the method's estimator and all its steps."""
    return method.estimator in estimators() and all(item.step in steps() for item in method.preprocess or ())


def is_baseline(method: PipelineSpec) -> bool:
    """Whether its estimator ignores the features. False for a plug-in that is gone."""
    return method.estimator in estimators() and estimators()[method.estimator].baseline


def complexity_of(method: PipelineSpec) -> int:
    """How hard the method is to understand, from 1 for a linear model. A plug-in that is gone counts as unknown."""
    learner = estimators().get(method.estimator)
    return learner.complexity if learner else Learner.complexity


def is_external(method: PipelineSpec | str) -> bool:
    """Whether this method, or an estimator of this name, is trained elsewhere."""
    learner = estimators().get(method if isinstance(method, str) else method.estimator)
    return learner is not None and learner.external


def is_ensemble(method: PipelineSpec) -> bool:
    """Whether this combination is a weighted mean of its members. A plug-in that came later changes nothing."""
    return _NOT_FITTED_HERE.get(method.estimator) is ENSEMBLE


class _Learners(dict[str, Learner]):
    def __missing__(self, name: str) -> Learner:
        # Submission checks the names, so this one is from a stored experiment.
        raise Conflict(f"This needs the plug-in that provides {quoted(name)}, which is gone. Install it again.")


def _with_plugins(built_in: Mapping[str, Learner], group: str) -> dict[str, Learner]:
    learners = _Learners(built_in)
    for point in sorted(entry_points(group=group), key=lambda point: point.name):
        is_free = point.name not in learners or (point.name in _REPLACEABLE and not learners[point.name].provider)
        if not is_free or "." in point.name:
            log.error("The plug-in %s is ignored: its name is taken or has a dot. Rename it.", point.name)
            continue
        try:
            loaded = point.load()
            learner = loaded if isinstance(loaded, Learner) else _describe(loaded)
        except Exception:
            log.exception("The plug-in %s is ignored, because it does not load.", point.name)
            continue
        assert point.dist is not None
        learners[point.name] = replace(learner, provider=(point.dist.name, point.dist.version))
    return learners


def _describe(cls: Any) -> Learner:
    """Describe a bare scikit-learn-compatible class from its constructor."""
    from sklearn.base import is_classifier, is_regressor

    instance = cls()
    parameters = {
        name: RANDOM_STATE if name == "random_state" else Parameter(default, ANY, f"See {cls.__name__}.")
        for name, default in instance.get_params(deep=False).items()
        if ANY.holds(default)
    }
    is_open = any(argument.kind is argument.VAR_KEYWORD for argument in signature(cls).parameters.values())
    variant = Variant(f"{cls.__module__}:{cls.__qualname__}", parameters, other_keywords=ANY if is_open else None)
    return Learner(
        (cls.__doc__ or cls.__name__).strip().splitlines()[0],
        classification=None if is_regressor(instance) else variant,
        regression=None if is_classifier(instance) else variant,
        probabilities=hasattr(instance, "predict_proba"),
    )
