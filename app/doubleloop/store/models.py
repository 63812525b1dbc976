"""The schema. Times are seconds since 1970 by the database's clock. JSON is not JSONB, which would reorder keys."""

from typing import Any, ClassVar

from sqlalchemy import (
    JSON,
    BigInteger,
    Double,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Text,
    UniqueConstraint,
)
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column

Json = dict[str, Any]
JsonList = list[Any]

ACTIVE = ("queued", "running")
DEFAULT_PROJECT = "default"
_SERIAL = BigInteger().with_variant(Integer(), "sqlite")


class Base(DeclarativeBase):
    """The base of every table, with the rules that name constraints."""

    metadata = MetaData(
        naming_convention={
            "pk": "pk_%(table_name)s",
            "fk": "fk_%(table_name)s_%(column_0_name)s",
            "uq": "uq_%(table_name)s_%(column_0_name)s",
            "ix": "ix_%(table_name)s_%(column_0_name)s",
        }
    )
    type_annotation_map: ClassVar = {
        str: Text,
        float: Double,
        bytes: LargeBinary,
        Json: JSON(none_as_null=True),
        JsonList: JSON(none_as_null=True),
    }


def _of_job(*, primary_key: bool = True) -> Mapped[int]:
    return mapped_column(_SERIAL, ForeignKey("jobs.serial", ondelete="CASCADE"), primary_key=primary_key)


class InProject:
    """The mixin of a table whose rows each belong to a project. `store/projects.py` hides them from the others."""

    # It has no default, so whoever makes a row must give it: the project of what the row is made from.
    project: Mapped[str] = mapped_column(Text)


class Dataset(InProject, Base):
    """An uploaded table's roles, columns and description. Its values are in chunks."""

    __tablename__ = "datasets"
    __table_args__: Any = (UniqueConstraint("name", "project"), {"sqlite_autoincrement": True})

    serial: Mapped[int] = mapped_column(_SERIAL, primary_key=True)
    id: Mapped[str] = mapped_column(unique=True)
    # Null until all its chunks are written.
    name: Mapped[str | None]
    # Of the bytes and options, to recognise the same upload again.
    upload_hash: Mapped[str]
    owner: Mapped[str | None]
    content_hash: Mapped[str]
    rows: Mapped[int]
    roles: Mapped[Json]
    description: Mapped[Json]
    created_at: Mapped[float]
    columns: Mapped[JsonList] = mapped_column(deferred=True)
    # Whether it was held back, and so can only evaluate a final model.
    locked: Mapped[bool] = mapped_column(default=False)


class DatasetSource(InProject, Base):
    """The rows of one source that a dataset holds, as `services/datasets/sources.py` describes them."""

    __tablename__ = "dataset_sources"

    serial: Mapped[int] = mapped_column(_SERIAL, primary_key=True)
    # It outlasts the dataset for as long as the tries on that do.
    dataset_id: Mapped[str] = mapped_column(index=True)
    source: Mapped[str] = mapped_column(index=True)
    source_rows: Mapped[int]
    # In the form of `arrays.pack`. Null for all the rows, in order.
    numbers: Mapped[bytes | None]


class DatasetChunk(Base):
    """A part of a dataset's values, in the form of `data/table.py`."""

    __tablename__ = "dataset_chunks"

    dataset: Mapped[int] = mapped_column(_SERIAL, ForeignKey("datasets.serial", ondelete="CASCADE"), primary_key=True)
    position: Mapped[int] = mapped_column(primary_key=True)
    data: Mapped[bytes]


class Job(InProject, Base):
    """Work on the queue. Whatever claims, finishes or takes back one of its units locks this row first."""

    __tablename__ = "jobs"
    __mapper_args__: Any = {"polymorphic_on": "kind"}
    __table_args__: Any = {"sqlite_autoincrement": True}
    # What a subclass has in `kind`, and what messages call it.
    KIND: ClassVar[str]

    serial: Mapped[int] = mapped_column(_SERIAL, primary_key=True)
    id: Mapped[str] = mapped_column(unique=True)
    name: Mapped[str]
    status: Mapped[str] = mapped_column(index=True)
    kind: Mapped[str]
    # The name of the key that submitted it.
    owner: Mapped[str | None]
    # Hashes of the owner with the Idempotency-Key, and of the request. An evaluation has its model and dataset here.
    idempotency_hash: Mapped[str | None] = mapped_column(unique=True)
    request_hash: Mapped[str | None]
    # The URL and the secret, which the spec never shows.
    webhook: Mapped[Json | None]
    error: Mapped[str | None]
    total: Mapped[int]
    done: Mapped[int] = mapped_column(default=0)
    # Progress as it stood when an upgrade made the job start over, so that it is never seen to fall.
    done_before_restart: Mapped[int] = mapped_column(default=0)
    # How often it has started over, or had an external method's predictions replaced.
    restarts: Mapped[int] = mapped_column(default=0, server_default="0")
    failed: Mapped[int] = mapped_column(default=0)
    reused: Mapped[int] = mapped_column(default=0)
    # How long slots have worked on it.
    seconds: Mapped[float] = mapped_column(default=0.0)
    # How long it was expected to take from its submission, if that could be told.
    estimated_seconds: Mapped[float | None]
    # The distributions that a worker needs for it, beyond those that every job needs.
    plugins: Mapped[JsonList]
    # Those of the first worker to claim a unit. No worker with others may claim one.
    versions: Mapped[Json | None]
    created_at: Mapped[float]
    started_at: Mapped[float | None]
    finished_at: Mapped[float | None]
    warnings: Mapped[JsonList] = mapped_column(deferred=True)
    # The warnings that only an experiment's finished results can give. Null until `experiments/review.py` has run.
    review: Mapped[JsonList | None] = mapped_column(deferred=True)
    # What the search for experiments looks in, as `experiments/searching.py` writes it.
    search_text: Mapped[str | None] = mapped_column(deferred=True)
    # An experiment's spec, or another job's options, with every default filled in.
    spec: Mapped[Json] = mapped_column(deferred=True, nullable=True)
    # For a job that is made from one track of an experiment: that experiment or its final model, and the track.
    parent: Mapped[int] = mapped_column(
        _SERIAL, ForeignKey("jobs.serial", ondelete="CASCADE"), index=True, nullable=True
    )
    entry: Mapped[int] = mapped_column(nullable=True)
    method: Mapped[int] = mapped_column(nullable=True)


class Experiment(Job):
    """A job that validates methods on datasets."""

    KIND: ClassVar = "experiment"
    __mapper_args__: Any = {"polymorphic_identity": KIND}


class FinalModel(Job):
    """A job that tunes and fits one method of an experiment on all rows of one of its datasets."""

    KIND: ClassVar = "model"
    __mapper_args__: Any = {"polymorphic_identity": KIND}


class Analysis(Job):
    """A job that asks a further question of one method of an experiment, on one of its datasets."""

    KIND: ClassVar = "analysis"
    __mapper_args__: Any = {"polymorphic_identity": KIND}


class Evaluation(Job):
    """A job that scores its parent, a final model, on another dataset. It has that dataset's name."""

    KIND: ClassVar = "evaluation"
    __mapper_args__: Any = {"polymorphic_identity": KIND}


class Try(InProject, Base):
    """An evaluation, or one entry of an experiment, as a test on some rows. It outlasts its job, and holds no row."""

    __tablename__ = "tries"
    __table_args__: Any = {"sqlite_autoincrement": True}

    serial: Mapped[int] = mapped_column(_SERIAL, primary_key=True)
    # Null once the job is deleted.
    job: Mapped[int | None] = mapped_column(_SERIAL, ForeignKey("jobs.serial", ondelete="SET NULL"), index=True)
    job_id: Mapped[str] = mapped_column(index=True)
    kind: Mapped[str]
    entry: Mapped[int]
    name: Mapped[str]
    owner: Mapped[str | None]
    # The id of an evaluation's final model.
    model: Mapped[str | None]
    created_at: Mapped[float]
    dataset_id: Mapped[str] = mapped_column(index=True)
    dataset_name: Mapped[str]
    # The columns of the outcome, as a sorted JSON list.
    target: Mapped[str]
    # Equal for an identical rerun.
    identity: Mapped[str]
    # As `services/tries/scores.py` last wrote them down, and whether they could no longer change by then.
    scores: Mapped[Json | None]
    is_settled: Mapped[bool] = mapped_column(default=False)


class Marker(Base):
    """A tag or an item of metadata, hashed to a length that can be indexed."""

    __tablename__ = "markers"

    job: Mapped[int] = _of_job()
    hash: Mapped[str] = mapped_column(primary_key=True, index=True)


class Delivery(Base):
    """One webhook message."""

    __tablename__ = "deliveries"

    serial: Mapped[int] = mapped_column(_SERIAL, primary_key=True)
    id: Mapped[str]
    job: Mapped[int] = _of_job(primary_key=False)
    body: Mapped[str]
    # Null once it is delivered or given up.
    due_at: Mapped[float | None] = mapped_column(index=True)
    attempts: Mapped[JsonList] = mapped_column(default=list)


class ApiKey(Base):
    """A key, by its hash."""

    __tablename__ = "api_keys"

    serial: Mapped[int] = mapped_column(_SERIAL, primary_key=True)
    name: Mapped[str]
    # Null once it is revoked.
    live_name: Mapped[str | None] = mapped_column(unique=True)
    role: Mapped[str]
    hash: Mapped[str] = mapped_column(unique=True)
    created_at: Mapped[float]
    # Its uploads go to the first, unless a request chooses another.
    projects: Mapped[JsonList]


class AuditEntry(InProject, Base):
    """A change or a download, as `services/access/audit.py` describes it. It outlasts its subject and its key."""

    __tablename__ = "audit_entries"
    __table_args__: Any = {"sqlite_autoincrement": True}

    serial: Mapped[int] = mapped_column(_SERIAL, primary_key=True)
    at: Mapped[float]
    key: Mapped[str | None]
    action: Mapped[str]
    subject: Mapped[str | None]
    name: Mapped[str | None]
    request: Mapped[str]
    address: Mapped[str | None]


class DashboardSession(Base):
    """A sign-in to the dashboard, by the hash of its token."""

    __tablename__ = "dashboard_sessions"

    hash: Mapped[str] = mapped_column(primary_key=True)
    key: Mapped[int] = mapped_column(_SERIAL, ForeignKey("api_keys.serial", ondelete="CASCADE"))
    expires_at: Mapped[float]


class Plan(Base):
    """The outer splits of one entry of the spec's datasets."""

    __tablename__ = "plans"

    job: Mapped[int] = _of_job()
    entry: Mapped[int] = mapped_column(primary_key=True)
    dataset: Mapped[int] = mapped_column(_SERIAL, ForeignKey("datasets.serial"), index=True)
    fingerprint: Mapped[str]
    facts: Mapped[JsonList]
    splits: Mapped[bytes]


class InnerFolds(Base):
    """The folds of one split, unless its plan was too large to build them at submission."""

    __tablename__ = "inner_folds"

    job: Mapped[int] = _of_job()
    entry: Mapped[int] = mapped_column(primary_key=True)
    split: Mapped[int] = mapped_column(primary_key=True)
    folds: Mapped[bytes]


class StageProgress(Base):
    """The progress and the measured cost of one stage of one track."""

    __tablename__ = "stages"
    ORDER: ClassVar = ("entry", "method", "position")

    job: Mapped[int] = _of_job()
    entry: Mapped[int] = mapped_column(primary_key=True)
    method: Mapped[int] = mapped_column(primary_key=True)
    stage: Mapped[str] = mapped_column(primary_key=True)
    # Its place among the stages of its kind of job.
    position: Mapped[int]
    total: Mapped[int]
    # How many cells, from the first on, may be computed.
    ready: Mapped[int]
    done: Mapped[int] = mapped_column(default=0)
    failed: Mapped[int] = mapped_column(default=0)
    timed: Mapped[int] = mapped_column(default=0)
    seconds: Mapped[float] = mapped_column(default=0.0)
    first_error: Mapped[str | None]
    # What the fits and scores warned of, with how often.
    notes: Mapped[Json] = mapped_column(default=dict)


class ProposedRound(Base):
    """The candidates that an adaptive tuner proposed for one split in one round."""

    __tablename__ = "rounds"

    job: Mapped[int] = _of_job()
    entry: Mapped[int] = mapped_column(primary_key=True)
    method: Mapped[int] = mapped_column(primary_key=True)
    split: Mapped[int] = mapped_column(primary_key=True)
    round: Mapped[int] = mapped_column(primary_key=True)
    candidates: Mapped[JsonList]
    resource: Mapped[int | None]
    share: Mapped[float]


class Unit(Base):
    """A range of a stage's cells that are not committed yet. It waits, or a worker holds it under a token."""

    __tablename__ = "units"
    __table_args__: Any = (Index("ix_units_track", "job", "entry", "method"), {"sqlite_autoincrement": True})

    serial: Mapped[int] = mapped_column(_SERIAL, primary_key=True)
    job: Mapped[int] = _of_job(primary_key=False)
    entry: Mapped[int]
    method: Mapped[int]
    stage: Mapped[str]
    start: Mapped[int]
    stop: Mapped[int]
    token: Mapped[str | None] = mapped_column(index=True)
    worker: Mapped[str | None]
    lease_until: Mapped[float | None]
    # How often a worker vanished while holding it.
    losses: Mapped[int] = mapped_column(default=0)


class InnerCell(Base):
    """One candidate's score on one fold."""

    __tablename__ = "inner_cells"
    __table_args__: Any = {"sqlite_with_rowid": False}

    job: Mapped[int] = _of_job()
    entry: Mapped[int] = mapped_column(primary_key=True)
    method: Mapped[int] = mapped_column(primary_key=True)
    split: Mapped[int] = mapped_column(primary_key=True)
    fold: Mapped[int] = mapped_column(primary_key=True)
    candidate: Mapped[int] = mapped_column(primary_key=True)
    value: Mapped[float | None]
    reason: Mapped[str | None]
    failed: Mapped[bool]
    notes: Mapped[JsonList | None]
    # Null for a failure, which is never reused.
    key: Mapped[bytes | None] = mapped_column(index=True)


class OutOfFoldCell(Base):
    """A split's winner's predictions for one inner fold, which it was not fitted on."""

    __tablename__ = "out_of_fold_cells"

    job: Mapped[int] = _of_job()
    entry: Mapped[int] = mapped_column(primary_key=True)
    method: Mapped[int] = mapped_column(primary_key=True)
    split: Mapped[int] = mapped_column(primary_key=True)
    fold: Mapped[int] = mapped_column(primary_key=True)
    error: Mapped[str | None]
    notes: Mapped[JsonList | None]
    key: Mapped[bytes | None] = mapped_column(index=True)
    # In the form of `tasks/outputs.py`.
    output: Mapped[bytes | None]


class OuterCell(Base):
    """One method's choice, scores and test predictions on one split."""

    __tablename__ = "outer_cells"

    job: Mapped[int] = _of_job()
    entry: Mapped[int] = mapped_column(primary_key=True)
    method: Mapped[int] = mapped_column(primary_key=True)
    split: Mapped[int] = mapped_column(primary_key=True)
    candidate: Mapped[int | None]
    inner_score: Mapped[float | None]
    ties: Mapped[JsonList]
    # What a combination chose: its `method`, or its `weights`. It has no `candidate`, and its `ties` are members.
    params: Mapped[Json | None]
    # [value, reason] for each metric, in the spec's order.
    scores: Mapped[JsonList | None]
    error: Mapped[str | None]
    notes: Mapped[JsonList | None]
    key: Mapped[bytes | None] = mapped_column(index=True)
    output: Mapped[bytes | None] = mapped_column(deferred=True)
    # In the form of `learners/terms.py`. Null in what release 0.1.0 stored.
    terms: Mapped[bytes | None] = mapped_column(deferred=True)


class AnalysisCell(Base):
    """The scores of one cell of an analysis. Its stage says what `item` and `part` count."""

    __tablename__ = "analysis_cells"

    job: Mapped[int] = _of_job()
    entry: Mapped[int] = mapped_column(primary_key=True)
    method: Mapped[int] = mapped_column(primary_key=True)
    item: Mapped[int] = mapped_column(primary_key=True)
    part: Mapped[int] = mapped_column(primary_key=True)
    # Null stands for a score that is undefined.
    scores: Mapped[JsonList]
    error: Mapped[str | None]
    notes: Mapped[JsonList | None]
    key: Mapped[bytes | None] = mapped_column(index=True)


class FinalFit(Base):
    """The fitted model of a final model's job, as a skops file."""

    __tablename__ = "final_fits"

    job: Mapped[int] = _of_job()
    entry: Mapped[int] = mapped_column(primary_key=True)
    method: Mapped[int] = mapped_column(primary_key=True)
    candidate: Mapped[int | None]
    inner_score: Mapped[float | None]
    # As in an outer cell, and in `tuned` the winning parameters of each member that it has fitted.
    params: Mapped[Json | None]
    error: Mapped[str | None]
    notes: Mapped[JsonList | None]
    key: Mapped[bytes | None] = mapped_column(index=True)
    file: Mapped[bytes | None] = mapped_column(deferred=True)
    terms: Mapped[bytes | None]


class EvaluationCell(Base):
    """A final model's scores on another dataset. It holds its predictions, and so outlasts that dataset."""

    __tablename__ = "evaluation_cells"

    job: Mapped[int] = _of_job()
    entry: Mapped[int] = mapped_column(primary_key=True)
    method: Mapped[int] = mapped_column(primary_key=True)
    error: Mapped[str | None]
    notes: Mapped[JsonList | None]
    key: Mapped[bytes | None]
    findings: Mapped[Json | None]
    # The scored rows' targets, in the model's class codes, and any weights: both in the form of `arrays.pack`.
    truth: Mapped[bytes | None] = mapped_column(deferred=True)
    weights: Mapped[bytes | None] = mapped_column(deferred=True)
    # Their numbers in the table, and their origins' codes, in that form too. Null in what release 0.2.0 stored.
    rows: Mapped[bytes | None] = mapped_column(deferred=True)
    origin_codes: Mapped[bytes | None] = mapped_column(deferred=True)
    # The `column` of the origins, and their `names` by code.
    origins: Mapped[Json | None] = mapped_column(deferred=True)
    # In the form of `tasks/outputs.py`.
    output: Mapped[bytes | None] = mapped_column(deferred=True)


class Worker(Base):
    """A worker process that has reported lately."""

    __tablename__ = "workers"

    id: Mapped[str] = mapped_column(primary_key=True)
    slots: Mapped[int]
    # Of each slot, beside the machine of `costs/rates.json`. Null until it is measured.
    speed: Mapped[float | None]
    versions: Mapped[Json]
    started_at: Mapped[float]
    alive_until: Mapped[float]
