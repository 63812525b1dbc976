"""Projects, and the audit log

Every dataset, job and key that is stored is in the project `default`. A dataset's name is unique in its project.
"""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"

_SERIAL = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    """From the schema in which evaluations became jobs."""
    op.add_column("jobs", sa.Column("project", sa.Text(), nullable=False, server_default="default"))
    op.add_column("api_keys", sa.Column("projects", sa.JSON(), nullable=False, server_default='["default"]'))
    # SQLite builds the table anew. Its children stay, since `store/schema.py` turns foreign keys off.
    with op.batch_alter_table("datasets", table_kwargs={"sqlite_autoincrement": True}) as datasets:
        datasets.add_column(sa.Column("project", sa.Text(), nullable=False, server_default="default"))
        datasets.drop_constraint("uq_datasets_name", type_="unique")
        datasets.create_unique_constraint("uq_datasets_name", ["name", "project"])
    op.create_table(
        "audit_entries",
        sa.Column("serial", _SERIAL, nullable=False),
        sa.Column("project", sa.Text(), nullable=False),
        sa.Column("at", sa.Double(), nullable=False),
        sa.Column("key", sa.Text()),
        sa.Column("action", sa.Text(), nullable=False),
        sa.Column("subject", sa.Text()),
        sa.Column("name", sa.Text()),
        sa.Column("request", sa.Text(), nullable=False),
        sa.Column("address", sa.Text()),
        sa.PrimaryKeyConstraint("serial", name="pk_audit_entries"),
        sqlite_autoincrement=True,
    )
