"""After each fault, and with nobody stepping in, an experiment has exactly the tables of an undisturbed run."""

import signal

import pytest

from support.api import refusal
from support.cluster import Cluster, all_gone, finished, frozen, kill_trainers, restart, spec_of_real_fits
from support.servers import eventually


@pytest.fixture(scope="module")
def parts():
    with Cluster() as cluster:
        cluster.spec = spec_of_real_fits(cluster.api)
        cluster.undisturbed = cluster.api.run(**cluster.spec).tables()
        yield cluster


def busy_workers(parts):
    return [worker["busy"] for worker in parts.api.items("/v1/workers")]


def trainer_killed(parts, experiment):
    for worker in parts.workers:
        kill_trainers(worker)


def worker_killed(parts, experiment):
    trainers = parts.workers[0].children()
    restart(parts.workers[0])
    assert all_gone(trainers)


def worker_frozen_past_its_lease(parts, experiment):
    with frozen(parts.workers[0]):
        experiment.wait()


def both_api_processes_killed(parts, experiment):
    parts.servers[1].kill()
    restart(parts.servers[0])
    parts.servers[1].start()


def redis_restarted_empty(parts, experiment):
    restart(parts.redis)


def postgres_restarted(parts, experiment):
    parts.postgres.send(signal.SIGQUIT)
    parts.postgres.popen.wait()
    for response in (
        parts.api.get(experiment.url),
        parts.api.post("/v1/experiments", json=parts.spec),
        parts.api.get("/health"),
    ):
        assert "unreachable" in refusal(response, 503)[None]
    parts.postgres.start()


def messages_repeated(parts, experiment):
    parts.repeat_messages(50)


@pytest.mark.parametrize(
    "fault",
    [
        trainer_killed,
        worker_killed,
        worker_frozen_past_its_lease,
        both_api_processes_killed,
        redis_restarted_empty,
        postgres_restarted,
        messages_repeated,
    ],
)
def test_a_fault_changes_nothing(parts, fault):
    eventually(lambda: busy_workers(parts) == [0, 0])
    # Submitted to one API process, and followed on the other.
    experiment = parts.servers[1].api.submit(**parts.spec)
    experiment.api = parts.api
    eventually(lambda: experiment.done and busy_workers(parts) == [1, 1])
    fault(parts, experiment)
    assert finished(parts.api, experiment.id).tables() == parts.undisturbed


def test_redis_down_at_submission(parts):
    parts.redis.kill()
    experiment = parts.api.submit(**parts.spec)
    parts.redis.start()
    assert finished(parts.api, experiment.id).tables() == parts.undisturbed
