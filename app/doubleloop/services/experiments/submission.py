"""Validate and accept an experiment. Accepting is one commit, and never waits for the broker."""

import hashlib
import json
import secrets
from collections.abc import Callable, Iterable
from typing import Any

from pydantic import BaseModel, Field
from sqlalchemy import func, insert, select
from sqlalchemy.exc import IntegrityError
from sqlalchemy.orm import Session

from doubleloop.errors import Conflict, Invalid, TooMany
from doubleloop.learners import catalogue
from doubleloop.resampling.base import INNER_FOLDS
from doubleloop.services.context import Service
from doubleloop.services.experiments.resolve import Resolved, resolve_experiment
from doubleloop.services.experiments.spec import ExperimentSpec
from doubleloop.spec.base import Notice
from doubleloop.store.database import Now
from doubleloop.store.models import ACTIVE, Experiment, InnerFolds, Marker, Plan, Track, Unit
from doubleloop.tasks import METRICS
from doubleloop.tuning.spec import Method


class Validation(BaseModel):
    spec: dict[str, Any]
    cells: int
    fits: int = Field(description="As cells, but counting the fits on the folds of a calibration or threshold too.")
    warnings: list[Notice]


def validate(service: Service, given: ExperimentSpec) -> Validation:
    resolved = resolve_experiment(service, given)
    fits = 0
    for index, entry in enumerate(resolved.entries):
        tuning_metric = (resolved.spec["metrics"] or resolved.spec["datasets"][index]["metrics"])[0]
        for method, candidates in zip(resolved.methods, resolved.candidates, strict=True):
            inner = _fits_of_a_cell(method, probabilities=METRICS[tuning_metric].needs == "probabilities")
            fits += inner * candidates * sum(entry.inner.fold_counts)
            fits += _fits_of_a_cell(method, probabilities=True) * len(entry.outer.chosen)
    return Validation(spec=resolved.spec, cells=resolved.cells, fits=fits, warnings=resolved.notices)


def _fits_of_a_cell(method: Method, *, probabilities: bool) -> int:
    calibration, threshold = (
        (wrapper.folds or INNER_FOLDS) + 1 if wrapper else 1 for wrapper in (method.calibration, method.threshold)
    )
    if method.calibration and method.calibration.probabilities_only:
        return threshold + calibration * probabilities
    return threshold * calibration


def submit(service: Service, given: ExperimentSpec, owner: str | None, idempotency_key: str | None = None) -> str:
    webhook = given.webhook and given.webhook.model_dump()
    experiment = Experiment(id=f"ex_{secrets.token_hex(8)}", name=given.name, owner=owner, webhook=webhook)
    plain = {key: item if isinstance(item, str) else json.dumps(item) for key, item in given.metadata.items()}
    markers = marker_hashes(given.tags, [f"{key}={text}" for key, text in plain.items()])
    request = given.model_dump(exclude_unset=True)
    return accept_once(
        service, lambda: resolve_experiment(service, given), experiment, idempotency_key, request, markers
    )


def accept_once(
    service: Service,
    resolving: Callable[[], Resolved],
    experiment: Experiment,
    idempotency_key: str | None,
    request: object,
    markers: Iterable[str] = (),
) -> str:
    """Its id; or that of the one which this key and request made before."""
    if idempotency_key is not None:
        experiment.idempotency_hash, experiment.request_hash = (
            _hash([experiment.owner, idempotency_key]),
            _hash(request),
        )
    hashes = experiment.idempotency_hash, experiment.request_hash
    if earlier := _submitted_before(service, *hashes):
        return earlier
    try:
        _accept(service, resolving(), experiment, markers)
    except IntegrityError:
        if earlier := _submitted_before(service, *hashes):
            return earlier
        raise Conflict("A dataset or experiment that this needs was just deleted. Make it again.") from None
    return experiment.id


def _accept(service: Service, resolved: Resolved, experiment: Experiment, markers: Iterable[str]) -> None:
    experiment.status, experiment.total, experiment.created_at = "queued", resolved.cells, Now()
    experiment.spec = resolved.spec
    experiment.plugins = sorted({name for method in resolved.methods for name in catalogue.plugins_of(method)})
    experiment.warnings = [notice.model_dump() for notice in resolved.notices]
    sizes = [
        (entry, method, candidates * sum(planned.inner.fold_counts), len(planned.outer.chosen))
        for entry, planned in enumerate(resolved.entries)
        for method, candidates in enumerate(resolved.candidates)
    ]
    with service.database.write() as session:
        check_room(service, session)
        session.add(experiment)
        session.flush()
        session.add_all(Marker(experiment=experiment.serial, hash=each) for each in markers)
        _store_splits(session, experiment.serial, resolved)
        open_tracks(session, experiment.serial, sizes)
    service.work_may_be_ready.set()


def check_room(service: Service, session: Session) -> None:
    active = session.scalar(select(func.count()).where(Experiment.status.in_(ACTIVE))) or 0
    if active >= service.settings.max_active_experiments:
        raise TooMany(f"{active} experiments are queued or running, which is the limit. Wait, or cancel some.")


def marker_hashes(tags: Iterable[str], metadata: Iterable[str]) -> set[str]:
    return {_hash(["tag", tag]) for tag in tags} | {_hash(["metadata", item]) for item in metadata}


def _hash(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def _submitted_before(service: Service, key_hash: str | None, request_hash: str | None) -> str | None:
    if key_hash is None:
        return None
    with service.database.read() as session:
        earlier = session.scalar(select(Experiment).where(Experiment.idempotency_hash == key_hash))
    if earlier and earlier.request_hash != request_hash:
        raise Invalid.at((), f"This Idempotency-Key was used for {earlier.id}, which has another spec. Use a new key.")
    return earlier.id if earlier else None


def open_tracks(session: Session, experiment: int, sizes: list[tuple[int, int, int, int]]) -> None:
    """`sizes` holds the entry, the method, and the numbers of inner and outer cells."""
    tracks: list[dict[str, Any]] = []
    units: list[dict[str, Any]] = []
    for entry, method, inner, outer in sizes:
        track = {"experiment": experiment, "entry": entry, "method": method}
        tracks.append({**track, "inner_total": inner, "outer_total": outer, "tuned_splits": 0 if inner else outer})
        stages = [(False, inner), (True, outer)]
        units += [{**track, "is_outer": is_outer, "start": 0, "stop": cells} for is_outer, cells in stages if cells]
    session.execute(insert(Track), tracks)
    session.execute(insert(Unit), units)


def _store_splits(session: Session, experiment: int, resolved: Resolved) -> None:
    for index, entry in enumerate(resolved.entries):
        key = {"experiment": experiment, "entry": index}
        facts = [
            [item.split, item.train_rows, item.test_rows, item.same_as, folds]
            for item, folds in zip(entry.outer.chosen, entry.inner.fold_counts, strict=True)
        ]
        plan = {**key, "dataset": entry.serial, "facts": facts, "splits": entry.outer.splits.to_bytes()}
        session.execute(insert(Plan), plan | {"fingerprint": entry.problem.fingerprint()})
        if built := [{**key, "split": split, "folds": folds.to_bytes()} for split, folds in entry.inner.built.items()]:
            session.execute(insert(InnerFolds), built)
