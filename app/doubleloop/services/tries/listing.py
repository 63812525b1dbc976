"""List the tries on a dataset's rows, and say where one of them stands among the rest."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Literal, cast

from pydantic import BaseModel, Field
from sqlalchemy import select

from doubleloop.results.surroundings import Tries
from doubleloop.services.context import Service, moment
from doubleloop.services.datasets import lookup
from doubleloop.services.datasets.sources import sharing_rows_with
from doubleloop.services.tries.scores import Leading, leading_scores
from doubleloop.store.models import Evaluation, Try
from doubleloop.tasks import METRICS

TryKind = Literal["experiment", "evaluation"]


class TryInfo(BaseModel):
    """An experiment or an evaluation that tested on some of a dataset's rows."""

    kind: TryKind
    id: str
    name: str = Field(description="An experiment's own, or the method of an evaluation's model.")
    owner: str | None
    created: datetime
    deleted: bool
    model: str | None = Field(description="The id of an evaluation's final model.")
    dataset: str = Field(description="The name of the dataset that it was run on, which may be another.")
    target: list[str] = Field(description="The columns of the outcome.")
    metric: str | None
    score: float | None = Field(description="The best test score of its methods, in its main metric.")
    method: str | None = Field(description="The method that had that score.")
    runs: int = Field(description="How often it was run. An identical rerun is no new try.")


@dataclass(frozen=True)
class _Counted:
    """One try: the run that stands for it, with its scores and the number of identical runs."""

    record: Try
    scores: Leading | None
    runs: int

    def value(self, metric: str) -> float | None:
        return cast(float | None, (self.scores or {}).get(metric, {}).get("value"))


def of_dataset(service: Service, reference: str) -> list[TryInfo]:
    """The tries on any of the rows of the dataset with this id or name, oldest first. Raises NotFound."""
    with service.database.read() as session:
        dataset = lookup.find(session, reference, locked_too=True)
    return [_info(each) for each in _counted(service, _records_on(service, dataset.project, dataset.id))]


def _records_on(service: Service, project: str, dataset_id: str) -> Sequence[Try]:
    with service.database.read() as session:
        datasets = sharing_rows_with(session, project, dataset_id)
        return session.scalars(select(Try).where(Try.dataset_id.in_(datasets)).order_by(Try.serial)).all()


def _counted(service: Service, records: Sequence[Try]) -> list[_Counted]:
    runs_by_identity: dict[str, list[Try]] = {}
    for record in records:
        runs_by_identity.setdefault(record.identity, []).append(record)
    tries = []
    for runs in runs_by_identity.values():
        # A run that can still be opened, or else one that was finished, says most.
        runs.sort(key=lambda run: (run.job is None, not run.is_settled))
        record = runs[0]
        settled = next((run for run in runs if run.is_settled), None)
        scores = settled.scores if settled else next(filter(None, (leading_scores(service, run) for run in runs)), None)
        # An evaluation that was refused has shown nothing.
        if scores or record.job is not None or record.kind != Evaluation.KIND:
            tries.append(_Counted(record, scores, len(runs)))
    return tries


def _info(counted: _Counted) -> TryInfo:
    record = counted.record
    metric, leading = next(iter((counted.scores or {}).items()), (None, {}))
    return TryInfo(
        kind=cast(TryKind, record.kind),
        id=record.job_id,
        name=record.name,
        owner=record.owner,
        created=moment(record.created_at),
        deleted=record.job is None,
        model=record.model,
        dataset=record.dataset_name,
        target=json.loads(record.target),
        metric=metric,
        score=leading.get("value"),
        method=leading.get("method"),
        runs=counted.runs,
    )


def standing(service: Service, job_id: str, entry: int | None = None) -> Tries | None:
    """Where a job's try stands among those that have had results on its rows and target. None if it is not recorded."""
    with service.database.read() as session:
        of_job = select(Try).filter_by(job_id=job_id)
        reported = session.scalar(of_job if entry is None else of_job.filter_by(entry=entry))
    if reported is None:
        return None
    rivals = [
        record
        for record in _records_on(service, reported.project, reported.dataset_id)
        if record.target == reported.target and record.identity != reported.identity
    ]
    others = [each for each in _counted(service, rivals) if each.scores]
    if not others:
        return Tries()
    metric, leading = next(iter((leading_scores(service, reported) or {}).items()), ("", {}))
    # An experiment's mean over splits and a fitted model's one score are not the same thing.
    values = [each.value(metric) for each in others if each.record.kind == reported.kind]
    known = [value for value in values if value is not None]
    if not known or leading.get("value") is None:
        return Tries(len(others) + 1)
    is_best = leading["value"] <= min(known) if METRICS[metric].loss else leading["value"] >= max(known)
    return Tries(len(others) + 1, len(known) + 1, is_best)
