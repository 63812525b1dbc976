"""A whole cluster whose parts a test may kill, freeze and restart."""

import signal
from contextlib import ExitStack, contextmanager, suppress

import httpx
import psutil

from doubleloop_worker.cluster import TASK, celery_app
from support.api import Experiment
from support.data import blobs
from support.servers import Postgres, Redis, Server, Worker, eventually

LEASE = 2


class Cluster(ExitStack):
    def __enter__(self):
        with ExitStack() as stack:
            self.postgres, self.redis = stack.enter_context(Postgres()), stack.enter_context(Redis())
            settings = {
                "database_url": self.postgres.new_database(),
                "broker_url": self.redis.url,
                "lease_seconds": LEASE,
            }
            self.workers = [stack.enter_context(Worker(**settings)) for _ in range(2)]
            self.servers = [stack.enter_context(Server(**settings)) for _ in range(2)]
            self.push(stack.pop_all())
        self.api = self.servers[0].api
        return self

    def repeat_messages(self, count):
        with celery_app(self.redis.url) as app:
            for _ in range(count):
                app.send_task(TASK)


def restart(process, how=signal.SIGKILL):
    process.send(how)
    process.popen.wait()
    process.start()


def kill_trainers(process, *, and_their_template=False):
    for child in process.children():
        with suppress(psutil.NoSuchProcess):
            if and_their_template or child.ppid() != process.popen.pid:
                child.kill()


@contextmanager
def frozen(process):
    process.send(signal.SIGSTOP)
    try:
        yield
    finally:
        process.send(signal.SIGCONT)


def all_gone(processes):
    def is_gone(process):
        with suppress(psutil.NoSuchProcess):
            return process.status() == psutil.STATUS_ZOMBIE
        return True

    return eventually(lambda: all(map(is_gone, processes)))


_RANGES = {"ranges": {"C": {"low": 0.01, "high": 100, "log": True}}, "candidates": 4}


def spec_of_real_fits(api, seconds=0.05):
    return {
        "datasets": [api.upload(blobs(classes=3, origins=15), name="faults", target="y", origin="clinic")["id"]],
        "methods": [
            {"estimator": "troublemaker", "params": {"seconds": seconds}, "grid": {"var_smoothing": [1e-9, 1]}},
            {"estimator": "svm", "grid": {"C": [0.1, 10], "gamma": [0.1, 1]}},
            {"estimator": "random_forest", "grid": {"n_estimators": [5, 20]}},
            {"name": "bayesian", "estimator": "svm", "search": {"strategy": "bayesian"} | _RANGES},
            {"name": "halving", "estimator": "svm", "search": {"strategy": "halving", "factor": 2} | _RANGES},
        ],
        "reuse": False,
    }


def finished(api, id):
    """Waits through outages, and checks that each cell was counted once."""
    experiment = eventually(lambda: Experiment(api, id).wait(), ignoring=[httpx.TransportError])
    info = experiment.info
    cells = len(experiment.items("cv-scores")) + len(experiment.items("scores"))
    assert (info["progress"], info["failed_cells"]) == ({"done": cells, "total": cells}, 0)
    return experiment
