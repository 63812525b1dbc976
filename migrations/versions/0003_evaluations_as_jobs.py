"""Evaluations as jobs, and a column for each state of a job

Each stored evaluation becomes a finished job of its final model, with one cell. Its row weights get a column, where
they stood in the place of decision values. An experiment that was left as failed, although an external method's
results had arrived, has succeeded.

A job's restarts and its review, which stood among its warnings, get columns. The review is made again. Each experiment
gets the text that the search looks in.

Combinations of methods get a table for their members' out-of-fold predictions, and a column for what they choose.
"""

import io
import unicodedata
import zlib
from typing import Any

import numpy as np
import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"

_SERIAL = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
_JSON = sa.JSON(none_as_null=True)
_OF_RESTARTS = ("started_over", "predictions_replaced")
_OF_THE_REVIEW = ("reviewed", "poor_choice", "confounds_predict_target", "confound_leakage")


def upgrade() -> None:
    """From the schema of release 0.2.0."""
    cells = op.create_table(
        "evaluation_cells",
        sa.Column("job", _SERIAL, nullable=False),
        sa.Column("entry", sa.Integer(), nullable=False),
        sa.Column("method", sa.Integer(), nullable=False),
        sa.Column("error", sa.Text()),
        sa.Column("notes", _JSON),
        sa.Column("key", sa.LargeBinary()),
        sa.Column("findings", _JSON),
        sa.Column("truth", sa.LargeBinary()),
        sa.Column("weights", sa.LargeBinary()),
        sa.Column("rows", sa.LargeBinary()),
        sa.Column("origin_codes", sa.LargeBinary()),
        sa.Column("origins", _JSON),
        sa.Column("output", sa.LargeBinary()),
        sa.ForeignKeyConstraint(["job"], ["jobs.serial"], name="fk_evaluation_cells_job", ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("job", "entry", "method", name="pk_evaluation_cells"),
    )
    op.add_column("jobs", sa.Column("restarts", sa.Integer(), nullable=False, server_default="0"))
    op.add_column("jobs", sa.Column("review", _JSON))
    op.add_column("jobs", sa.Column("search_text", sa.Text()))
    op.add_column("jobs", sa.Column("estimated_seconds", sa.Double()))
    op.add_column("workers", sa.Column("speed", sa.Double()))
    _add_combinations()
    _fill_job_columns()
    _move_evaluations(cells)
    op.drop_table("evaluations")
    op.execute(
        "UPDATE jobs SET status = 'succeeded', error = NULL WHERE kind = 'experiment' AND status = 'failed' "
        "AND done = total AND EXISTS (SELECT 1 FROM outer_cells WHERE job = jobs.serial AND outer_cells.error IS NULL)"
    )


def _add_combinations() -> None:
    place = ("entry", "method", "split", "fold")
    op.create_table(
        "out_of_fold_cells",
        sa.Column("job", _SERIAL, nullable=False),
        *(sa.Column(name, sa.Integer(), nullable=False) for name in place),
        sa.Column("error", sa.Text()),
        sa.Column("notes", _JSON),
        sa.Column("key", sa.LargeBinary()),
        sa.Column("output", sa.LargeBinary()),
        sa.ForeignKeyConstraint(["job"], ["jobs.serial"], name="fk_out_of_fold_cells_job", ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("job", *place, name="pk_out_of_fold_cells"),
    )
    op.create_index("ix_out_of_fold_cells_key", "out_of_fold_cells", ["key"])
    op.add_column("outer_cells", sa.Column("params", _JSON))
    op.add_column("final_fits", sa.Column("params", _JSON))


def _fill_job_columns() -> None:
    connection = op.get_bind()
    jobs, plans, datasets = (
        sa.Table(name, sa.MetaData(), autoload_with=connection) for name in ("jobs", "plans", "datasets")
    )
    for serial in connection.scalars(sa.select(jobs.c.serial)).all():
        job = connection.execute(sa.select(jobs).where(jobs.c.serial == serial)).one()
        values: dict[str, Any] = {
            "restarts": sum(warning["code"] in _OF_RESTARTS for warning in job.warnings),
            "warnings": [warning for warning in job.warnings if warning["code"] not in _OF_THE_REVIEW],
        }
        if job.kind == "experiment":
            used = (
                sa.select(datasets.c.name)
                .join(plans, plans.c.dataset == datasets.c.serial)
                .where(plans.c.job == serial)
            )
            words = [job.id, job.name, *job.spec["tags"], *connection.scalars(used)]
            values["search_text"] = unicodedata.normalize("NFKC", "\n".join(words)).casefold()
        connection.execute(jobs.update().where(jobs.c.serial == serial).values(values))


def _move_evaluations(cells: sa.Table) -> None:
    connection = op.get_bind()
    jobs = sa.Table("jobs", sa.MetaData(), autoload_with=connection)
    old = sa.Table("evaluations", sa.MetaData(), autoload_with=connection)
    # One at a time, as each holds all its predictions.
    for serial in connection.scalars(sa.select(old.c.serial).order_by(old.c.serial)).all():
        evaluation = connection.execute(sa.select(old).where(old.c.serial == serial)).one()
        model = connection.execute(sa.select(jobs).where(jobs.c.serial == evaluation.job)).one()
        track = {"entry": model.entry, "method": model.method}
        job = connection.scalar(jobs.insert().values(_job_of(evaluation, model) | track).returning(jobs.c.serial))
        stored = io.BytesIO(zlib.decompress(evaluation.truth))
        truth = np.load(stored, allow_pickle=False)
        weights = np.load(stored, allow_pickle=False)
        cell = {
            "findings": evaluation.findings,
            "truth": _packed(truth),
            "weights": _packed(weights) if weights.size else None,
            "output": evaluation.output,
        }
        connection.execute(cells.insert().values(job=job, **track, **cell))


def _job_of(evaluation: sa.Row[Any], model: sa.Row[Any]) -> dict[str, Any]:
    return {
        "id": evaluation.id,
        "name": evaluation.findings["dataset"],
        "status": "succeeded",
        "kind": "evaluation",
        "owner": evaluation.owner,
        "idempotency_hash": f"{model.id} {evaluation.key}",
        "parent": model.serial,
        "spec": {},
        "plugins": [],
        "warnings": [],
        **dict.fromkeys(("total", "done"), 1),
        **dict.fromkeys(("done_before_restart", "failed", "reused", "seconds"), 0),
        **dict.fromkeys(("created_at", "started_at", "finished_at"), evaluation.created_at),
    }


def _packed(array: np.ndarray[Any, Any]) -> bytes:
    buffer = io.BytesIO()
    np.save(buffer, array, allow_pickle=False)
    return zlib.compress(buffer.getvalue(), 1)
