"""Build, upgrade and check the schema with Alembic."""

from collections.abc import Iterator
from contextlib import contextmanager

from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from filelock import FileLock
from sqlalchemy import Connection, text

from doubleloop.errors import Unavailable
from doubleloop.store.database import Database

_LOCK_KEY = 0x646C6F6F70


def _config() -> Config:
    config = Config()
    config.set_main_option("script_location", "doubleloop_migrations:.")
    return config


@contextmanager
def migrating(database: Database) -> Iterator[Connection]:
    """One transaction, in which no other process migrates."""
    if database.file is None:
        with database.engine.begin() as connection:
            connection.execute(text("SELECT pg_advisory_xact_lock(:key)"), {"key": _LOCK_KEY})
            yield connection
        return
    with FileLock(f"{database.file}.migrating"), database.engine.connect() as connection:
        # To alter a table Alembic drops it, and foreign keys would then delete its children.
        connection.connection.cursor().execute("PRAGMA foreign_keys=OFF")
        try:
            with connection.execution_options(writes=True).begin():
                yield connection
        finally:
            connection.invalidate()


def upgrade(database: Database, revision: str = "head") -> bool:
    """Migrate the schema to a revision. Returns whether the database was empty, and so has just been made."""
    with migrating(database) as connection:
        _is_current(connection)
        is_new = MigrationContext.configure(connection).get_current_revision() is None
        config = _config()
        config.attributes["connection"] = connection
        command.upgrade(config, revision)
    if is_new and database.file:
        database.compact()
    return is_new


def is_current(database: Database) -> bool:
    """Whether the database's schema is the one that this release needs."""
    with database.engine.connect() as connection:
        return _is_current(connection)


def _is_current(connection: Connection) -> bool:
    scripts = ScriptDirectory.from_config(_config())
    revision = MigrationContext.configure(connection).get_current_revision()
    if revision is not None and revision not in {script.revision for script in scripts.walk_revisions()}:
        raise Unavailable(f"The database has the schema {revision}, from a later release. Upgrade doubleloop.")
    return revision == scripts.get_current_head()
