"""What the status of an experiment, or of any other job, says."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import groupby
from typing import Any, Literal

from pydantic import BaseModel, Field
from sqlalchemy import bindparam, func, select
from sqlalchemy.orm import Session

from doubleloop.errors import listed, quoted
from doubleloop.services.context import moment
from doubleloop.services.experiments.awaiting import awaited
from doubleloop.services.queue.sizing import seconds_left
from doubleloop.services.queue.workers import LIVE_SLOTS, live_workers
from doubleloop.spec.base import Notice
from doubleloop.store.models import ACTIVE, Analysis, Experiment, Job, StageProgress

Status = Literal["queued", "running", "succeeded", "failed", "cancelled"]
WORKER_REMEDY = "Start one with `doubleloop worker`, or look at the log of one that should be running."
# Stands among an experiment's stored warnings once `review.py` has added its own, and is never shown.
REVIEWED = {"code": "reviewed", "message": ""}

_STAGES = select(StageProgress).where(StageProgress.job.in_(bindparam("serials"))).order_by(*StageProgress.ORDER)
_SLOTS_AND_SHARERS = select(LIVE_SLOTS, select(func.count()).where(Job.status.in_(ACTIVE)).scalar_subquery())


class Progress(BaseModel):
    """Committed cells, and all cells."""

    done: int
    total: int


class MissingResult(BaseModel):
    """A method that failed on every split of a dataset."""

    dataset: str
    method: str
    reason: str


class ExperimentInfo(BaseModel):
    """An experiment's status, warnings and spec."""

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
    awaiting: list[str] = Field([], description="External methods whose predictions lack some splits.")
    warnings: list[Notice]
    error: str | None
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None
    versions: dict[str, str] | None
    spec: dict[str, Any]


@dataclass(frozen=True)
class Standing:
    """How far a job has come, and what has gone wrong."""

    progress: Progress
    seconds_left: float | None
    without_results: list[MissingResult]
    warnings: list[Notice]


def describe(session: Session, experiments: Sequence[Experiment]) -> list[ExperimentInfo]:
    """The status of each."""
    lacking = {each.serial: list(awaited(session, each)) for each in experiments}
    return [
        ExperimentInfo(
            **{name: getattr(each, name) for name in ("id", "name", "status", "owner", "error", "versions", "spec")},
            **vars(standing) | {"warnings": standing.warnings + [notice for _, notice in lacking[each.serial]]},
            awaiting=list(dict.fromkeys(name for name, _ in lacking[each.serial])),
            tags=each.spec["tags"],
            metadata=each.spec["metadata"],
            failed_cells=each.failed,
            reused_cells=each.reused,
            created_at=moment(each.created_at),
            started_at=moment(each.started_at) if each.started_at else None,
            finished_at=moment(each.finished_at) if each.finished_at else None,
        )
        for each, standing in zip(experiments, standings(session, [(e, e.spec) for e in experiments]), strict=True)
    ]


def standings(session: Session, jobs: Sequence[tuple[Job, dict[str, Any]]]) -> list[Standing]:
    """Of jobs, each with the spec that names its datasets and methods."""
    stages = defaultdict(list)
    for stage in session.scalars(_STAGES, {"serials": [job.serial for job, _ in jobs]}):
        stages[stage.job].append(stage)
    share = 0.0
    workers = None
    if active := [job for job, _ in jobs if job.status in ACTIVE]:
        slots, sharers = session.execute(_SLOTS_AND_SHARERS).one()
        share = slots / max(sharers, 1)
        workers = live_workers(session) if any(job.plugins for job in active) else None

    def slots_for(job: Job) -> float:
        return share if workers is None or any(worker.can_run(None, job.plugins) for worker in workers) else 0

    return [_standing(job, spec, stages[job.serial], slots_for(job)) for job, spec in jobs]


def _standing(job: Job, spec: dict[str, Any], stages: Sequence[StageProgress], slots: float) -> Standing:
    """`slots` is this job's share of the live workers that can run it."""
    missing = []
    urgent = []
    other = []
    for (entry, index), of_track in groupby(stages, lambda stage: (stage.entry, stage.method)):
        *earlier, last = own = list(of_track)
        dataset = spec["datasets"][entry]["name"]
        method = spec["methods"][index]["name"]
        subject = f"Method {quoted(method)} on dataset {quoted(dataset)}"
        error = next((stage.first_error for stage in own if stage.first_error), "")
        if last.failed == last.total:
            missing.append(MissingResult(dataset=dataset, method=method, reason=error))
            urgent.append(Notice(code="no_results", message=f"{subject} has no results. {error}"))
        elif any(stage.failed for stage in own):
            counts = (
                f"{sum(stage.failed for stage in earlier)} inner cells and {last.failed} of {last.total} splits failed"
            )
            counts = f"{last.failed} of {last.total} cells failed" if job.kind == Analysis.KIND else counts
            urgent.append(Notice(code="failed_cells", message=f"{subject}: {counts}. {error}"))
        for note, cells in sorted(sum((Counter(stage.notes) for stage in own), Counter[str]()).items()):
            code, _, message = note.partition(":")
            other.append(Notice(code=code, message=f"{subject}, in {cells} cells: {message}"))
    if job.status in ACTIVE and not slots:
        able = f" that has {listed(job.plugins)} installed" if job.plugins else ""
        urgent.append(
            Notice(code="no_workers", message=f"No worker{able} is alive, so the {job.kind} waits. {WORKER_REMEDY}")
        )
    stored = [
        notice.model_copy(update={"message": f"{notice.message} That happened {times} times."}) if times > 1 else notice
        for notice, times in Counter(Notice(**warning) for warning in job.warnings if warning != REVIEWED).items()
    ]
    work = seconds_left(stages) if job.status == "running" and slots else None
    return Standing(
        Progress(done=max(job.done, job.done_before_restart), total=job.total),
        None if work is None else round(work / slots, 1),
        missing,
        [*sorted(urgent, key=lambda notice: notice.code != "no_results"), *stored, *other],
    )
