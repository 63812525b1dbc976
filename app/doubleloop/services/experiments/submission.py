"""Validate and accept an experiment."""

import json
import secrets
from typing import Any

from pydantic import Field

from doubleloop.experiment.spec import ExperimentSpec
from doubleloop.learners.catalogue import is_external
from doubleloop.methods.spec import Method
from doubleloop.resampling.base import INNER_FOLDS
from doubleloop.services.context import Service
from doubleloop.services.estimates import Estimate, Workforce, shapes_of
from doubleloop.services.experiments.estimating import work_of
from doubleloop.services.experiments.plans import plan_rows
from doubleloop.services.experiments.resolve import Resolved, resolve_experiment
from doubleloop.services.experiments.searching import marker_hashes, searchable
from doubleloop.services.queue.accepting import NewJob, accept_once
from doubleloop.services.tries import recording
from doubleloop.stages import OF_EXPERIMENT
from doubleloop.stages.confound_check import RIVALS
from doubleloop.stages.out_of_fold import OutOfFoldStage
from doubleloop.store.models import Experiment, Marker
from doubleloop.tasks import METRICS


class Validation(Estimate):
    """What a spec would come to: its defaults, its size, its time and its warnings."""

    spec: dict[str, Any]
    cells: int
    fits: int = Field(description="As cells, but counting the fits on the folds of a calibration or threshold too.")


def validate(service: Service, given: ExperimentSpec) -> Validation:
    """Checks a spec as a submission would, and stores nothing."""
    resolved = resolve_experiment(service, given, preview=True)
    fits = 0
    for track in (each for each in resolved.tracks.values() if not (is_external(each.method) or each.members)):
        before = fits
        searched = (
            track.method.model_copy(update={"threshold": None}) if track.tunes_without_threshold else track.method
        )
        fits += track.order.cells * _fits_of_a_cell(
            searched, probabilities=METRICS[track.metrics[0]].needs == "probabilities"
        )
        fits += len(track.splits) * _fits_of_a_cell(track.method, probabilities=True)
        if track.method.confounds:
            # One rival is the method again without them, with a search of its own.
            fits += fits - before + len(track.splits) * (len(RIVALS) - 1)
        fits += OutOfFoldStage(track).cells * _fits_of_a_cell(searched, probabilities=True)
    return Validation(spec=resolved.spec, cells=resolved.cells, fits=fits, **dict(_estimate(service, resolved)))


def _estimate(service: Service, resolved: Resolved) -> Estimate:
    """The experiment's time, with all its warnings."""
    distributions = {name for track in resolved.tracks.values() for name in track.distributions()}
    workforce = Workforce.of(service, distributions, shortcuts=resolved.spec["shortcuts"])
    work = []
    for index, (posed, entry) in enumerate(zip(resolved.posed, resolved.entries, strict=True)):
        tracks = [track for (of_entry, _), track in resolved.tracks.items() if of_entry == index]
        work += work_of(posed.spec.name or "", entry, tracks, shapes_of(posed.problem, posed.table), workforce.trainer)
    estimate = workforce.estimate(work, 'ask for fewer candidates or splits, or give "auto" a budget_seconds')
    return estimate.model_copy(update={"warnings": estimate.warnings + resolved.notices})


def _fits_of_a_cell(method: Method, *, probabilities: bool) -> int:
    learned = method.threshold if method.threshold and method.threshold.is_learned else None
    calibration, threshold = (
        (wrapper.folds or INNER_FOLDS) + 1 if wrapper else 1 for wrapper in (method.calibration, learned)
    )
    if method.calibration and method.calibration.probabilities_only:
        return threshold + calibration if probabilities else threshold
    return threshold * calibration


def submit(service: Service, given: ExperimentSpec, owner: str | None, idempotency_key: str | None = None) -> str:
    """Accepts an experiment, and gives its id."""

    def make() -> NewJob:
        resolved = resolve_experiment(service, given)
        estimate = _estimate(service, resolved)
        id = f"ex_{secrets.token_hex(8)}"
        experiment = Experiment(
            id=id,
            search_text=searchable(id, given.name, *given.tags, *resolved.dataset_names),
            name=given.name,
            project=resolved.posed[0].dataset.project,
            spec=resolved.spec,
            webhook=given.webhook and given.webhook.model_dump(),
            warnings=[notice.model_dump() for notice in estimate.warnings],
            estimated_seconds=estimate.estimated_seconds,
        )
        plain = {key: item if isinstance(item, str) else json.dumps(item) for key, item in given.metadata.items()}
        markers = marker_hashes(given.tags, [f"{key}={text}" for key, text in plain.items()])
        tracks = {key: [stage(track) for stage in OF_EXPERIMENT] for key, track in resolved.tracks.items()}
        return NewJob(
            experiment,
            tracks,
            plan_rows(dict(enumerate(resolved.entries))) | {Marker: [{"hash": each} for each in markers]},
            recording.of_experiment(experiment, [entry.dataset for entry in resolved.posed]),
        )

    return accept_once(service, make, owner, idempotency_key, given.model_dump(exclude_unset=True))
