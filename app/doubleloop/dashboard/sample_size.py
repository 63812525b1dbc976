"""The calculator for the sample size of a study that is being planned."""

from typing import Any

from fastapi import APIRouter, Request, Response

from doubleloop.dashboard.rendering import PageRoute, checked, filled_in, page
from doubleloop.errors import Invalid
from doubleloop.spec.sample_size import CRITERION_TITLES, FOR_REGRESSION_MODELS, StudyPlan
from doubleloop.tasks import TASKS

router = APIRouter(route_class=PageRoute)


class _TypedPlan(StudyPlan):
    model_config = StudyPlan.model_config | {"strict": False}


@router.get("/sample-size")
def calculator(request: Request) -> Response:
    """A form for each kind of target, and the answer to the one that was sent."""
    given = filled_in(request)
    fields: dict[str, Any] = dict(given)
    shares = given.get("prevalence", "").replace(", ", " ").split()
    if len(shares) > 1:
        fields["prevalence"] = shares
    values: dict[str, Any] = {}
    if given.keys() - {"task"}:
        try:
            plan = checked(_TypedPlan, fields)
            values = {"size": TASKS[plan.task].sample_size(plan), "body": plan.model_dump_json(exclude_unset=True)}
        except Invalid as error:
            values = {"faults": {fault.path[0]: fault.detail for fault in reversed(error.faults) if fault.path}}
    return page(request, "sample_size.html", given=given, titles=CRITERION_TITLES, note=FOR_REGRESSION_MODELS, **values)
