"""Fetch from the database what it takes to apply a fitted final model."""

from dataclasses import replace

from sqlalchemy import select
from sqlalchemy.orm import undefer

from doubleloop.errors import NotFound
from doubleloop.learners import catalogue
from doubleloop.learners.terms import Terms
from doubleloop.methods.spec import ResolvedMethod
from doubleloop.prediction.cohort import Cohort
from doubleloop.prediction.findings import Validation
from doubleloop.prediction.lineage import Update
from doubleloop.prediction.training import Training
from doubleloop.services.datasets import lookup as datasets
from doubleloop.services.experiments.definition import Entry
from doubleloop.spec.roles import Roles
from doubleloop.store.database import Database
from doubleloop.store.models import Dataset, FinalFit, FinalModel, Job
from doubleloop.store.tables import open_table


def with_needed_columns(entry: Entry, cell: FinalFit | None) -> Entry:
    """A final model's entry, with only the features that its fit has kept."""
    if cell is None or cell.terms is None:
        return entry
    columns = entry.problem.columns
    needed = {columns[place].name for place in Terms.from_bytes(cell.terms).columns.tolist()}
    stratum = fitted_method(entry, cell.method, cell).strata
    features = [column for column in entry.problem.features if column.name in needed or column.name == stratum]
    return entry.posing(replace(entry.problem, features=features, stratum=stratum))


def fitted_method(entry: Entry, method: int, cell: FinalFit | None) -> ResolvedMethod:
    """The method at this position; or the member that its final fit has chosen, if it chooses one."""
    chosen = cell.params.get("method") if cell and cell.params else None
    return next((each for each in entry.methods if each.name == chosen), entry.methods[method])


def has_exact_score(method: ResolvedMethod, entry: Entry) -> bool:
    """Whether a linear model of this method has for its score the predicted number, or the logit of the risk."""
    learner = catalogue.estimators().get(method.estimator)
    return not entry.problem.classes or bool(learner and learner.gives_log_odds and not method.calibration)


def updates_of(model: Job) -> list[Update]:
    """The updates that made this model from one that was fitted, oldest first."""
    return [Update(**update) for update in (model.spec or {}).get("updates", ())]


def training_of(entry: Entry) -> Training:
    """How the table of a final model's entry was read and posed."""
    return Training.of(entry.table, entry.problem, entry.spec, entry.dataset.description["read_as"], entry.metrics)


def cohort_of(database: Database, dataset: Dataset) -> Cohort:
    """A stored dataset, to score a model on. Its columns are fetched as they are asked for."""
    description = dataset.description
    codes = {warning["code"] for warning in description["warnings"]}
    return Cohort(
        dataset.name or "", open_table(database, dataset), Roles(**dataset.roles), description["read_as"], codes
    )


def validation_of(database: Database, entry: Entry, method: int, dataset_id: str) -> Validation:
    """All that scoring the final model of this entry on a dataset takes, in memory. Raises NotFound."""
    with database.read() as session:
        job = session.get(FinalModel, entry.job, options=[undefer(FinalModel.spec)])
        cell = session.get(FinalFit, (entry.job, entry.index, method), options=[undefer(FinalFit.file)])
        dataset = datasets.find(session, dataset_id, locked_too=True)
        used = [update.dataset_id for update in updates_of(job)] if job else []
        updated_on = session.scalars(select(Dataset).options(undefer("*")).where(Dataset.id.in_(used))).all()
    if job is None or cell is None or cell.file is None:
        raise NotFound("The model was deleted while it was being evaluated.")
    training = training_of(with_needed_columns(entry, cell))
    cohort, *of_updates = (cohort_of(database, each).detached(training) for each in (dataset, *updated_on))
    return Validation(cell.file, job.versions, training, cohort, of_updates)
