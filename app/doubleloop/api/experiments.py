"""/v1/experiments"""

from functools import partial
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from pydantic import Field

from doubleloop.api.access import access
from doubleloop.api.common import (
    Calling,
    IdempotencyKey,
    Page,
    Paged,
    Paging,
    Services,
    page_of,
    page_of_all,
)
from doubleloop.api.jobs import JobAt, add_job_routes, status_response
from doubleloop.api.turns import in_turn
from doubleloop.api.waiting import Waiting
from doubleloop.experiment.spec import ExperimentSpec
from doubleloop.experiment.write_up import WriteUp
from doubleloop.services.experiments import lifecycle, submission, write_up
from doubleloop.services.experiments.listing import Wanted, listing
from doubleloop.services.experiments.status import ExperimentInfo, Status
from doubleloop.services.experiments.submission import Validation
from doubleloop.services.experiments.webhooks import DeliveryInfo
from doubleloop.spec.base import ColumnName, Name
from doubleloop.store.models import Experiment

router = APIRouter(prefix="/v1/experiments", tags=["experiments"])


class ExperimentQuery(Paging):
    """The filters and paging of the list of experiments."""

    status: Status | None = None
    name: Name | None = None
    tag: list[Name] = Field([], max_length=20, description="All must be present.")
    metadata: list[ColumnName] = Field([], max_length=20, description="As `key=value`. All must match.")
    search: Name | None = Field(None, description="A part of its name, its id, a tag or a dataset's name.")
    dataset: Name | None = Field(None, description="The id or the name of a dataset that it uses.")


@router.post("", status_code=201, response_model=ExperimentInfo)
def submit_experiment(
    spec: ExperimentSpec,
    service: Services,
    caller: Calling,
    request: Request,
    idempotency_key: IdempotencyKey = None,
) -> Response:
    """Check a spec and queue its experiment. `Location` is the URL of its status."""
    id = submission.submit(service, spec, caller.name, idempotency_key)
    return status_response(lifecycle.get(service, id), 201, Location=request.url_for("get_experiment", id=id).path)


@router.post("/validate", dependencies=[in_turn("checks")])
@access("read")
def validate_experiment(spec: ExperimentSpec, service: Services) -> Validation:
    """Check a spec and fill in its defaults, as a submission would, tell how long it would take, and store nothing."""
    return submission.validate(service, spec)


@router.get("")
def list_experiments(
    query: Annotated[ExperimentQuery, Query()], service: Services, request: Request
) -> Page[ExperimentInfo]:
    """List the experiments that match the filters, newest first."""
    wanted = Wanted(query.status, query.name, query.tag, query.metadata, query.search, query.dataset)
    experiments = listing(service, next(iter(query.after()), None), query.limit + 1, wanted)
    return page_of(request, experiments, query.limit)


@router.get("/{id}", response_model=ExperimentInfo)
async def get_experiment(id: str, query: Waiting, service: Services, request: Request) -> Response:
    """Get an experiment's status, progress, warnings and resolved spec. `wait` holds the answer until it ends."""
    await query.until_ended(service, id)
    return status_response(await request.app.state.statuses.get(id, lambda: lifecycle.get(service, id)))


@router.patch("/{id}", response_model=ExperimentInfo)
def change_experiment(id: str, wanted: WriteUp, service: Services, caller: Calling) -> Response:
    """Replace an experiment's `words` or `subgroups`, or remove one with null. No result is computed again."""
    write_up.change(service, id, wanted, caller)
    return status_response(lifecycle.get(service, id))


@router.get("/{id}/deliveries")
def list_deliveries(id: str, paging: Paged, service: Services, request: Request) -> Page[DeliveryInfo]:
    """List the events for the experiment's webhook, each with the attempts to deliver it."""
    return page_of_all(request, paging, lifecycle.deliveries(service, id))


async def _experiment(id: str, service: Services) -> JobAt:
    return JobAt(id, partial(lifecycle.get, service, id))


add_job_routes(router, "/{id}", Experiment, _experiment, ExperimentInfo)
