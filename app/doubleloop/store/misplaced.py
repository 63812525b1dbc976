"""Recover a database that 0.1.0 put outside its data folder, by reading a ? or a %20 in the path as part of a URL."""

import logging
import sqlite3
from contextlib import closing
from pathlib import Path

from filelock import FileLock
from sqlalchemy import make_url

from doubleloop.errors import Unavailable

log = logging.getLogger(__name__)


def recover_misplaced(file: Path) -> None:
    """Copy a misplaced database to `file`, unless that exists. The original stays, as other folders may share it."""
    former = Path(make_url(f"sqlite:///{file}").database or file)
    if file.exists() or not _is_sqlite(former):
        return
    file.parent.mkdir(parents=True, exist_ok=True)
    try:
        with FileLock(f"{file}.migrating"), closing(sqlite3.connect(former, timeout=60)) as source:
            tables = {name for (name,) in source.execute("SELECT name FROM sqlite_master")}
            if file.exists() or not {"alembic_version", "datasets", "outer_cells"} <= tables:
                return
            partial = file.with_suffix(".partial")
            partial.unlink(missing_ok=True)
            source.execute("VACUUM INTO ?", (str(partial),))
            partial.rename(file)
    except sqlite3.Error as error:
        raise Unavailable(f"This folder's database is at {former}, and cannot be copied to {file}: {error}.") from None
    log.warning("Release 0.1.0 kept this folder's database at %s. It is copied to %s, and used there.", former, file)


def _is_sqlite(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as opened:
        return opened.read(16) == b"SQLite format 3\0"
