"""The page that builds an experiment."""

import json
from typing import Annotated, Any

from fastapi import APIRouter, Body, Request, Response
from starlette.concurrency import run_in_threadpool

from doubleloop.api import problems
from doubleloop.api.access import access
from doubleloop.api.common import Services
from doubleloop.api.turns import in_turn
from doubleloop.dashboard.datasets import latest_datasets
from doubleloop.dashboard.rendering import PageRoute, checked, page
from doubleloop.errors import Invalid
from doubleloop.methods.defaults import default_method
from doubleloop.resampling import RESAMPLINGS
from doubleloop.services import catalogue
from doubleloop.services.experiments import drafts, lifecycle, submission
from doubleloop.services.experiments.spec import ExperimentSpec
from doubleloop.tuning import STRATEGIES

router = APIRouter(route_class=PageRoute)


@router.get("/new")
def new(service: Services, request: Request, dataset: str | None = None, like: str | None = None) -> Response:
    """The builder: with the standard methods, or with the spec of the experiment `like`."""
    fresh = {"datasets": [dataset] if dataset else [], "methods": "standard"}
    return page(
        request,
        "new.html",
        spec=drafts.as_written(lifecycle.get(service, like).spec) if like else fresh,
        datasets=latest_datasets(service),
        estimators=catalogue.estimators(),
        steps=catalogue.steps(),
        metrics=catalogue.metrics(),
        default_method=default_method,
        resamplings={kind: list(each.model_fields) for kind, each in RESAMPLINGS.items()},
        strategies={name: list(each.model_fields) for name, each in STRATEGIES.items()},
    )


@router.post("/new/check", dependencies=[in_turn("checks")])
@access("read")
async def check(service: Services, request: Request, spec: Annotated[dict[str, Any], Body()]) -> Response:
    """As /v1/experiments/validate, with a name and methods to edit. A form that is being filled in is no error."""
    try:
        found = await run_in_threadpool(submission.validate, service, checked(ExperimentSpec, spec))
    except Invalid as error:
        return Response((await problems.invalid(request, error)).body, media_type="application/json")
    more = {"name": drafts.proposed_name(found.spec), "methods": drafts.as_written(found.spec)["methods"]}
    return Response(json.dumps(found.model_dump(mode="json") | more), media_type="application/json")
