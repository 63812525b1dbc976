"""From a pipeline as it was asked for, and one candidate, to a recipe with a value for every parameter."""

import json
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from doubleloop.learners import catalogue
from doubleloop.learners.base import Learner, Variant
from doubleloop.learners.parameters import Parameter
from doubleloop.learners.spec import Calibration, Imputation, PipelineSpec, Threshold
from doubleloop.spec.base import Params
from doubleloop.tasks.base import Task


@dataclass(frozen=True)
class Part:
    """An estimator or a step, with a value for every parameter."""

    name: str
    path: str
    params: Params
    # As in its `Variant`.
    fit_with: str | None = None
    fit_parameters: tuple[str, ...] = ()

    def key(self, *, without: tuple[str, ...] = ()) -> str:
        """Text that is equal for equal parts, leaving aside the parameters in `without`."""
        return json.dumps([self.name, {k: v for k, v in self.params.items() if k not in without}], sort_keys=True)


@dataclass(frozen=True)
class Recipe:
    """Everything about a pipeline that can change what it predicts."""

    steps: tuple[Part, ...]
    estimator: Part
    calibration: Calibration | None
    threshold: Threshold | None
    scale_target: bool
    impute: Imputation
    # Whether the estimator gets each category as one column of codes.
    keeps_categories: bool
    strata: str | None = None

    @cached_property
    def step_keys(self) -> tuple[str, ...]:
        """The key of each step, in order."""
        return tuple(step.key() for step in self.steps)

    @cached_property
    def key(self) -> str:
        """Text that is equal for equal recipes."""
        options = [item and item.model_dump() for item in (self.calibration, self.threshold, self.impute)]
        return json.dumps(
            [self.step_keys, self.estimator.key(), options, self.scale_target, *filter(None, [self.strata])]
        )

    @property
    def for_classes(self) -> "Recipe":
        """The recipe that gives the classes and the ranking: this one, less a calibration of probabilities only."""
        return replace(self, calibration=None) if self.for_probabilities else self

    @property
    def for_probabilities(self) -> "Recipe | None":
        """The recipe that is fitted beside `for_classes` to give the probabilities, if there is one."""
        return replace(self, threshold=None) if self.calibration and self.calibration.probabilities_only else None


def locate(method: PipelineSpec, key: str) -> tuple[str | None, Learner, str]:
    """The step (None for the estimator), its catalogue entry and the parameter that a grid key names."""
    step, dot, name = key.rpartition(".")
    component = catalogue.steps()[step] if dot else catalogue.estimators()[method.estimator]
    owner = step if dot else None
    return owner, component, component.aliases.get(name, name)


def variant_for(component: Learner, task: Task) -> Variant:
    """The learner's variant for a task that it is known to do."""
    variant = component.variant(task)
    assert variant is not None, "checked at submission"
    return variant


def parameter_at(method: PipelineSpec, key: str, task: Task) -> Parameter:
    """The parameter, of the estimator or of a step, that a grid key names."""
    _, component, name = locate(method, key)
    parameter = variant_for(component, task).parameter(name)
    assert parameter is not None, "checked at submission"
    return parameter


def passes_raw_columns(method: PipelineSpec) -> bool:
    """Whether its estimator takes gaps and categories as they are, and nothing before it needs them otherwise."""
    *steps, estimator = catalogue.learners_of(method)
    return estimator.takes_raw_columns and all(step.takes_raw_columns for step in steps) and not method.confounds


def default_imputation(method: PipelineSpec) -> Imputation:
    """The median, unless the gaps can be left to the estimator."""
    return Imputation(strategy="none" if passes_raw_columns(method) else "median")


def default_of(name: str, parameter: Parameter, seed: int) -> Any:
    """A parameter's default, which for `random_state` is the experiment's seed."""
    return seed if name == "random_state" else parameter.default


def changed_params(component: Learner | None, params: Params, tasks: Iterable[Task], seed: int) -> Params:
    """The parameters that are not at their default for all these tasks; all of them, for a plug-in that is gone."""
    variants = [variant for task in tasks if (variant := component.variant(task))] if component else []

    def is_default(name: str, value: Any) -> bool:
        parameters = [variant.parameters[name] for variant in variants if name in variant.parameters]
        # By repr, as 1 can be one column where 1.0 is all of them.
        return bool(parameters) and all(
            repr(parameter.accepts.convert(value)) == repr(parameter.accepts.convert(default_of(name, parameter, seed)))
            for parameter in parameters
        )

    return {name: value for name, value in params.items() if not is_default(name, value)}


def recipe_of(method: PipelineSpec, candidate: Params, task: Task, seed: int) -> Recipe:
    """The recipe of one candidate: its values, over the method's fixed ones, over the defaults."""
    chosen: dict[str | None, Params] = {}
    for key, value in candidate.items():
        step, _, name = locate(method, key)
        chosen.setdefault(step, {})[name] = value

    def part(name: str, component: Learner, fixed: Params, tuned: Params) -> Part:
        variant = variant_for(component, task)
        given = dict(variant.former_defaults)
        given |= {component.aliases.get(key, key): value for key, value in fixed.items()} | tuned
        params = {}
        for key, parameter in variant.parameters.items():
            params[key] = parameter.accepts.convert(given.get(key, default_of(key, parameter, seed)))
        if variant.other_keywords:
            params |= {key: variant.other_keywords.convert(given[key]) for key in given if key not in params}
        return Part(name, variant.path, params, variant.fit_with, variant.fit_parameters)

    return Recipe(
        steps=tuple(
            part(item.step, catalogue.steps()[item.step], item.params, chosen.get(item.step, {}))
            for item in method.preprocess or ()
        ),
        estimator=part(method.estimator, catalogue.estimators()[method.estimator], method.params, chosen.get(None, {})),
        calibration=method.calibration,
        threshold=method.threshold,
        scale_target=method.scale_target and "scale_target" in task.method_options,
        # Specs from release 0.1.0 have none.
        impute=method.impute or Imputation(),
        keeps_categories=passes_raw_columns(method),
        strata=method.strata,
    )
