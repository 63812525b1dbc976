"""Describe the estimators, steps and metrics to users."""

from typing import Any

from pydantic import BaseModel, Field

from doubleloop.learners import catalogue
from doubleloop.learners.base import Learner
from doubleloop.learners.libraries import how_to_install, installed_version
from doubleloop.spec.base import TaskName
from doubleloop.tasks import METRICS, TASKS
from doubleloop.tasks.base import Task


class ParameterInfo(BaseModel):
    """A parameter of an estimator or a step: its default, the values that it accepts, and what it means."""

    name: str
    default: Any
    accepts: str
    description: str


class VariantInfo(BaseModel):
    """The class that does one kind of task, with its parameters and default grid."""

    implementation: str
    parameters: list[ParameterInfo]
    default_grid: dict[str, list[Any]]
    install: str | None = Field(description="The command that installs a library that it needs, if one is lacking.")


class ComponentInfo(VariantInfo):
    """An estimator or a step. Its implementation, parameters and grid are for classification, if it can do that."""

    name: str
    description: str
    tasks: list[TaskName]
    preprocess: list[str]
    aliases: dict[str, str]
    probabilities: bool
    plugin: str | None
    regression: VariantInfo | None
    survival: VariantInfo | None


class MetricInfo(BaseModel):
    """A metric: the tasks that it suits, what it needs of a model, and its direction."""

    name: str
    description: str
    tasks: list[TaskName]
    needs: str
    lower_is_better: bool


def estimators() -> list[ComponentInfo]:
    """A description of each estimator that is fitted here, plug-ins' included."""
    return [
        _component_info(name, learner)
        for name, learner in catalogue.estimators().items()
        if not (learner.external or learner.combines)
    ]


def steps() -> list[ComponentInfo]:
    """A description of each preprocessing step, plug-ins' included."""
    return [_component_info(name, learner) for name, learner in catalogue.steps().items()]


def metrics() -> list[MetricInfo]:
    """A description of each metric of any task."""
    return [
        MetricInfo(
            name=name,
            description=m.description,
            tasks=[task.name for task in TASKS.values() if name in task.metrics],
            needs=m.needs,
            lower_is_better=m.loss,
        )
        for name, m in METRICS.items()
    ]


def _variant_info(learner: Learner, task: Task) -> VariantInfo | None:
    """None if the learner cannot do the task."""
    variant = learner.variant(task)
    if variant is None or (learner.resamples and task.why_not_resampled):
        return None
    lacking = [library for library in learner.libraries_for(task) if not installed_version(library)]
    return VariantInfo(
        implementation=variant.path.replace(":", "."),
        parameters=[
            ParameterInfo(
                name=name, default=parameter.default, accepts=parameter.accepts.words, description=parameter.description
            )
            for name, parameter in variant.parameters.items()
        ],
        default_grid=dict(variant.grid),
        install=how_to_install(lacking[0]) if lacking else None,
    )


def _component_info(name: str, learner: Learner) -> ComponentInfo:
    variants = {}
    for task in TASKS.values():
        variant = _variant_info(learner, task)
        if variant is not None:
            variants[task.name] = variant
    first_variant = next(iter(variants.values()))
    return ComponentInfo(
        **dict(first_variant),
        name=name,
        description=learner.description,
        tasks=list(variants),
        preprocess=list(learner.preprocess),
        aliases=dict(learner.aliases),
        probabilities=learner.probabilities,
        plugin=" ".join(learner.provider) if learner.provider else None,
        regression=variants.get("regression"),
        survival=variants.get("survival"),
    )
