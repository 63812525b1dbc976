"""What the status of an experiment, or of any other job, says."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import groupby
from typing import Any, Literal

from pydantic import BaseModel, Field
from sqlalchemy import bindparam, func, select
from sqlalchemy.orm import Session

from doubleloop.costs.advice import FORECASTS
from doubleloop.errors import listed, quoted
from doubleloop.services.context import moment
from doubleloop.services.experiments.awaiting import awaited
from doubleloop.services.queue.sizing import seconds_left
from doubleloop.services.queue.workers import LIVE_SLOTS, live_workers
from doubleloop.spec.base import Notice
from doubleloop.store.models import ACTIVE, Analysis, Experiment, Job, StageProgress
from doubleloop.store.projects import ACROSS_PROJECTS

Status = Literal["queued", "running", "succeeded", "failed", "cancelled"]
WORKER_REMEDY = "Start one with `doubleloop worker`, or look at the log of one that should be running."
OF_MISSING_RESULTS = ("no_results", "failed_cells")

_STAGES = select(StageProgress).where(StageProgress.job.in_(bindparam("serials"))).order_by(*StageProgress.ORDER)
_SHARERS = select(func.count()).where(Job.status.in_(ACTIVE)).scalar_subquery()
# All projects share the workers, so the time left depends on them all.
_SLOTS_AND_SHARERS = select(LIVE_SLOTS, _SHARERS).execution_options(**ACROSS_PROJECTS)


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
    project: str
    tags: list[str]
    metadata: dict[str, Any]
    progress: Progress
    failed_cells: int
    reused_cells: int
    estimated_seconds: float | None = Field(description="The whole time, as it was estimated at submission.")
    seconds_left: float | None = Field(description="From that estimate, and once each method is timed, from its times.")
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
class JobState:
    """How far a job has come, and what has gone wrong."""

    progress: Progress
    seconds_left: float | None
    without_results: list[MissingResult]
    warnings: list[Notice]


def describe(session: Session, experiments: Sequence[Experiment]) -> list[ExperimentInfo]:
    """The status of each experiment, without its review."""
    states = job_states(session, [(experiment, experiment.spec) for experiment in experiments])
    return [_info(session, experiment, state) for experiment, state in zip(experiments, states, strict=True)]


def _info(session: Session, experiment: Experiment, state: JobState) -> ExperimentInfo:
    lacking = list(awaited(session, experiment))
    return ExperimentInfo(
        id=experiment.id,
        name=experiment.name,
        status=experiment.status,
        owner=experiment.owner,
        project=experiment.project,
        tags=experiment.spec["tags"],
        metadata=experiment.spec["metadata"],
        progress=state.progress,
        failed_cells=experiment.failed,
        reused_cells=experiment.reused,
        estimated_seconds=experiment.estimated_seconds,
        seconds_left=state.seconds_left,
        without_results=state.without_results,
        awaiting=list(dict.fromkeys(method for method, _ in lacking)),
        warnings=state.warnings + [notice for _, notice in lacking],
        error=experiment.error,
        created_at=moment(experiment.created_at),
        started_at=moment(experiment.started_at) if experiment.started_at else None,
        finished_at=moment(experiment.finished_at) if experiment.finished_at else None,
        versions=experiment.versions,
        spec=experiment.spec,
    )


def job_states(session: Session, jobs: Sequence[tuple[Job, dict[str, Any]]]) -> list[JobState]:
    """The state of each job, which comes with the spec that names its datasets and methods."""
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

    return [_state(job, spec, stages[job.serial], slots_for(job)) for job, spec in jobs]


def _state(job: Job, spec: dict[str, Any], stages: Sequence[StageProgress], slots: float) -> JobState:
    """The state of a job, whose share of the live workers that can run it is `slots`."""
    missing = []
    of_no_results = []
    of_failures = []
    of_fits: list[Notice] = []
    for (entry, position), grouped in groupby(stages, lambda stage: (stage.entry, stage.method)):
        of_track = list(grouped)
        dataset = spec["datasets"][entry]["name"]
        method = spec["methods"][position]["name"]
        subject = f"Method {quoted(method)} on dataset {quoted(dataset)}"
        error = next((stage.first_error for stage in of_track if stage.first_error), "")
        if of_track[-1].failed == of_track[-1].total:
            missing.append(MissingResult(dataset=dataset, method=method, reason=error))
            of_no_results.append(Notice(code="no_results", message=f"{subject} has no results. {error}"))
        elif any(stage.failed for stage in of_track):
            of_failures.append(Notice(code="failed_cells", message=f"{subject}: {_failures(job, of_track)}. {error}"))
        of_fits += _notes(subject, of_track)
    warnings = [*of_no_results, *of_failures, *_of_no_workers(job, slots), *_stored_warnings(job), *of_fits]
    progress = Progress(done=max(job.done, job.done_before_restart), total=job.total)
    return JobState(progress, _seconds_left(job, stages, slots), missing, warnings)


def _seconds_left(job: Job, stages: Sequence[StageProgress], slots: float) -> float | None:
    if job.status != "running" or not slots:
        return None
    if (work := seconds_left(stages)) is not None:
        return round(work / slots, 1)
    # An estimate that the job has outlasted says nothing more.
    left = (job.estimated_seconds or 0) - job.seconds / slots
    return round(left, 1) if left > 0 else None


def _failures(job: Job, stages: Sequence[StageProgress]) -> str:
    *earlier, last = stages
    if job.kind == Analysis.KIND:
        return f"{last.failed} of {last.total} cells failed"
    return f"{sum(stage.failed for stage in earlier)} inner cells and {last.failed} of {last.total} splits failed"


def _notes(subject: str, stages: Sequence[StageProgress]) -> Iterator[Notice]:
    """What a track's fits warned of, each once with its number of cells."""
    counts: Counter[str] = Counter()
    for stage in stages:
        counts.update(stage.notes)
    for note, cells in sorted(counts.items()):
        code, _, message = note.partition(":")
        yield Notice(code=code, message=f"{subject}, in {cells} cells: {message}")


def _of_no_workers(job: Job, slots: float) -> Iterator[Notice]:
    if job.status in ACTIVE and not slots:
        able = f" that has {listed(job.plugins)} installed" if job.plugins else ""
        yield Notice(code="no_workers", message=f"No worker{able} is alive, so the {job.kind} waits. {WORKER_REMEDY}")


def _stored_warnings(job: Job) -> Iterator[Notice]:
    for notice, times in Counter(Notice(**warning) for warning in job.warnings).items():
        if notice.code in FORECASTS and job.status not in ACTIVE:
            continue
        if times > 1:
            yield notice.model_copy(update={"message": f"{notice.message} That happened {times} times."})
        else:
            yield notice
