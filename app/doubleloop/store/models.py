"""The schema. Times are seconds since 1970 by the database's clock. JSON is not JSONB, which would reorder keys."""

from typing import Any, ClassVar

from sqlalchemy import JSON, BigInteger, Double, ForeignKey, Index, Integer, LargeBinary, MetaData, Text
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column

Json = dict[str, Any]
JsonList = list[Any]

ACTIVE = ("queued", "running")
_SERIAL = BigInteger().with_variant(Integer(), "sqlite")


class Base(DeclarativeBase):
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


def _of_experiment(*, primary_key: bool = True) -> Mapped[int]:
    return mapped_column(_SERIAL, ForeignKey("experiments.serial", ondelete="CASCADE"), primary_key=primary_key)


class Dataset(Base):
    __tablename__ = "datasets"
    __table_args__: Any = {"sqlite_autoincrement": True}

    serial: Mapped[int] = mapped_column(_SERIAL, primary_key=True)
    id: Mapped[str] = mapped_column(unique=True)
    # Null until all its chunks are written.
    name: Mapped[str | None] = mapped_column(unique=True)
    # Of the bytes and options, to recognise the same upload again.
    upload_hash: Mapped[str]
    owner: Mapped[str | None]
    content_hash: Mapped[str]
    rows: Mapped[int]
    roles: Mapped[Json]
    description: Mapped[Json]
    created_at: Mapped[float]
    columns: Mapped[JsonList]


class DatasetChunk(Base):
    __tablename__ = "dataset_chunks"

    dataset: Mapped[int] = mapped_column(_SERIAL, ForeignKey("datasets.serial", ondelete="CASCADE"), primary_key=True)
    position: Mapped[int] = mapped_column(primary_key=True)
    data: Mapped[bytes]


class Experiment(Base):
    """Whatever claims, finishes or takes back one of its units locks this row first."""

    __tablename__ = "experiments"
    __table_args__: Any = {"sqlite_autoincrement": True}

    serial: Mapped[int] = mapped_column(_SERIAL, primary_key=True)
    id: Mapped[str] = mapped_column(unique=True)
    name: Mapped[str]
    status: Mapped[str] = mapped_column(index=True)
    # Set for the hidden job that fits a final model: the experiment that it comes from.
    parent: Mapped[int | None] = mapped_column(
        _SERIAL, ForeignKey("experiments.serial", ondelete="CASCADE"), index=True
    )
    # The name of the key that submitted it.
    owner: Mapped[str | None]
    # Hashes of the owner with the Idempotency-Key, and of the request.
    idempotency_hash: Mapped[str | None] = mapped_column(unique=True)
    request_hash: Mapped[str | None]
    # The URL and the secret, which the spec never shows.
    webhook: Mapped[Json | None]
    error: Mapped[str | None]
    total: Mapped[int]
    done: Mapped[int] = mapped_column(default=0)
    # Progress as it stood when an upgrade made the experiment start over, so that it is never seen to fall.
    done_before_restart: Mapped[int] = mapped_column(default=0)
    failed: Mapped[int] = mapped_column(default=0)
    reused: Mapped[int] = mapped_column(default=0)
    plugins: Mapped[JsonList]
    # Those of the first worker to claim a unit. No worker with others may claim one.
    versions: Mapped[Json | None]
    created_at: Mapped[float]
    started_at: Mapped[float | None]
    served_at: Mapped[float] = mapped_column(default=0.0)
    finished_at: Mapped[float | None]
    warnings: Mapped[JsonList] = mapped_column(deferred=True)
    spec: Mapped[Json] = mapped_column(deferred=True)


class Marker(Base):
    """A tag or an item of metadata, hashed to a length that can be indexed."""

    __tablename__ = "markers"

    experiment: Mapped[int] = _of_experiment()
    hash: Mapped[str] = mapped_column(primary_key=True, index=True)


class Delivery(Base):
    """One webhook message."""

    __tablename__ = "deliveries"

    serial: Mapped[int] = mapped_column(_SERIAL, primary_key=True)
    id: Mapped[str]
    experiment: Mapped[int] = _of_experiment(primary_key=False)
    body: Mapped[str]
    # Null once it is delivered or given up.
    due_at: Mapped[float | None] = mapped_column(index=True)
    attempts: Mapped[JsonList] = mapped_column(default=list)


class ApiKey(Base):
    __tablename__ = "api_keys"

    serial: Mapped[int] = mapped_column(_SERIAL, primary_key=True)
    name: Mapped[str]
    # Null once it is revoked.
    live_name: Mapped[str | None] = mapped_column(unique=True)
    role: Mapped[str]
    hash: Mapped[str] = mapped_column(unique=True)
    created_at: Mapped[float]


class DashboardSession(Base):
    __tablename__ = "dashboard_sessions"

    hash: Mapped[str] = mapped_column(primary_key=True)
    key: Mapped[int] = mapped_column(_SERIAL, ForeignKey("api_keys.serial", ondelete="CASCADE"))
    expires_at: Mapped[float]


class Plan(Base):
    """The outer splits of one entry of the spec's datasets."""

    __tablename__ = "plans"

    experiment: Mapped[int] = _of_experiment()
    entry: Mapped[int] = mapped_column(primary_key=True)
    dataset: Mapped[int] = mapped_column(_SERIAL, ForeignKey("datasets.serial"), index=True)
    fingerprint: Mapped[str]
    facts: Mapped[JsonList]
    splits: Mapped[bytes]


class InnerFolds(Base):
    __tablename__ = "inner_folds"

    experiment: Mapped[int] = _of_experiment()
    entry: Mapped[int] = mapped_column(primary_key=True)
    split: Mapped[int] = mapped_column(primary_key=True)
    folds: Mapped[bytes]


class Track(Base):
    """The progress and the measured cost of one method on one entry."""

    __tablename__ = "tracks"

    experiment: Mapped[int] = _of_experiment()
    entry: Mapped[int] = mapped_column(primary_key=True)
    method: Mapped[int] = mapped_column(primary_key=True)
    # How many splits, from the first on, have all their inner cells, and so are ready for their outer fit.
    tuned_splits: Mapped[int]
    inner_total: Mapped[int]
    inner_done: Mapped[int] = mapped_column(default=0)
    inner_failed: Mapped[int] = mapped_column(default=0)
    inner_timed: Mapped[int] = mapped_column(default=0)
    inner_seconds: Mapped[float] = mapped_column(default=0.0)
    outer_total: Mapped[int]
    outer_done: Mapped[int] = mapped_column(default=0)
    outer_failed: Mapped[int] = mapped_column(default=0)
    outer_timed: Mapped[int] = mapped_column(default=0)
    outer_seconds: Mapped[float] = mapped_column(default=0.0)
    first_error: Mapped[str | None]
    # What the fits and scores warned of, with how often.
    notes: Mapped[Json] = mapped_column(default=dict)


class Unit(Base):
    """A range of a track's cells that are not committed yet. It waits, or a worker holds it under a token."""

    __tablename__ = "units"
    __table_args__: Any = (Index("ix_units_track", "experiment", "entry", "method"), {"sqlite_autoincrement": True})

    serial: Mapped[int] = mapped_column(_SERIAL, primary_key=True)
    experiment: Mapped[int] = _of_experiment(primary_key=False)
    entry: Mapped[int]
    method: Mapped[int]
    is_outer: Mapped[bool]
    start: Mapped[int]
    stop: Mapped[int]
    token: Mapped[str | None] = mapped_column(index=True)
    worker: Mapped[str | None]
    lease_until: Mapped[float | None]
    # How often a worker vanished while holding it.
    losses: Mapped[int] = mapped_column(default=0)


class InnerCell(Base):
    __tablename__ = "inner_cells"
    __table_args__: Any = {"sqlite_with_rowid": False}

    experiment: Mapped[int] = _of_experiment()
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


class OuterCell(Base):
    __tablename__ = "outer_cells"

    experiment: Mapped[int] = _of_experiment()
    entry: Mapped[int] = mapped_column(primary_key=True)
    method: Mapped[int] = mapped_column(primary_key=True)
    split: Mapped[int] = mapped_column(primary_key=True)
    candidate: Mapped[int | None]
    inner_score: Mapped[float | None]
    ties: Mapped[JsonList]
    # [value, reason] for each metric, in the spec's order.
    scores: Mapped[JsonList | None]
    error: Mapped[str | None]
    notes: Mapped[JsonList | None]
    key: Mapped[bytes | None] = mapped_column(index=True)
    output: Mapped[bytes | None] = mapped_column(deferred=True)


class Worker(Base):
    __tablename__ = "workers"

    id: Mapped[str] = mapped_column(primary_key=True)
    slots: Mapped[int]
    versions: Mapped[Json]
    started_at: Mapped[float]
    alive_until: Mapped[float]
