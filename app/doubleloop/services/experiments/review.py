"""Warnings that only an experiment's finished results can give.

They are worked out when its status is first read after the end, and stored, so later polls cost nothing more.
"""

from contextlib import suppress
from typing import Any

from sqlalchemy.exc import OperationalError

from doubleloop.errors import DoubleloopError, quoted
from doubleloop.services.context import Service
from doubleloop.services.experiments.lookup import find
from doubleloop.services.experiments.status import REVIEWED
from doubleloop.services.results.confounds import confound_warnings
from doubleloop.services.results.diagnosis import poor_choice
from doubleloop.services.results.view import Filters, View
from doubleloop.spec.base import Notice
from doubleloop.store.models import Experiment
from doubleloop.tasks import METRICS


def is_due(experiment: Experiment) -> bool:
    """Whether it has succeeded, has confounds or may have been tuned on a ranking metric, and is not reviewed."""
    if experiment.status != "succeeded" or REVIEWED in experiment.warnings:
        return False
    spec = experiment.spec
    first = (name for entry in spec["datasets"] for name in (entry.get("metrics") or spec.get("metrics") or [])[:1])
    has_confounds = any(method.get("confounds") for method in spec["methods"])
    return has_confounds or any(name in METRICS and METRICS[name].is_ranking for name in first)


def reviewed_warnings(service: Service, experiment: Experiment) -> list[Any]:
    """Its stored warnings, with those of the review. If they cannot be stored now, a later call tries again."""
    warnings = experiment.warnings
    # A status must still be served if the experiment's data is unreadable, or the disk is full.
    with suppress(DoubleloopError, OperationalError):
        view = View(service, experiment.id, Filters())
        found = []
        for track in view.tracks():
            poor = [Notice(code="poor_choice", message=message)] if (message := poor_choice(view, track)) else []
            subject = f"Method {quoted(track.names['method'])} on dataset {quoted(track.entry.name)}"
            found += [notice.about(subject).model_dump() for notice in poor + confound_warnings(view, track)]
        warnings = [*found, *warnings, REVIEWED]
        with service.database.write() as session:
            # As they are now, since another request may have added to them.
            if REVIEWED not in (locked := find(session, experiment.id, lock=True)).warnings:
                locked.warnings = [*found, *locked.warnings, REVIEWED]
    return warnings
