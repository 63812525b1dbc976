"""Start the service for a benchmark, with the tests' own servers."""

import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from importlib import import_module
from pathlib import Path
from typing import Any

import psutil

sys.path.append(str(Path(__file__).parents[1] / "tests"))
servers: Any = import_module("support.servers")
data: Any = import_module("support.data")
# Pollers that never pause can pass the default.
_UNLIMITED = {"max_requests_per_second": 100_000}


@contextmanager
def embedded(workers: int, **settings: Any) -> Iterator[Any]:
    """A running, warmed-up service on a temporary SQLite database, with so many training processes."""
    with (
        tempfile.TemporaryDirectory() as folder,
        servers.Server(data_dir=folder, workers=workers, cold=True, **_UNLIMITED, **settings) as server,
    ):
        _warm(server.api)
        yield server


@contextmanager
def cluster(workers: int) -> Iterator[Any]:
    """PostgreSQL with fsync on, Redis, and Celery workers of one slot each."""
    with ExitStack() as stack:
        postgres, redis = stack.enter_context(servers.Postgres(durable=True)), stack.enter_context(servers.Redis())
        settings = {"database_url": postgres.new_database(), "broker_url": redis.url}
        server = stack.enter_context(servers.Server(cold=True, **settings, **_UNLIMITED))
        for worker in [stack.enter_context(servers.Worker(cold=True, **settings)) for _ in range(workers)]:
            worker.wait_for(lambda worker=worker: "ready" in worker.log)
        _warm(server.api)
        yield server


def timed(api: Any, spec: dict[str, Any]) -> tuple[float, Any]:
    """The seconds from submission until a long poll finds the experiment finished, and the experiment."""
    start = time.perf_counter()
    experiment = api.submit(**spec, reuse=False)
    api.get(experiment.url, params={"wait": 100})
    return time.perf_counter() - start, experiment.wait()


def cpu_seconds(server: Any) -> float:
    """The processor time that the service has used so far, with that of its children, living or ended."""
    total = 0.0
    for process in (psutil.Process(server.popen.pid), *server.children()):
        with suppress(psutil.NoSuchProcess):
            used = process.cpu_times()
            total += used.user + used.system + used.children_user + used.children_system
    return total


def _warm(api: Any) -> None:
    methods = [{"estimator": name} for name in ("svm", "knn", "random_forest", "logistic_regression")]
    spec = {"datasets": [api.upload(data.blobs(), target="y")["id"]], "methods": methods}
    for _ in range(4):
        timed(api, spec)
        time.sleep(0.5)
