"""Connections and transactions, made to behave alike on SQLite and PostgreSQL."""

import os
import sqlite3
import tempfile
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Connection, Double, Engine, Executable, create_engine, event, make_url
from sqlalchemy.exc import OperationalError
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.orm import Session
from sqlalchemy.sql.expression import FunctionElement

from doubleloop.errors import Unavailable
from doubleloop.store.projects import limited

# For RETURNING.
_OLDEST_SQLITE = (3, 35)
_SQLITE_PATIENCE_SECONDS = 60
_POSTGRESQL_DISK_FULL = "53100"
_PROBE_BYTES = 1 << 18
# For how long a write that failed for lack of room shows that PostgreSQL's disk is full.
_FULL_SECONDS = 10


class Now(FunctionElement[float]):
    """Seconds since 1970 by the database's clock, which all workers share."""

    type = Double()
    inherit_cache = True


@compiles(Now, "sqlite")
def _sqlite_now(*_: Any, **__: Any) -> str:
    return "((julianday('now') - 2440587.5) * 86400.0)"


@compiles(Now, "postgresql")
def _postgresql_now(*_: Any, **__: Any) -> str:
    return "CAST(EXTRACT(EPOCH FROM clock_timestamp()) AS double precision)"


class Database:
    """A pool of connections to SQLite or PostgreSQL, which gives sessions for reading and for writing."""

    def __init__(self, url: str, lease_seconds: float = 30) -> None:
        parsed = make_url(url)
        self.file = Path(parsed.database or "") if parsed.get_backend_name() == "sqlite" else None
        self.name = str(self.file.resolve()) if self.file else _without_secrets(parsed)
        self._writer: AbstractContextManager[object]
        if self.file:
            self.file.parent.mkdir(parents=True, exist_ok=True)
            self.engine = _sqlite_engine(url)
            # SQLite's own busy handler sleeps and retries, where a lock hands over at once.
            self._writer = threading.Lock()
        else:
            self.engine = create_engine(
                parsed.set(drivername="postgresql+psycopg"),
                pool_pre_ping=True,
                # Small enough that several workers of many slots stay within PostgreSQL's default of 100.
                max_overflow=15,
                connect_args=_postgresql_options(parsed, lease_seconds),
            )
            self._writer = nullcontext()
        self._writing_engine = self.engine.execution_options(writes=True)
        self._querying_engine = self.engine.execution_options(is_one_query=True)
        self._full_until = 0.0

    @contextmanager
    def read(self) -> Iterator[Session]:
        """A session for queries, which commits nothing."""
        with Session(self.engine, expire_on_commit=False) as session:
            yield session

    def rows(self, query: Executable, values: Mapping[str, Any] | None = None) -> Sequence[Any]:
        """The rows of one query. That needs no session and no transaction, which take longer than a small query."""
        with self._querying_engine.connect() as connection:
            return connection.execute(limited(query), values).all()

    @contextmanager
    def write(self) -> Iterator[Session]:
        """A session in a transaction, which commits as the block ends unless it raises."""
        with self._writing(), Session(self._writing_engine, expire_on_commit=False) as session, session.begin():
            yield session

    @contextmanager
    def transaction(self) -> Iterator[Connection]:
        """As `write`, but with a bare connection, for statements that run so often that a session's cost counts."""
        with self._writing(), self._writing_engine.begin() as connection:
            yield connection

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            with self._writer:
                yield
        except OperationalError as error:
            if getattr(error.orig, "sqlstate", None) == _POSTGRESQL_DISK_FULL:
                self._full_until = time.monotonic() + _FULL_SECONDS
            raise

    @contextmanager
    def deleting(self) -> Iterator[Session]:
        """A session in a transaction, for a large deletion. SQLite's files then shrink, unless a reader is open."""
        with self.write() as session:
            yield session
        if self.file:
            with self._writer, closing(sqlite3.connect(self.file, timeout=0.2)) as connection, suppress(sqlite3.Error):
                connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")

    def check_room(self) -> None:
        """Raises if the database's disk is full. That of PostgreSQL is out of sight, so there a failed write tells."""
        if self.file:
            with tempfile.TemporaryFile(dir=self.file.parent) as probe:
                probe.write(bytes(_PROBE_BYTES))
        elif time.monotonic() < self._full_until:
            raise Unavailable("The database's disk is full. Make room on it, or delete datasets and experiments.")

    def compact(self) -> None:
        """Rewrite a SQLite database without its free space. From then on, every deletion gives its space back."""
        with closing(self.engine.raw_connection()) as connection:
            for statement in ("PRAGMA auto_vacuum=FULL", "VACUUM", "PRAGMA wal_checkpoint(TRUNCATE)"):
                connection.cursor().execute(statement)

    def copy_to(self, path: Path) -> None:
        """A consistent copy of a SQLite database, even while it is being written."""
        with closing(self.engine.raw_connection()) as connection:
            connection.cursor().execute("VACUUM INTO ?", (str(path),))

    def close(self) -> None:
        """Close the pool's connections."""
        self.engine.dispose()


def _without_secrets(url: URL) -> str:
    shown = {name: value for name, value in url.query.items() if name in ("host", "port", "dbname", "service")}
    return url.set(query=shown).render_as_string(hide_password=True)


def _postgresql_options(url: URL, lease_seconds: float) -> dict[str, Any]:
    """Defaults, which yield to the URL and to libpq's own variables."""
    defaults = {"connect_timeout": os.environ.get("PGCONNECT_TIMEOUT") or 5, "tcp_user_timeout": 15_000}
    # A process that freezes inside a transaction must not keep its locks for ever.
    timeout = f"-c idle_in_transaction_session_timeout={int(max(lease_seconds, 5) * 1000)}"
    given = url.normalized_query.get("options") or [os.environ.get("PGOPTIONS", "")]
    unsaid = {name: value for name, value in defaults.items() if name not in url.query}
    return unsaid | {"options": " ".join([timeout, *given]).strip()}


def _sqlite_engine(url: str) -> Engine:
    if sqlite3.sqlite_version_info < _OLDEST_SQLITE:
        raise Unavailable(
            f"This Python has SQLite {sqlite3.sqlite_version}, and {'.'.join(map(str, _OLDEST_SQLITE))} or later is "
            "needed. Use a newer Python, or set DOUBLELOOP_DATABASE_URL to PostgreSQL."
        )
    engine = create_engine(
        url, connect_args={"timeout": _SQLITE_PATIENCE_SECONDS, "isolation_level": None}, pool_size=20, max_overflow=-1
    )

    @event.listens_for(engine, "connect")
    def configure(connection: Any, _: object) -> None:
        for pragma in ("journal_mode=WAL", "synchronous=FULL", "foreign_keys=ON", "journal_size_limit=67108864"):
            connection.execute(f"PRAGMA {pragma}")

    @event.listens_for(engine, "begin")
    def begin(connection: Connection) -> None:
        options = connection.get_execution_options()
        if options.get("writes"):
            # A transaction that reads and then writes can fail at once, despite the timeout, unless it locks first.
            connection.exec_driver_sql("BEGIN IMMEDIATE")
        elif not options.get("is_one_query"):
            connection.exec_driver_sql("BEGIN")

    return engine
