"""Locked cohorts, the sources of each dataset's rows, and the record of tries

Each stored dataset gets its own table as its one source, and each stored experiment and evaluation becomes a try.
"""

import hashlib
import json
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"

_SERIAL = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
_JSON = sa.JSON(none_as_null=True)


def upgrade() -> None:
    """From the schema with projects."""
    op.add_column("datasets", sa.Column("locked", sa.Boolean(), nullable=False, server_default=sa.false()))
    op.create_table(
        "dataset_sources",
        sa.Column("serial", _SERIAL, nullable=False),
        sa.Column("project", sa.Text(), nullable=False),
        sa.Column("dataset_id", sa.Text(), nullable=False),
        sa.Column("source", sa.Text(), nullable=False),
        sa.Column("source_rows", sa.Integer(), nullable=False),
        sa.Column("numbers", sa.LargeBinary()),
        sa.PrimaryKeyConstraint("serial", name="pk_dataset_sources"),
    )
    tries = op.create_table(
        "tries",
        sa.Column("serial", _SERIAL, nullable=False),
        sa.Column("project", sa.Text(), nullable=False),
        sa.Column("job", _SERIAL),
        sa.Column("job_id", sa.Text(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("entry", sa.Integer(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("owner", sa.Text()),
        sa.Column("model", sa.Text()),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.Column("dataset_id", sa.Text(), nullable=False),
        sa.Column("dataset_name", sa.Text(), nullable=False),
        sa.Column("target", sa.Text(), nullable=False),
        sa.Column("identity", sa.Text(), nullable=False),
        sa.Column("scores", _JSON),
        sa.Column("is_settled", sa.Boolean(), nullable=False),
        sa.ForeignKeyConstraint(["job"], ["jobs.serial"], name="fk_tries_job", ondelete="SET NULL"),
        sa.PrimaryKeyConstraint("serial", name="pk_tries"),
        sqlite_autoincrement=True,
    )
    for table, columns in (("dataset_sources", ("dataset_id", "source")), ("tries", ("job", "job_id", "dataset_id"))):
        for column in columns:
            op.create_index(f"ix_{table}_{column}", table, [column])
    op.execute(
        "INSERT INTO dataset_sources (project, dataset_id, source, source_rows) "
        'SELECT project, id, content_hash, "rows" FROM datasets WHERE name IS NOT NULL'
    )
    if stored := _stored_tries():
        op.bulk_insert(tries, stored)


def _stored_tries() -> list[dict[str, Any]]:
    connection = op.get_bind()
    datasets = connection.execute(sa.text("SELECT id, name, content_hash, created_at FROM datasets")).all()
    by_id = {dataset.id: dataset for dataset in datasets}
    by_name = {dataset.name: dataset for dataset in datasets}
    query = "SELECT serial, id, kind, name, owner, project, created_at, parent, entry, spec FROM jobs ORDER BY serial"
    jobs = {job.serial: job for job in connection.execute(sa.text(query).columns(spec=_JSON))}
    tries = []
    for job in jobs.values():
        if job.kind == "experiment":
            for index, entry in enumerate(job.spec["datasets"]):
                dataset = by_id[entry["dataset"]]
                of_entry = {"entry": index, "name": job.name, "model": None, "identity": _identity(job, entry, dataset)}
                tries.append(_try(job, dataset, entry) | of_entry)
        elif job.kind == "evaluation":
            # An evaluation has its dataset's name, which a later dataset may have taken.
            cohort = by_name.get(job.name)
            if cohort is not None and cohort.created_at <= job.created_at:
                model = jobs[job.parent]
                of_model = {"entry": job.entry, "name": model.name, "model": model.id, "identity": job.id}
                tries.append(_try(job, cohort, jobs[model.parent].spec["datasets"][job.entry]) | of_model)
    return tries


def _try(job: Any, dataset: Any, entry: dict[str, Any]) -> dict[str, Any]:
    targets = [entry["target"]] if isinstance(entry["target"], str) else entry["target"]
    return {
        "project": job.project,
        "job": job.serial,
        "job_id": job.id,
        "kind": job.kind,
        "owner": job.owner,
        "created_at": job.created_at,
        "dataset_id": dataset.id,
        "dataset_name": dataset.name,
        "target": json.dumps(sorted([*targets, *filter(None, [entry.get("time")])])),
        "scores": None,
        "is_settled": False,
    }


def _identity(job: Any, entry: dict[str, Any], dataset: Any) -> str:
    spec = job.spec
    design = {name: entry.get(name) or spec.get(name) for name in ("methods", "metrics", "outer", "inner", "seed")}
    posed = {name: value for name, value in entry.items() if name not in ("dataset", "name")}
    unseen = job.id if any(method["estimator"] == "external" for method in spec["methods"]) else None
    parts = [dataset.content_hash, _without_nulls(posed | design), unseen]
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()


def _without_nulls(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _without_nulls(item) for name, item in value.items() if item is not None}
    return [_without_nulls(item) for item in value] if isinstance(value, list) else value
