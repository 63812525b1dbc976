"""However a query names a table of projects, it finds only the rows that its scope sees."""

import pytest
from sqlalchemy import delete, exists, func, select, update
from sqlalchemy.orm import aliased

from doubleloop.store import schema
from doubleloop.store.database import Database
from doubleloop.store.models import Experiment, Job, Marker
from doubleloop.store.projects import ACROSS_PROJECTS, Scope, within

QUERIES = {
    "a column": select(Job.serial),
    "a kind of job": select(Experiment.serial),
    "an alias": select(aliased(Job).serial),
    "a join": select(Marker.job).join(Job),
    "a subquery": select(Marker.job).where(Marker.job.in_(select(Job.serial))),
    "a correlated subquery": select(Marker.job).where(exists(select(Job.id).where(Job.serial == Marker.job))),
    "a sum": select(func.sum(Job.serial)),
    "only a condition": select(func.max(Marker.job)).where(Job.serial == Marker.job),
}


@pytest.fixture(scope="module")
def database(tmp_path_factory):
    database = Database(f"sqlite:///{tmp_path_factory.mktemp('filter')}/test.db")
    schema.upgrade(database)
    same = {"name": "x", "status": "queued", "total": 1, "plugins": [], "warnings": [], "created_at": 0}
    with database.write() as session:
        for serial, project in ((1, "heart"), (2, "lung")):
            session.add(Experiment(serial=serial, id=project, project=project, **same))
            session.flush()
            session.add(Marker(job=serial, hash="x"))
    yield database
    database.close()


@pytest.mark.parametrize("query", QUERIES.values(), ids=QUERIES)
def test_a_query_finds_only_its_projects(database, query):
    for serial, project in ((1, "heart"), (2, "lung")):
        with within(Scope((project,))), database.read() as session:
            assert session.scalars(query).all() == [serial]
            assert database.rows(query) == [(serial,)]


def test_no_row_of_another_project_is_got_changed_or_deleted(database):
    with within(Scope(("heart",))), database.write() as session:
        assert session.get(Job, 2) is None
        assert session.execute(update(Job).filter_by(serial=2).values(name="y")).rowcount == 0
        assert session.execute(delete(Job).filter_by(serial=2)).rowcount == 0


def test_workers_and_marked_statements_see_all(database):
    count = select(func.count()).where(Job.status == "queued")
    assert database.rows(count) == [(2,)]
    with within(Scope(())):
        assert database.rows(count) == [(0,)]
        assert database.rows(count.execution_options(**ACROSS_PROJECTS)) == [(2,)]
