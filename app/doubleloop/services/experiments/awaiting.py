"""How many splits each external method of an experiment has been sent."""

from collections.abc import Iterator

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from doubleloop.errors import quoted
from doubleloop.learners.catalogue import is_external
from doubleloop.spec.base import Notice
from doubleloop.store.models import Job, OuterCell, Plan


def received_splits(session: Session, experiment: Job) -> dict[tuple[int, int], int]:
    """How many splits each external track has, by the positions of its entry and its method."""
    spec = experiment.spec
    methods = [index for index, method in enumerate(spec["methods"]) if is_external(method["estimator"])]
    if not methods:
        return {}
    query = select(OuterCell.entry, OuterCell.method, func.count()).filter_by(job=experiment.serial)
    counted = session.execute(query.where(OuterCell.method.in_(methods)).group_by(OuterCell.entry, OuterCell.method))
    counts = {(entry, method): count for entry, method, count in counted}
    entries = range(len(spec["datasets"]))
    return {(entry, method): counts.get((entry, method), 0) for entry in entries for method in methods}


def awaited(session: Session, experiment: Job) -> Iterator[tuple[str, Notice]]:
    """For each external track that lacks splits: its method's name, and a warning."""
    if not (received := received_splits(session, experiment)):
        return
    planned = dict(session.execute(select(Plan.entry, Plan.facts).filter_by(job=experiment.serial)).all())
    for (entry, index), count in received.items():
        dataset = experiment.spec["datasets"][entry]["name"]
        method = experiment.spec["methods"][index]["name"]
        if count < len(planned[entry]):
            message = (
                f"Method {quoted(method)} on dataset {quoted(dataset)} has predictions for {count} of "
                f"{len(planned[entry])} splits. Until the rest are sent, results that include it are incomplete."
            )
            yield method, Notice(code="awaiting_predictions", message=message)
