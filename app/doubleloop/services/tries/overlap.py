"""Warn where the rows of a locked cohort are used through another dataset."""

from collections.abc import Sequence

from sqlalchemy import select
from sqlalchemy.orm import Session

from doubleloop.errors import listed
from doubleloop.services.datasets.sources import Holding, holdings_of, overlapping
from doubleloop.spec.base import Notice
from doubleloop.store.models import Dataset, Experiment, Try

SEEN_BEFORE = "seen_before"


def of_earlier_use(session: Session, project: str, holdings: Sequence[Holding]) -> list[Notice]:
    """The warning that experiments have had some of these rows, which are locked or about to be."""
    on_these_rows = Try.dataset_id.in_(overlapping(session, project, holdings))
    query = select(Try.job_id, Try.name).where(on_these_rows, Try.kind == Experiment.KIND).order_by(Try.serial)
    experiments = dict(session.execute(query).tuples().all())
    if not experiments:
        return []
    which = "An experiment has" if len(experiments) == 1 else f"{len(experiments):,} experiments have"
    names = listed((f"{name[:50]} ({id})" for id, name in experiments.items()), 3)
    message = f"{which} already seen rows of the locked cohort, through another dataset: {names}."
    return [Notice(code=SEEN_BEFORE, message=f"{message} Its scores are then no independent test.")]


def of_locked_rows(session: Session, dataset: Dataset) -> list[Notice]:
    """The warning that an open dataset, such as the one that was divided, holds rows of a locked cohort."""
    on_its_rows = Dataset.id.in_(overlapping(session, dataset.project, holdings_of(session, dataset.id)))
    cohorts = session.scalars(select(Dataset.name).where(on_its_rows, Dataset.locked).order_by(Dataset.serial)).all()
    if dataset.locked or not cohorts:
        return []
    message = (
        f"This dataset holds rows of the locked cohort {listed(cohorts, 3)}. An experiment on it sees them, and the "
        "cohort's evaluations will then say so. To keep them unseen, use the development part."
    )
    return [Notice(code="holds_locked_rows", message=message)]
