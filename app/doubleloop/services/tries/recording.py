"""Record a try with its job, and forget it with the last dataset that holds its rows."""

import json
from collections.abc import Sequence
from typing import Any

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from doubleloop.data.table import Table
from doubleloop.services.datasets.sources import sharing_rows_with
from doubleloop.services.queue.accepting import digest
from doubleloop.spec.roles import Roles, outcome_names
from doubleloop.store.models import Dataset, DatasetSource, Evaluation, Experiment, FinalModel, Job, Try

# All else in a spec, such as its name and its tags, changes no score.
_DECIDES_THE_SCORES = ("methods", "metrics", "outer", "inner", "seed")


def of_experiment(experiment: Experiment, datasets: Sequence[Dataset]) -> list[Try]:
    """The tries of a new experiment: one for each of its entries, whose datasets these are."""
    spec = experiment.spec
    tries = []
    for index, (entry, dataset) in enumerate(zip(spec["datasets"], datasets, strict=True)):
        design = {name: entry.get(name) or spec.get(name) for name in _DECIDES_THE_SCORES}
        posed = {name: value for name, value in entry.items() if name not in ("dataset", "name")}
        # The same spec says nothing of the predictions that will be sent for it.
        unseen = experiment.id if any(method["estimator"] == "external" for method in spec["methods"]) else None
        identity = digest([dataset.content_hash, _without_nulls(posed | design), unseen])
        roles = Roles(target=entry["target"], time=entry.get("time"))
        tries.append(_new_try(experiment, index, dataset, roles, name=experiment.name, identity=identity))
    return tries


def _without_nulls(value: Any) -> Any:
    """A later release adds fields to a spec, which are null where they are not used."""
    if isinstance(value, dict):
        return {name: _without_nulls(item) for name, item in value.items() if item is not None}
    return [_without_nulls(item) for item in value] if isinstance(value, list) else value


def of_evaluation(
    evaluation: Evaluation, model: FinalModel, fit_key: bytes | None, trained: Roles, cohort: Dataset, table: Table
) -> Try:
    """The try of a new evaluation on the cohort and its table. `fit_key` is equal for models fitted alike."""
    has_same_names = set(outcome_names(trained)) <= table.by_name.keys()
    roles = trained if has_same_names else Roles(**cohort.roles)
    identity = digest([cohort.content_hash, cohort.roles, fit_key.hex() if fit_key else model.id])
    return _new_try(evaluation, model.entry, cohort, roles, name=model.name, identity=identity, model=model.id)


def _new_try(job: Job, entry: int, dataset: Dataset, roles: Roles, **more: Any) -> Try:
    return Try(
        project=dataset.project,
        job_id=job.id,
        kind=job.KIND,
        entry=entry,
        dataset_id=dataset.id,
        dataset_name=dataset.name,
        target=json.dumps(sorted(outcome_names(roles))),
        **more,
    )


def forget_with(session: Session, deleted: Dataset) -> None:
    """Removes what no stored dataset is related to any more, once this one is deleted."""
    for id in sharing_rows_with(session, deleted.project, deleted.id):
        related = sharing_rows_with(session, deleted.project, id)
        stored = set(session.scalars(select(Dataset.id).where(Dataset.id.in_(related))))
        has_tries = session.scalar(select(Try.serial).filter_by(dataset_id=id).limit(1)) is not None
        if id not in stored and not (stored and has_tries):
            session.execute(delete(Try).filter_by(dataset_id=id))
            session.execute(delete(DatasetSource).filter_by(dataset_id=id))
