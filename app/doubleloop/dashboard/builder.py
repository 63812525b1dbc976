"""The page that builds an experiment."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Annotated, Any

from fastapi import APIRouter, Body, Request, Response
from starlette.concurrency import run_in_threadpool

from doubleloop.api import problems
from doubleloop.api.access import access
from doubleloop.api.common import Services
from doubleloop.api.turns import in_turn
from doubleloop.dashboard.datasets import latest_datasets, only_sets_roles, remedy_of, target_values
from doubleloop.dashboard.rendering import PageRoute, checked, page
from doubleloop.errors import Invalid
from doubleloop.experiment.auto_design import TUNING_METRICS
from doubleloop.experiment.spec import ExperimentSpec
from doubleloop.learners import catalogue as learners
from doubleloop.methods.defaults import default_method
from doubleloop.resampling import RESAMPLINGS
from doubleloop.services import catalogue
from doubleloop.services.context import Service
from doubleloop.services.datasets import lookup
from doubleloop.services.datasets.info import DatasetInfo
from doubleloop.services.experiments import drafts, lifecycle, submission
from doubleloop.spec.base import TaskName
from doubleloop.tasks import TASKS
from doubleloop.tuning import STRATEGIES

router = APIRouter(route_class=PageRoute)


@dataclass(frozen=True)
class Preset:
    """How the builder offers a name that a spec may give in place of a list of methods."""

    title: str
    description: str
    # By task, the first metric, where the preset has one of its own.
    metrics: Mapping[TaskName, str] = field(default_factory=dict)


# A new experiment starts from the first.
PRESETS = {
    "auto": Preset(
        "Automatic",
        "compares the methods that suit the table, the best of them and their ensemble. It chooses the splits and "
        "metrics too, unless you do.",
        TUNING_METRICS,
    ),
    "standard": Preset("The standard set", "is a dummy, a penalised linear model, an SVM, a forest and a booster."),
}


@router.get("/new")
def new(
    service: Services, request: Request, dataset: str | None = None, remedy: int | None = None, like: str | None = None
) -> Response:
    """The builder: with a copy of the experiment `like`, or else with a preset.

    `dataset` is ticked, and `remedy` is the position of one of its warnings, whose roles it is given.
    """
    if like:
        spec = drafts.copy_of(service, lifecycle.get(service, like).spec)
    else:
        spec = {"datasets": [_entry(service, dataset, remedy)] if dataset else [], "methods": next(iter(PRESETS))}
    datasets = _datasets_on_offer(service, spec)
    estimators = catalogue.estimators()
    return page(
        request,
        "new.html",
        spec=spec,
        catalogue=_catalogue(datasets, estimators),
        datasets=datasets,
        presets=PRESETS,
        estimators=estimators,
        combinations={name: learner for name, learner in learners.estimators().items() if learner.combines},
        steps=catalogue.steps(),
        resamplings={kind: list(each.model_fields) for kind, each in RESAMPLINGS.items()},
        strategies={name: list(each.model_fields) for name, each in STRATEGIES.items()},
    )


@router.post("/new/check", dependencies=[in_turn("checks")])
@access("read")
async def check(service: Services, request: Request, spec: Annotated[dict[str, Any], Body()]) -> Response:
    """As /v1/experiments/validate, with a name and methods to edit. A form that is being filled in is no error."""
    try:
        answer = await run_in_threadpool(_validation, service, checked(ExperimentSpec, spec))
    except Invalid as error:
        refusal = await problems.invalid(request, error)
        return Response(refusal.body, media_type="application/json")
    return Response(json.dumps(answer), media_type="application/json")


def _validation(service: Service, spec: ExperimentSpec) -> dict[str, Any]:
    validation = submission.validate(service, spec)
    return {
        **validation.model_dump(mode="json"),
        "name": drafts.unused_name(service, drafts.proposed_name(validation.spec)),
        "methods": drafts.methods_as_written(validation.spec),
    }


def _entry(service: Service, dataset: str, remedy: int | None) -> dict[str, Any]:
    if remedy is None:
        return {"dataset": dataset}
    roles = remedy_of(lookup.get(service, dataset), remedy)
    if not only_sets_roles(roles):
        raise Invalid.at("remedy", "That remedy changes how the file is read. Upload the file again with it.")
    return {"dataset": dataset, **roles}


def _datasets_on_offer(service: Service, spec: dict[str, Any]) -> list[DatasetInfo]:
    """The latest datasets, with those of the spec on top, where they are seen without scrolling."""
    chosen = {entry["dataset"] for entry in spec["datasets"]}
    open_datasets = [info for info in latest_datasets(service) if not info.locked]
    return sorted(open_datasets, key=lambda info: info.id not in chosen)


def _catalogue(datasets: list[DatasetInfo], estimators: list[catalogue.ComponentInfo]) -> dict[str, Any]:
    """What the page's scripts need to know of the service."""
    by_name = {
        each.name: {
            "tasks": each.tasks,
            "defaults": default_method(each.name),
            "grid": each.default_grid,
            "parameters": [parameter.name for parameter in each.parameters],
        }
        for each in estimators
    }
    for name, learner in learners.estimators().items():
        if name not in by_name:
            by_name[name] = {
                "tasks": [task for task in TASKS if learner.variant(task)],
                "defaults": default_method(name),
            }
    return {
        "datasets": [
            {"id": info.id, "name": info.name, "task": info.task, "target_values": target_values(info)}
            for info in datasets
        ],
        "estimators": by_name,
        "metrics": {each.name: each.model_dump(include={"tasks", "description"}) for each in catalogue.metrics()},
        "default_metrics": {name: task.default_metric for name, task in TASKS.items()},
        "preset_metrics": {name: dict(preset.metrics) for name, preset in PRESETS.items()},
    }
