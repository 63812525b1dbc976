import gc
import os
import signal

import pytest
from threadpoolctl import threadpool_limits

pytest.register_assert_rewrite("support")

from support.servers import Postgres, Redis, Server, Worker  # noqa: E402

# A shell's background job ignores Ctrl-C, and the commands under test would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)
# In the child processes, OpenBLAS's idle threads sleep at once. By default they spin, on cores that other tests need.
os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")


def pytest_collection_finish():
    """The libraries and the tests are many objects, which each full garbage collection would otherwise go through."""
    gc.freeze()


def pytest_itemcollected(item):
    """`make quick` starts no server but `embedded`."""
    if {"postgres", "one_worker"} & set(item.fixturenames):
        item.add_marker(pytest.mark.slow)


@pytest.fixture(scope="session", autouse=True)
def one_thread():
    """On busy cores, threads that wait for each other make a small fit a hundred times slower."""
    import sklearn.ensemble  # noqa: F401  It loads OpenMP.

    with threadpool_limits(1):
        yield


@pytest.fixture(scope="session")
def postgres():
    with Postgres() as server:
        yield server


@pytest.fixture(scope="session")
def embedded(tmp_path_factory):
    """Started cold, so that most tests meet a service with only the modules that it imports itself."""
    with Server(data_dir=tmp_path_factory.mktemp("embedded"), workers=2, cold=True) as server:
        yield server.api
        assert server.tracebacks == []


@pytest.fixture(scope="session")
def one_worker(tmp_path_factory):
    with Server(data_dir=tmp_path_factory.mktemp("one"), workers=1) as server:
        yield server.api
        assert server.tracebacks == []


@pytest.fixture(scope="session")
def cluster(postgres):
    with Redis() as broker:
        settings = {"database_url": postgres.new_database(), "broker_url": broker.url}
        # Forks share their seed of hashing, so with one cold worker the two have different ones.
        with Worker(cold=True, **settings) as one, Worker(**settings) as two, Server(**settings) as server:
            yield server.api
            for process in (server, one, two):
                assert process.tracebacks == []


@pytest.fixture(params=["embedded", pytest.param("cluster", marks=pytest.mark.slow)])
def api(request):
    """A running service: on SQLite, and then on PostgreSQL with Redis and two Celery workers."""
    return request.getfixturevalue(request.param)


@pytest.fixture(params=["sqlite", pytest.param("postgresql", marks=pytest.mark.slow)])
def database_url(request, tmp_path):
    """Of an empty database."""
    if request.param == "sqlite":
        return f"sqlite:///{tmp_path}/test.db"
    return request.getfixturevalue("postgres").new_database()


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Keep each file on one process, and all that need the one browser on the same, so that no process waits for it."""
    with_browser = {item.path for item in items if "chromium" in item.fixturenames}
    for item in items:
        group = "browser" if item.path in with_browser else f"{item.path.parent.name}-{item.path.stem}"
        item.add_marker(pytest.mark.xdist_group(group))
