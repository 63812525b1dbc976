"""The estimators and steps that a spec may name: the built-in ones, and those of installed plug-ins."""

import logging
from collections.abc import Mapping
from dataclasses import replace
from functools import cache
from importlib.metadata import entry_points
from typing import Any

from doubleloop.errors import Conflict, quoted
from doubleloop.learners.estimators import ESTIMATORS
from doubleloop.learners.parameters import ANY, RANDOM_STATE, Component, Parameter, Variant
from doubleloop.learners.spec import PipelineSpec
from doubleloop.learners.steps import STEPS

log = logging.getLogger(__name__)


@cache
def estimators() -> Mapping[str, Component]:
    return _with_plugins(ESTIMATORS, "doubleloop.estimators")


@cache
def steps() -> Mapping[str, Component]:
    return _with_plugins(STEPS, "doubleloop.steps")


def plugins_of(method: PipelineSpec) -> set[str]:
    """The distributions that provide its estimator and steps."""
    used = [estimators()[method.estimator], *(steps()[item.step] for item in method.preprocess or ())]
    return {component.provider[0] for component in used if component.provider}


def is_installed(method: PipelineSpec) -> bool:
    return method.estimator in estimators() and all(item.step in steps() for item in method.preprocess or ())


class _Components(dict[str, Component]):
    def __missing__(self, name: str) -> Component:
        # Submission checks the names, so this one is from a stored experiment.
        raise Conflict(f"This needs the plug-in that provides {quoted(name)}, which is gone. Install it again.")


def _with_plugins(built_in: Mapping[str, Component], group: str) -> dict[str, Component]:
    found = _Components(built_in)
    for point in sorted(entry_points(group=group), key=lambda point: point.name):
        if point.name in found or "." in point.name:
            log.error("The plug-in %s is ignored: its name is taken or has a dot. Rename it.", point.name)
            continue
        try:
            loaded = point.load()
            component = loaded if isinstance(loaded, Component) else _describe(loaded)
        except Exception:
            log.exception("The plug-in %s is ignored, because it does not load.", point.name)
            continue
        assert point.dist is not None
        found[point.name] = replace(component, provider=(point.dist.name, point.dist.version))
    return found


def _describe(cls: Any) -> Component:
    """Describe a bare scikit-learn-compatible class from its constructor."""
    from sklearn.base import is_classifier, is_regressor

    instance = cls()
    parameters = {
        name: RANDOM_STATE if name == "random_state" else Parameter(default, ANY, f"See {cls.__name__}.")
        for name, default in instance.get_params(deep=False).items()
        if ANY.holds(default)
    }
    variant = Variant(f"{cls.__module__}:{cls.__qualname__}", parameters)
    return Component(
        (cls.__doc__ or cls.__name__).strip().splitlines()[0],
        classification=None if is_regressor(instance) else variant,
        regression=None if is_classifier(instance) else variant,
        probabilities=hasattr(instance, "predict_proba"),
    )
