import subprocess
import sys

import pytest
from sqlalchemy import text

from doubleloop.errors import Unavailable
from doubleloop.store import schema
from doubleloop.store.database import Database
from support.needs import ROOT
from support.servers import environment

pytestmark = pytest.mark.slow


def test_concurrent_migrations_build_the_schema_of_the_models(database_url):
    options = {"env": environment(database_url=database_url), "cwd": ROOT, "text": True}
    racing = [subprocess.Popen([sys.executable, "-m", "doubleloop", "migrate"], **options) for _ in range(3)]
    assert [process.wait() for process in racing] == [0, 0, 0]
    check = subprocess.run([sys.executable, "-m", "alembic", "check"], capture_output=True, **options)
    assert "No new upgrade operations" in check.stdout, check.stderr


def test_a_later_schema_is_left_alone(database_url):
    database = Database(database_url)
    schema.upgrade(database)
    with database.write() as session:
        session.execute(text("UPDATE alembic_version SET version_num = '9999'"))
    with pytest.raises(Unavailable, match="later release"):
        schema.upgrade(database)
    database.close()
