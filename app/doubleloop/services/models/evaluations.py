"""External validation: evaluate a final model on another dataset, and keep what was found."""

import secrets
from contextlib import suppress
from datetime import datetime
from functools import partial
from itertools import chain

from pydantic import BaseModel, Field
from sqlalchemy import delete, select
from sqlalchemy.exc import IntegrityError
from sqlalchemy.orm import Session

from doubleloop.data.deriving.history import Step
from doubleloop.errors import Invalid, NotFound, TooLarge, quoted
from doubleloop.prediction import features, fitted
from doubleloop.prediction.findings import Findings, evaluate
from doubleloop.prediction.training import rows_as_frame
from doubleloop.services import jobs
from doubleloop.services.context import Service, moment
from doubleloop.services.datasets import lookup as datasets
from doubleloop.services.datasets.sources import holdings_of
from doubleloop.services.experiments import definition
from doubleloop.services.experiments.definition import Entry
from doubleloop.services.experiments.status import Progress, Status, job_states
from doubleloop.services.models import lookup
from doubleloop.services.models.fitted import training_of, updates_of, validation_of
from doubleloop.services.queue.accepting import NewJob, accept, digest, store_finished
from doubleloop.services.tries import recording
from doubleloop.services.tries.overlap import SEEN_BEFORE, of_earlier_use
from doubleloop.spec.base import Name, Notice, Request
from doubleloop.stages.evaluation import EvaluationStage
from doubleloop.store.models import Dataset, Evaluation, EvaluationCell, Experiment, FinalModel, Try
from doubleloop.store.tables import open_table
from doubleloop.tasks.problem import features_of

# An evaluation this small takes a second or two, and is not made to wait for a worker.
_SMALL_ROWS = 5000
_SMALL_VALUES = 500_000


class EvaluationRequest(Request):
    """The dataset to score a final model on."""

    dataset: Name = Field(description="The id or the name of an uploaded dataset.")


class EvaluationJob(BaseModel):
    """An evaluation that waits, runs or has failed."""

    id: str
    model: str
    method: str
    trained_on: str = Field(description="The name, in the experiment, of the dataset that the model was fitted on.")
    updated_on: list[str] = Field([], description="The names of the datasets that have updated the model since.")
    dataset: str
    held_back: Step | None = Field(None, description="If the dataset is a locked cohort: how its rows were chosen.")
    status: Status
    progress: Progress
    error: str | None
    owner: str | None
    created_at: datetime
    warnings: list[Notice]


class EvaluationInfo(Findings, EvaluationJob):
    """A final model's scores, calibration and warnings on another dataset."""


def create(service: Service, model_id: str, request: EvaluationRequest, owner: str | None, *, at_once: bool) -> str:
    """Queues the evaluation and gives its id; or that of the one that there is of this model and dataset already.

    With `at_once`, a small one is computed here, and raises Invalid if the dataset does not suit the model.
    """
    with service.database.read() as session:
        model, fit = lookup.find(session, model_id)
        dataset = datasets.find_in_request(session, request.dataset, beside=model, locked_too=True)
        of_lock = of_earlier_use(session, dataset.project, holdings_of(session, dataset.id)) if dataset.locked else []
    lookup.check_fitted(model, fit)
    job = new_job(model, dataset, owner)
    if earlier := _still_good(service, job.idempotency_hash or ""):
        return earlier
    entry = lookup.entry_of(service, model, fit)
    table = open_table(service.database, dataset)
    features.check_table(training_of(entry), table)
    _check_size(service, entry, dataset)
    job.warnings = [notice.model_dump() for notice in of_lock]
    tries = [recording.of_evaluation(job, model, fit.key if fit else None, entry.spec, dataset, table)]
    if at_once and _is_small(entry, dataset):
        seen = definition.load(service, model.serial).entries[model.entry].seen_by(model.method)
        return _compute(service, job, seen, tries)
    stage = EvaluationStage(entry.tracks[model.method], job.spec)
    return accept(service, NewJob(job, {(model.entry, model.method): [stage]}, tries=tries))


def new_job(model: FinalModel, dataset: Dataset, owner: str | None) -> Evaluation:
    """The job of the model's one evaluation on this dataset, which is not stored yet."""
    return Evaluation(
        id=f"ev_{secrets.token_hex(8)}",
        name=dataset.name,
        owner=owner,
        project=model.project,
        idempotency_hash=f"{model.id} {_key_of(dataset)}",
        parent=model.serial,
        entry=model.entry,
        method=model.method,
        # It outlasts the dataset, and so keeps how that was locked.
        spec={
            "dataset": dataset.id,
            "held_back": dataset.description["derived_from"]["steps"][-1] if dataset.locked else None,
        },
        warnings=[],
    )


def _key_of(dataset: Dataset) -> str:
    """Equal for the same upload again, even after the first was deleted."""
    parts = [dataset.name, dataset.upload_hash, dataset.content_hash]
    # Release 0.2.0 passed over an upload's positive, so its evaluations of such uploads do not answer for new ones.
    return digest([*parts, "by its positive"] if dataset.roles.get("positive") else parts)


def _still_good(service: Service, identity: str) -> str | None:
    """The id of the evaluation with this identity. One that failed or was cancelled makes way for another try."""
    with service.database.read() as session:
        earlier = session.scalar(select(Evaluation).filter_by(idempotency_hash=identity))
    if earlier is None or earlier.status not in ("failed", "cancelled"):
        return earlier.id if earlier else None
    with service.database.write() as session:
        session.execute(delete(Evaluation).filter_by(serial=earlier.serial))
    return None


def _check_size(service: Service, entry: Entry, dataset: Dataset) -> None:
    limit = service.settings.max_evaluation_scores
    scores = dataset.rows * max(len(entry.problem.classes), 1)
    if scores > limit:
        raise TooLarge(
            f"An evaluation keeps a score for each row and class. That makes {scores:,}, and the limit is {limit:,}. "
            "Upload a sample of the rows, or raise DOUBLELOOP_MAX_EVALUATION_SCORES."
        )


def _is_small(entry: Entry, dataset: Dataset) -> bool:
    width = len(entry.problem.features) + len(entry.problem.classes)
    return dataset.rows <= _SMALL_ROWS and (dataset.rows + entry.table.rows) * width <= _SMALL_VALUES


def _compute(service: Service, job: Evaluation, entry: Entry, tries: list[Try]) -> str:
    validation = validation_of(service.database, entry, job.method, job.spec["dataset"])
    with fitted.refusing_failures("dataset"):
        model = fitted.load(validation.model_file)
    problem = validation.training.problem
    cell = evaluate(model, validation, rows_as_frame(problem, features_of(entry.table, problem))).as_cell()
    identity = job.idempotency_hash or ""
    # Another request may have stored the same meanwhile, or deleted the model.
    with suppress(IntegrityError), service.database.write() as session:
        store_finished(session, job, [EvaluationCell(entry=job.entry, method=job.method, **cell)], tries)
    if stored := _still_good(service, identity):
        return stored
    raise NotFound("The model was deleted while it was being evaluated.")


def listing(service: Service, model: str) -> list[EvaluationInfo | EvaluationJob]:
    """All the model's evaluations, oldest first. Those that have succeeded have their findings."""
    return jobs.of_parent(service, Evaluation, FinalModel, model, partial(get, service, model))


def finished_of(service: Service, model: str) -> list[EvaluationInfo]:
    """The model's evaluations that have succeeded, oldest first."""
    return [info for info in listing(service, model) if isinstance(info, EvaluationInfo)]


def of_experiment(service: Service, experiment: str) -> list[EvaluationInfo]:
    """The finished evaluations of all the experiment's final models, oldest first."""
    by_model = jobs.of_parent(service, FinalModel, Experiment, experiment, partial(finished_of, service))
    return sorted(chain.from_iterable(by_model), key=lambda info: info.created_at)


def get(service: Service, model: str, id: str) -> EvaluationInfo | EvaluationJob:
    """The description of one evaluation, with its findings once it has succeeded."""
    with service.database.read() as session:
        return _describe(session, find(session, model, id))


def finished(service: Service, model: str, id: str) -> EvaluationInfo:
    """The description of an evaluation that has ended. One that has no findings is deleted, and raises Invalid."""
    info = get(service, model, id)
    if isinstance(info, EvaluationInfo):
        return info
    with service.database.write() as session:
        session.execute(delete(Evaluation).filter_by(id=id))
    raise Invalid.at("dataset", info.error or "The evaluation was cancelled. Ask for it again.")


def find(session: Session, model: str, id: str) -> Evaluation:
    """The job of this evaluation of the model. Raises NotFound."""
    parent = jobs.find(session, FinalModel, model)
    evaluation = jobs.find(session, Evaluation, id)
    if evaluation.parent != parent.serial:
        raise NotFound(f"The model has no evaluation {quoted(id)}. GET /v1/models/{model}/evaluations lists them.")
    return evaluation


def _describe(session: Session, job: Evaluation) -> EvaluationInfo | EvaluationJob:
    _, model, experiment = jobs.lineage(session, job)
    (state,) = job_states(session, [(job, experiment.spec)])
    cell = session.get(EvaluationCell, (job.serial, job.entry, job.method))
    described = EvaluationJob(
        id=job.id,
        model=model.id,
        method=model.name,
        trained_on=experiment.spec["datasets"][job.entry]["name"],
        updated_on=[update.dataset for update in updates_of(model)],
        dataset=job.name,
        held_back=job.spec.get("held_back"),
        status=job.status,
        progress=state.progress,
        error=cell.error if cell else job.error,
        owner=job.owner,
        created_at=moment(job.created_at),
        warnings=[] if cell else state.warnings,
    )
    if job.status != "succeeded" or cell is None or cell.findings is None:
        return described
    of_lock = [warning for warning in job.warnings if warning["code"] == SEEN_BEFORE]
    return EvaluationInfo(**dict(described) | cell.findings | {"warnings": of_lock + cell.findings["warnings"]})
