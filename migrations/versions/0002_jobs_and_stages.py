"""Jobs and stages

Experiments and final models become two kinds of job, whose tracks have named stages. A final model was a hidden
experiment with a copy of the spec. Now it points at its experiment's entry and method, and has a stage of its own.
Primary and foreign keys keep their names, since renaming one would make SQLite copy its whole table.
"""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

_SERIAL = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
_JSON = sa.JSON(none_as_null=True)


def upgrade() -> None:
    """From the schema of release 0.1.0."""
    op.rename_table("experiments", "jobs")
    for table in ("deliveries", "inner_cells", "inner_folds", "markers", "outer_cells", "plans", "tracks", "units"):
        op.alter_column(table, "experiment", new_column_name="job")
    _create_tables()
    for column in (
        sa.Column("kind", sa.Text()),
        sa.Column("seconds", sa.Double()),
        sa.Column("entry", sa.Integer()),
        sa.Column("method", sa.Integer()),
    ):
        op.add_column("jobs", column)
    op.add_column("units", sa.Column("stage", sa.Text()))
    op.add_column("outer_cells", sa.Column("terms", sa.LargeBinary()))
    _move_tracks()
    _move_final_models()

    op.drop_table("tracks")
    with op.batch_alter_table("units", table_kwargs={"sqlite_autoincrement": True}) as units:
        units.drop_column("is_outer")
        units.alter_column("stage", existing_type=sa.Text(), nullable=False)
    for column_name in ("parent", "status"):
        op.drop_index(f"ix_experiments_{column_name}", "jobs")
    with op.batch_alter_table("jobs", table_kwargs={"sqlite_autoincrement": True}) as jobs:
        jobs.drop_column("served_at")
        jobs.alter_column("kind", existing_type=sa.Text(), nullable=False)
        jobs.alter_column("seconds", existing_type=sa.Double(), nullable=False)
        jobs.alter_column("spec", existing_type=_JSON, nullable=True)
        for column_name in ("id", "idempotency_hash"):
            jobs.drop_constraint(f"uq_experiments_{column_name}", type_="unique")
            jobs.create_unique_constraint(f"uq_jobs_{column_name}", [column_name])
    for column_name in ("parent", "status"):
        op.create_index(f"ix_jobs_{column_name}", "jobs", [column_name])
    op.execute("UPDATE jobs SET spec = NULL WHERE kind = 'model'")
    _create_evaluations()


def _create_evaluations() -> None:
    op.create_table(
        "evaluations",
        sa.Column("serial", _SERIAL, nullable=False),
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("job", _SERIAL, nullable=False),
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("owner", sa.Text()),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.Column("findings", _JSON, nullable=False),
        sa.Column("truth", sa.LargeBinary(), nullable=False),
        sa.Column("output", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(["job"], ["jobs.serial"], name="fk_evaluations_job", ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("serial", name="pk_evaluations"),
        sa.UniqueConstraint("id", name="uq_evaluations_id"),
        sa.UniqueConstraint("job", "key", name="uq_evaluations_job"),
        sqlite_autoincrement=True,
    )


def _create_track_table(name: str, keys: list[sa.Column[Any]], *columns: sa.Column[Any]) -> None:
    op.create_table(
        name,
        sa.Column("job", _SERIAL, nullable=False),
        sa.Column("entry", sa.Integer(), nullable=False),
        sa.Column("method", sa.Integer(), nullable=False),
        *keys,
        *columns,
        sa.ForeignKeyConstraint(["job"], ["jobs.serial"], name=f"fk_{name}_job", ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("job", "entry", "method", *(key.name for key in keys), name=f"pk_{name}"),
    )


def _create_tables() -> None:
    _create_track_table(
        "stages",
        [sa.Column("stage", sa.Text(), nullable=False)],
        *(
            sa.Column(name, sa.Integer(), nullable=False)
            for name in ("position", "total", "ready", "done", "failed", "timed")
        ),
        sa.Column("seconds", sa.Double(), nullable=False),
        sa.Column("first_error", sa.Text()),
        sa.Column("notes", _JSON, nullable=False),
    )
    _create_track_table(
        "rounds",
        [sa.Column(name, sa.Integer(), nullable=False) for name in ("split", "round")],
        sa.Column("candidates", _JSON, nullable=False),
        sa.Column("resource", sa.Integer()),
        sa.Column("share", sa.Double(), nullable=False),
    )
    _create_track_table(
        "final_fits",
        [],
        sa.Column("candidate", sa.Integer()),
        sa.Column("inner_score", sa.Double()),
        sa.Column("error", sa.Text()),
        sa.Column("notes", _JSON),
        sa.Column("key", sa.LargeBinary()),
        sa.Column("file", sa.LargeBinary()),
        sa.Column("terms", sa.LargeBinary()),
    )
    _create_track_table(
        "analysis_cells",
        [sa.Column(name, sa.Integer(), nullable=False) for name in ("item", "part")],
        sa.Column("scores", _JSON, nullable=False),
        sa.Column("error", sa.Text()),
        sa.Column("notes", _JSON),
        sa.Column("key", sa.LargeBinary()),
    )
    op.create_index("ix_analysis_cells_key", "analysis_cells", ["key"])
    op.create_index("ix_final_fits_key", "final_fits", ["key"])


def _move_tracks() -> None:
    """A track's first error and its notes were of both stages together. They go to the last, which every track has."""
    columns = "job, entry, method, stage, position, total, ready, done, failed, timed, seconds, first_error, notes"
    op.execute(
        f"INSERT INTO stages ({columns}) SELECT job, entry, method, 'inner', 0, inner_total, inner_total, inner_done, "
        "inner_failed, inner_timed, inner_seconds, CASE WHEN inner_failed > 0 THEN first_error END, '{}' FROM tracks "
        "WHERE inner_total > 0"
    )
    op.execute(
        f"INSERT INTO stages ({columns}) SELECT job, entry, method, 'outer', 2, outer_total, tuned_splits, outer_done, "
        "outer_failed, outer_timed, outer_seconds, first_error, notes FROM tracks"
    )
    op.execute("UPDATE units SET stage = CASE WHEN is_outer THEN 'outer' ELSE 'inner' END")
    op.execute(
        "UPDATE jobs SET kind = CASE WHEN parent IS NULL THEN 'experiment' ELSE 'model' END, "
        "seconds = (SELECT COALESCE(SUM(seconds), 0) FROM stages WHERE job = jobs.serial)"
    )


def _move_final_models() -> None:
    of_models = "job IN (SELECT serial FROM jobs WHERE kind = 'model')"
    op.execute(
        "INSERT INTO final_fits (job, entry, method, candidate, inner_score, error, notes, key, file) "
        f"SELECT job, entry, method, candidate, inner_score, error, notes, key, output "
        f"FROM outer_cells WHERE {of_models}"
    )
    op.execute(f"DELETE FROM outer_cells WHERE {of_models}")
    for table in ("stages", "units"):
        op.execute(f"UPDATE {table} SET stage = 'final_fit' WHERE stage = 'outer' AND {of_models}")

    connection = op.get_bind()
    jobs = sa.table("jobs", sa.column("serial"), sa.column("parent"), sa.column("spec", _JSON))
    parents = jobs.alias()
    models = sa.select(jobs.c.serial, jobs.c.spec, parents.c.spec).join(parents, jobs.c.parent == parents.c.serial)
    for serial, own, whole in connection.execute(models).all():
        place = {
            column: [item["name"] for item in whole[field]].index(own[field][0]["name"])
            for column, field in (("entry", "datasets"), ("method", "methods"))
        }
        values = place | {"serial": serial}
        connection.execute(sa.text("UPDATE jobs SET entry = :entry, method = :method WHERE serial = :serial"), values)
        for table in ("plans", "inner_folds"):
            connection.execute(sa.text(f"UPDATE {table} SET entry = :entry WHERE job = :serial"), values)
        for table in ("stages", "units", "inner_cells", "final_fits"):
            connection.execute(
                sa.text(f"UPDATE {table} SET entry = :entry, method = :method WHERE job = :serial"), values
            )
