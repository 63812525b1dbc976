"""/v1/experiments"""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from doubleloop.api.common import Page, Paging, Services, page_of
from doubleloop.services import experiments, submission
from doubleloop.services.status import ExperimentInfo, Status
from doubleloop.services.submission import Validation
from doubleloop.spec.experiment import ExperimentSpec

router = APIRouter(prefix="/v1/experiments", tags=["experiments"])


class ExperimentQuery(Paging):
    status: Status | None = None


@router.post("", status_code=201)
def submit_experiment(spec: ExperimentSpec, service: Services, request: Request, response: Response) -> ExperimentInfo:
    id = submission.submit(service, spec)
    response.headers["Location"] = request.url_for("get_experiment", id=id).path
    return experiments.get(service, id)


@router.post("/validate")
def validate_experiment(spec: ExperimentSpec, service: Services) -> Validation:
    """Check a spec and fill in its defaults, as a submission would, and store nothing."""
    return submission.validate(service, spec)


@router.get("")
def list_experiments(
    query: Annotated[ExperimentQuery, Query()], service: Services, request: Request
) -> Page[ExperimentInfo]:
    """Newest first."""
    found = experiments.listing(service, next(iter(query.after()), None), query.limit + 1, query.status)
    return page_of(request, found, query.limit)


@router.get("/{id}")
def get_experiment(id: str, service: Services) -> ExperimentInfo:
    return experiments.get(service, id)


@router.post("/{id}/cancel")
def cancel_experiment(id: str, service: Services) -> ExperimentInfo:
    """Stop the running fits, and keep the finished cells."""
    return experiments.cancel(service, id)


@router.post("/{id}/resume")
def resume_experiment(id: str, service: Services) -> ExperimentInfo:
    return experiments.resume(service, id)


@router.delete("/{id}", status_code=204)
def delete_experiment(id: str, service: Services) -> None:
    experiments.remove(service, id)
