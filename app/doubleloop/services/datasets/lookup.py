"""Find, list, profile and delete datasets."""

from collections.abc import Iterator

from sqlalchemy import delete, select
from sqlalchemy.exc import IntegrityError
from sqlalchemy.orm import Session, undefer

from doubleloop.data.profile import ColumnProfile, profile_of
from doubleloop.errors import Conflict, Invalid, Locked, NotFound, listed, quoted, unknown
from doubleloop.services.access.keys import Caller
from doubleloop.services.context import Service
from doubleloop.services.datasets.info import DatasetInfo, dataset_info
from doubleloop.services.tries import recording
from doubleloop.spec.base import is_printable
from doubleloop.store.models import Dataset, Experiment, InProject, Plan
from doubleloop.store.projects import current_scope
from doubleloop.store.tables import open_table

_WHAT_A_LOCK_ALLOWS = (
    "It shows no values and trains nothing. Evaluate a final model on it, or use its development part."
)


def profile(service: Service, reference: str, start: int, limit: int) -> Iterator[tuple[int, ColumnProfile]]:
    """The position and profile of up to `limit` columns of a dataset, from the position `start` on."""
    with service.database.read() as session:
        table = open_table(service.database, find(session, reference))
    step = max(1_000_000 // table.rows, 1)
    for first in range(start, min(start + limit, len(table.columns)), step):
        held = table.holding(table.columns[first : min(first + step, start + limit)])
        yield from enumerate((profile_of(held, column) for column in held.columns), first)


def get(service: Service, reference: str) -> DatasetInfo:
    """The description of the dataset with this id or name. Raises NotFound if there is none."""
    with service.database.read() as session:
        return dataset_info(service, find(session, reference, locked_too=True))


def listing(
    service: Service, after: int, limit: int, *, newest_first: bool = False
) -> Iterator[tuple[int, DatasetInfo]]:
    """The serial number and description of up to `limit` datasets whose serial number is above `after`."""
    with service.database.read() as session:
        datasets = session.scalars(
            select(Dataset)
            .options(undefer("*"))
            .where(Dataset.serial > after, Dataset.name.is_not(None))
            .order_by(Dataset.serial.desc() if newest_first else Dataset.serial)
            .limit(limit)
        )
        return iter([(dataset.serial, dataset_info(service, dataset)) for dataset in datasets])


def remove(service: Service, reference: str, caller: Caller) -> None:
    """Delete a dataset. Raises Forbidden if the caller may not, and Conflict if an experiment uses it."""
    try:
        with service.database.deleting() as session:
            dataset = find(session, reference, locked_too=True)
            caller.require_owner(dataset.owner, "dataset")
            # A program that clears a name before it uploads must not delete another group's table.
            if reference != dataset.id and dataset.project != current_scope().working:
                cause = f"The dataset {quoted(reference)} is in the project {quoted(dataset.project)}."
                raise Conflict(f"{cause} To delete it, give its id or choose that project.")
            using = select(Experiment.name, Experiment.id).join(Plan).where(Plan.dataset == dataset.serial).distinct()
            if users := [f"{name[:50]} ({id})" for name, id in session.execute(using)]:
                raise Conflict(f"The dataset is used by the experiments {listed(users)}. Delete them first.")
            session.execute(delete(Dataset).where(Dataset.serial == dataset.serial))
            recording.forget_with(session, dataset)
    except IntegrityError:
        raise Conflict("An experiment that uses the dataset was just submitted. Delete it first.") from None


def find(session: Session, reference: str, beside: InProject | None = None, *, locked_too: bool = False) -> Dataset:
    """The stored dataset with this id, or else with this name. Raises NotFound if there is none.

    A name is looked up first in the project of `beside`, or without it in the one that the request works in.
    A locked cohort raises Locked. Only a caller that shows none of its rows, and trains on none, says `locked_too`.
    """
    if is_printable(reference):
        preferred = beside.project if beside else current_scope().working
        matches = select(Dataset).where((Dataset.id == reference) | (Dataset.name == reference))
        best = matches.order_by(Dataset.id != reference, Dataset.project != preferred).limit(1)
        if dataset := session.scalar(best):
            if dataset.id != reference and dataset.project != preferred:
                _check_unambiguous(session, reference)
            if dataset.locked and not locked_too:
                raise Locked(f"{quoted(dataset.name)} is a locked cohort. {_WHAT_A_LOCK_ALLOWS}")
            return dataset
    names = session.scalars(select(Dataset.name).order_by(Dataset.serial.desc()).limit(1000))
    raise NotFound(f"{unknown('dataset', reference, filter(None, names))} Otherwise upload it first.")


def _check_unambiguous(session: Session, name: str) -> None:
    projects = sorted(session.scalars(select(Dataset.project).filter_by(name=name)))
    if len(projects) > 1:
        cause = f"The projects {listed(projects)} each have a dataset {quoted(name)}."
        raise Conflict(f"{cause} Give its id, or choose a project.")


def find_in_request(
    session: Session, reference: str, beside: InProject | None = None, *, locked_too: bool = False
) -> Dataset:
    """The dataset that a request names in its field `dataset`. Raises Invalid, at that field, if there is none.

    `beside` is the dataset or job that it will be used with, whose project it must share.
    """
    try:
        dataset = find(session, reference, beside, locked_too=locked_too)
    except (NotFound, Locked) as error:
        raise Invalid.at("dataset", str(error)) from None
    if beside and dataset.project != beside.project:
        cause = f"This dataset is in the project {quoted(dataset.project)}, and the rest in {quoted(beside.project)}."
        raise Invalid.at("dataset", f"{cause} Nothing is made from two projects, so upload it to that one too.")
    return dataset
