"""What an experiment's status says."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel, Field

from doubleloop.errors import listed, quoted
from doubleloop.services.context import moment
from doubleloop.services.queue.sizing import seconds_left
from doubleloop.spec.base import Notice
from doubleloop.store.models import ACTIVE, Experiment, Track

Status = Literal["queued", "running", "succeeded", "failed", "cancelled"]

WORKER_REMEDY = "Start one with `doubleloop worker`, or look at the log of one that should be running."
# Kept among an experiment's stored warnings once its results have been reviewed, and never shown.
REVIEWED = {"code": "reviewed", "message": ""}


class Progress(BaseModel):
    done: int
    total: int


class MissingResult(BaseModel):
    dataset: str
    method: str
    reason: str


class ExperimentInfo(BaseModel):
    id: str
    name: str
    status: Status
    owner: str | None
    tags: list[str]
    metadata: dict[str, Any]
    progress: Progress
    failed_cells: int
    reused_cells: int
    seconds_left: float | None = Field(description="An estimate. Null until each method has been timed.")
    without_results: list[MissingResult] = Field(description="Methods that failed on every split of a dataset.")
    warnings: list[Notice]
    error: str | None
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None
    versions: dict[str, str] | None
    spec: dict[str, Any]


def describe(experiment: Experiment, tracks: Sequence[Track], slots: float) -> ExperimentInfo:
    """`slots` is this experiment's share of the live workers that can run it."""
    spec = experiment.spec
    missing, urgent, other = [], [], []
    for track in tracks:
        dataset, method = spec["datasets"][track.entry]["name"], spec["methods"][track.method]["name"]
        subject = f"Method {quoted(method)} on dataset {quoted(dataset)}"
        if track.outer_failed == track.outer_total:
            missing.append(MissingResult(dataset=dataset, method=method, reason=track.first_error or ""))
            urgent.append(Notice(code="no_results", message=f"{subject} has no results. {track.first_error}"))
        elif track.inner_failed or track.outer_failed:
            counts = f"{track.inner_failed} inner cells and {track.outer_failed} of {track.outer_total} splits failed"
            urgent.append(Notice(code="failed_cells", message=f"{subject}: {counts}. {track.first_error}"))
        for note, cells in sorted(track.notes.items()):
            code, _, message = note.partition(":")
            other.append(Notice(code=code, message=f"{subject}, in {cells} cells: {message}"))
    if experiment.status in ACTIVE and not slots:
        able = f" that has the plug-in {listed(experiment.plugins)}" if experiment.plugins else ""
        message = f"No worker{able} is alive, so the experiment waits. {WORKER_REMEDY}"
        urgent.append(Notice(code="no_workers", message=message))
    stored = [warning for warning in experiment.warnings if warning != REVIEWED]
    work = seconds_left(tracks) if experiment.status == "running" and slots else None
    return ExperimentInfo(
        id=experiment.id,
        name=experiment.name,
        status=experiment.status,
        owner=experiment.owner,
        tags=spec["tags"],
        metadata=spec["metadata"],
        progress=Progress(done=max(experiment.done, experiment.done_before_restart), total=experiment.total),
        failed_cells=experiment.failed,
        reused_cells=experiment.reused,
        seconds_left=None if work is None else round(work / slots, 1),
        without_results=missing,
        warnings=[*sorted(urgent, key=lambda notice: notice.code != "no_results"), *stored, *other],
        error=experiment.error,
        created_at=moment(experiment.created_at),
        started_at=moment(experiment.started_at) if experiment.started_at else None,
        finished_at=moment(experiment.finished_at) if experiment.finished_at else None,
        versions=experiment.versions,
        spec=spec,
    )
