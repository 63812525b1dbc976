"""The warnings that only an experiment's finished results can give.

A background thread stores them. Until it has, a status works them out for itself, and writes nothing.
"""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from sqlalchemy import select, update
from sqlalchemy.exc import OperationalError

from doubleloop.errors import DoubleloopError, quoted
from doubleloop.results.features.confounds import confound_warnings
from doubleloop.results.tuning.poor_choice import poor_choice
from doubleloop.results.view import View
from doubleloop.services.context import Service
from doubleloop.services.results.stored_cells import StoredCells
from doubleloop.services.tries.scores import keep_scores
from doubleloop.spec.base import Notice
from doubleloop.store.models import Experiment

log = logging.getLogger(__name__)

_PAUSE_SECONDS = 5


def is_pending(experiment: Experiment) -> bool:
    """Whether it has succeeded, and its review is not stored yet."""
    return experiment.status == "succeeded" and experiment.review is None


def review_of(service: Service, experiment: Experiment) -> list[Notice]:
    """Its stored review, or else a new one. No session may be open, as that can outlast a transaction."""
    if not is_pending(experiment):
        return [Notice(**warning) for warning in experiment.review or ()]
    try:
        return _reviewed(service, experiment.id)
    except (DoubleloopError, OperationalError):
        # A status must still be served if the experiment's data is unreadable.
        return []


def _reviewed(service: Service, id: str) -> list[Notice]:
    def review() -> list[Notice]:
        view = View(StoredCells(service, id))
        notices = []
        for track in view.tracks():
            of_track = confound_warnings(view, track)
            if message := poor_choice(view, track):
                of_track.insert(0, Notice(code="poor_choice", message=message))
            subject = f"Method {quoted(track.spec.name)} on dataset {quoted(track.entry.name)}"
            notices += [notice.about(subject) for notice in of_track]
        return notices

    return service.verdicts.get(id, review)


def store_reviews(service: Service) -> None:
    """Stores the review of each experiment that has succeeded since the last call."""
    with service.database.read() as session:
        pending = session.scalars(select(Experiment.id).filter_by(status="succeeded", review=None)).all()
    for id in pending:
        with suppress(DoubleloopError):
            review = [notice.model_dump() for notice in _reviewed(service, id)]
            keep_scores(service, id)
            with service.database.write() as session:
                session.execute(update(Experiment).filter_by(id=id).values(review=review))


@contextmanager
def reviewing(service: Service) -> Iterator[None]:
    """Stores reviews from a background thread while the context is open."""
    stopping = threading.Event()

    def run() -> None:
        while not stopping.wait(_PAUSE_SECONDS):
            try:
                with suppress(OperationalError):
                    store_reviews(service)
            except Exception:
                log.exception("An experiment could not be reviewed.")

    threading.Thread(target=run, daemon=True).start()
    try:
        yield
    finally:
        stopping.set()
