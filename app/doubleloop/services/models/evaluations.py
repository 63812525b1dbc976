"""External validation: evaluate a final model on another dataset, and keep what was found."""

import hashlib
import json
import secrets
from contextlib import suppress
from datetime import datetime

from pydantic import Field
from sqlalchemy import ColumnElement, delete, select
from sqlalchemy.exc import IntegrityError
from sqlalchemy.orm import Session, undefer

from doubleloop.errors import Invalid, NotFound, quoted
from doubleloop.services.access.keys import Caller
from doubleloop.services.context import Service, moment
from doubleloop.services.datasets import lookup as datasets
from doubleloop.services.experiments import definition, lookup
from doubleloop.services.models import final_models, fitted
from doubleloop.services.models.findings import Findings, evaluate
from doubleloop.services.models.warnings import of_version
from doubleloop.spec.base import Name, Request, is_printable
from doubleloop.store.database import Now
from doubleloop.store.models import Evaluation, FinalModel
from doubleloop.store.tables import open_table
from doubleloop.tasks.outputs import Output


class EvaluationRequest(Request):
    """The dataset to score a final model on."""

    dataset: Name = Field(description="The id or the name of an uploaded dataset.")


class EvaluationInfo(Findings):
    """A final model's scores, calibration and warnings on another dataset."""

    id: str
    model: str
    method: str
    trained_on: str = Field(description="The name, in the experiment, of the dataset that the model was fitted on.")
    owner: str | None
    created_at: datetime


def create(service: Service, model: str, request: EvaluationRequest, owner: str | None) -> EvaluationInfo:
    """Scores the model on the dataset, or gives the evaluation that there is of these two already."""
    with service.database.read() as session:
        job, cell = final_models.find(session, model)
        try:
            dataset = datasets.find(session, request.dataset)
        except NotFound as error:
            raise Invalid.at("dataset", str(error)) from None
    key = hashlib.sha256(json.dumps([dataset.name, dataset.upload_hash, dataset.content_hash]).encode()).hexdigest()
    same = Evaluation.job == job.serial, Evaluation.key == key
    if found := _matching(service, *same):
        return found[0][1]
    with fitted.refusing_failures("dataset"):
        loaded = fitted.load(service, model)
    entry = final_models.entry_of(service, job, cell)
    findings, pool = evaluate(loaded, entry, dataset, open_table(service.database, dataset))
    findings.warnings += of_version(job.versions)
    evaluation = Evaluation(
        id=f"ev_{secrets.token_hex(8)}",
        job=job.serial,
        key=key,
        owner=owner,
        created_at=Now(),
        findings=findings.model_dump(mode="json"),
        # Any weights stand in the place of decision values.
        truth=Output(pool.problem.y[pool.positions], pool.problem.weights_at(pool.positions)).to_bytes(),
        output=pool.output.to_bytes(),
    )
    # Another request may have stored the same meanwhile, or deleted the model.
    with suppress(IntegrityError), service.database.write() as session:
        session.add(evaluation)
    if found := _matching(service, *same):
        return found[0][1]
    raise NotFound("The model was deleted while it was being evaluated.")


def listing(service: Service, model: str, after: int, limit: int) -> list[tuple[int, EvaluationInfo]]:
    """The serial number and description of up to `limit` of the model's evaluations, from above `after` on."""
    with service.database.read() as session:
        job, _ = final_models.find(session, model)
    return _matching(service, Evaluation.job == job.serial, Evaluation.serial > after, limit=limit)


def of_experiment(service: Service, experiment_id: str) -> list[EvaluationInfo]:
    """The evaluations of all the experiment's final models, oldest first."""
    with service.database.read() as session:
        serial = lookup.find(session, experiment_id).serial
    return [info for _, info in _matching(service, FinalModel.parent == serial)]


def get(service: Service, model: str, id: str) -> EvaluationInfo:
    """The description of one evaluation."""
    with service.database.read() as session:
        found = find(session, model, id)
    return describe(service, *found)


def remove(service: Service, model: str, id: str, caller: Caller) -> None:
    """Deletes the evaluation, if the caller may change it or its model."""
    with service.database.write() as session:
        job, evaluation = find(session, model, id)
        if not caller.may_change(job.owner):
            caller.require_owner(evaluation.owner, "evaluation")
        session.execute(delete(Evaluation).filter_by(serial=evaluation.serial))


def find(session: Session, model: str, id: str, *, whole: bool = False) -> tuple[FinalModel, Evaluation]:
    """The model's job and this evaluation of it, which with `whole` has its predictions. Raises NotFound."""
    job, _ = final_models.find(session, model)
    query = select(Evaluation).filter_by(job=job.serial, id=id).options(*[undefer("*")] * whole)
    if not is_printable(id) or (evaluation := session.scalar(query)) is None:
        raise NotFound(f"The model has no evaluation {quoted(id)}. GET /v1/models/{model}/evaluations lists them.")
    return job, evaluation


def describe(service: Service, job: FinalModel, evaluation: Evaluation) -> EvaluationInfo:
    """The API's description of a stored evaluation."""
    return EvaluationInfo(
        id=evaluation.id,
        model=job.id,
        method=job.name,
        trained_on=definition.load(service, job.parent).entries[job.entry].name,
        owner=evaluation.owner,
        created_at=moment(evaluation.created_at),
        **evaluation.findings,
    )


def _matching(
    service: Service, *conditions: ColumnElement[bool], limit: int | None = None
) -> list[tuple[int, EvaluationInfo]]:
    query = select(FinalModel, Evaluation).join(Evaluation, Evaluation.job == FinalModel.serial).where(*conditions)
    with service.database.read() as session:
        found = session.execute(query.order_by(Evaluation.serial).limit(limit)).all()
    return [(evaluation.serial, describe(service, job, evaluation)) for job, evaluation in found]
