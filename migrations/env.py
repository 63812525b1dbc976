from alembic import context
from sqlalchemy import Connection

from doubleloop.settings import Settings
from doubleloop.store.database import Database
from doubleloop.store.models import Base
from doubleloop.store.schema import migrating


def migrate(connection: Connection) -> None:
    context.configure(connection=connection, target_metadata=Base.metadata, render_as_batch=True)
    context.run_migrations()


# The service brings its own connection, and the `alembic` command does not.
if given := context.config.attributes.get("connection"):
    migrate(given)
else:
    with migrating(Database(Settings().sql_url)) as opened:
        migrate(opened)
