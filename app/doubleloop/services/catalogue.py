"""Describe the estimators, steps and metrics to users."""

from collections.abc import Mapping
from typing import Any

from pydantic import BaseModel

from doubleloop.learners import catalogue
from doubleloop.learners.base import Learner
from doubleloop.spec.base import TaskName
from doubleloop.tasks import METRICS, TASKS


class ParameterInfo(BaseModel):
    name: str
    default: Any
    accepts: str
    description: str


class VariantInfo(BaseModel):
    implementation: str
    parameters: list[ParameterInfo]
    default_grid: dict[str, list[Any]]


class ComponentInfo(VariantInfo):
    """The fields at the top are for classification, where it can be done."""

    name: str
    description: str
    tasks: list[TaskName]
    preprocess: list[str]
    aliases: dict[str, str]
    probabilities: bool
    plugin: str | None
    regression: VariantInfo | None


class MetricInfo(BaseModel):
    name: str
    description: str
    tasks: list[TaskName]
    needs: str
    lower_is_better: bool


def estimators() -> list[ComponentInfo]:
    return _described(catalogue.estimators())


def steps() -> list[ComponentInfo]:
    return _described(catalogue.steps())


def metrics() -> list[MetricInfo]:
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


def _described(learners: Mapping[str, Learner]) -> list[ComponentInfo]:
    found = []
    for name, learner in learners.items():
        variants = {
            task.name: VariantInfo(
                implementation=variant.path.replace(":", "."),
                parameters=[
                    ParameterInfo(name=key, default=p.default, accepts=p.accepts.words, description=p.description)
                    for key, p in variant.parameters.items()
                ],
                default_grid=dict(variant.grid),
            )
            for task in TASKS.values()
            if (variant := learner.variant(task))
        }
        found.append(
            ComponentInfo(
                **dict(next(iter(variants.values()))),
                name=name,
                description=learner.description,
                tasks=list(variants),
                preprocess=list(learner.preprocess),
                aliases=dict(learner.aliases),
                probabilities=learner.probabilities,
                plugin=" ".join(learner.provider) if learner.provider else None,
                regression=variants.get("regression"),
            )
        )
    return found
