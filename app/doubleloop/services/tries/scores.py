"""A try's leading scores: from its job while that exists, and from its record once they are settled or it is gone."""

from contextlib import suppress
from typing import Any

from sqlalchemy import select, update
from sqlalchemy.exc import OperationalError

from doubleloop.errors import DoubleloopError
from doubleloop.results.answer.recommendation import Recommendation
from doubleloop.results.view import View, main_metric
from doubleloop.services import jobs
from doubleloop.services.context import Service
from doubleloop.services.experiments import definition
from doubleloop.services.results.stored_cells import StoredCells
from doubleloop.spec.base import is_printable
from doubleloop.store.models import Evaluation, EvaluationCell, Job, Try

# By metric, with the main one first: the best `value`, and the `method` that had it.
Leading = dict[str, dict[str, Any]]


def leading_scores(service: Service, record: Try) -> Leading | None:
    """Its best score in each metric, or None if it has had no results."""
    if record.job is None or record.is_settled:
        return record.scores
    try:
        return _current(service, record)[0]
    except DoubleloopError:  # Its job was just deleted.
        return record.scores


def _current(service: Service, record: Try) -> tuple[Leading | None, bool]:
    """The scores that its job has now, and whether they can no longer change."""
    if record.kind == Evaluation.KIND:
        with service.database.read() as session:
            findings = session.scalar(select(EvaluationCell.findings).filter_by(job=record.job))
        if findings is None:
            return None, False
        assert record.job is not None
        first = main_metric(definition.load(service, record.job).entries[record.entry])
        scores = sorted(findings["scores"], key=lambda score: score["metric"] != first)
        return {score["metric"]: {"value": score["value"], "method": record.name} for score in scores}, True
    view = View(StoredCells(service, record.job_id))
    key = ("leading scores", view.source.version, record.entry)
    # An external method's predictions can be replaced at any time.
    return service.verdicts.get(key, lambda: _of_experiment(view, record.entry)), view.complete and not view.external


def _of_experiment(view: View, index: int) -> Leading | None:
    entry = view.source.entries[index]
    scores = {}
    for metric in dict.fromkeys([main_metric(entry), *entry.metrics]):
        recommendation = Recommendation(view, entry, metric)
        if recommendation.candidates:
            best = recommendation.best
            scores[metric] = {"value": best.value, "method": best.track.spec.name}
    return scores or None


def keep_scores(service: Service, job_id: str) -> None:
    """Writes down the scores of a job and of all that was made from it: when it has ended, and before it is deleted."""
    with service.database.read() as session:
        serial = session.scalar(select(Job.serial).filter_by(id=job_id)) if is_printable(job_id) else None
        if serial is None:
            return
        family = select(Job.serial).where((Job.serial == serial) | jobs.descends_from(serial))
        records = session.scalars(select(Try).where(Try.job.in_(family), ~Try.is_settled)).all()
    for record in records:
        # On a full disk, people must still be able to delete.
        with suppress(DoubleloopError, OperationalError):
            scores, is_settled = _current(service, record)
            with service.database.write() as session:
                session.execute(
                    update(Try).filter_by(serial=record.serial).values(scores=scores, is_settled=is_settled)
                )
