"""Evaluations as jobs

Each stored evaluation becomes a finished job of its final model, with one cell. Its row weights get a column, where
they stood in the place of decision values. An experiment that was left as failed, although an external method's
results had arrived, has succeeded.
"""

import io
import zlib
from typing import Any

import numpy as np
import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"

_SERIAL = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
_JSON = sa.JSON(none_as_null=True)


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
        sa.Column("output", sa.LargeBinary()),
        sa.ForeignKeyConstraint(["job"], ["jobs.serial"], name="fk_evaluation_cells_job", ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("job", "entry", "method", name="pk_evaluation_cells"),
    )
    _move_evaluations(cells)
    op.drop_table("evaluations")
    op.execute(
        "UPDATE jobs SET status = 'succeeded', error = NULL WHERE kind = 'experiment' AND status = 'failed' "
        "AND done = total AND EXISTS (SELECT 1 FROM outer_cells WHERE job = jobs.serial AND outer_cells.error IS NULL)"
    )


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
