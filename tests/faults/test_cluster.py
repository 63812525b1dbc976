"""After each fault, and with nobody stepping in, an experiment has exactly the tables of an undisturbed run."""

import os
import random
import signal
import time
from collections import Counter

import pytest

from support.api import refusal
from support.cluster import LEASE, Cluster, all_gone, finished, frozen, kill_trainers, restart, spec_of_real_fits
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


def freeze(process, seconds):
    with frozen(process):
        time.sleep(seconds)


def test_no_cell_is_lost_doubled_or_changed_by_random_faults(parts):
    """The faults are seeded. `make chaos` applies 100."""
    rng, applied = random.Random(int(os.environ.get("CHAOS_SEED", 0))), Counter()
    api, experiments, running = parts.api, [], []
    faults = {
        "kill a trainer": lambda: kill_trainers(rng.choice(parts.workers)),
        "kill a worker": lambda: restart(rng.choice(parts.workers)),
        "stop a worker": lambda: restart(rng.choice(parts.workers), signal.SIGTERM),
        "freeze a worker": lambda: freeze(rng.choice(parts.workers), rng.uniform(0, 2 * LEASE)),
        "kill an API": lambda: restart(rng.choice(parts.servers)),
        "kill Redis": lambda: restart(parts.redis),
        "freeze Redis": lambda: freeze(parts.redis, rng.uniform(0, 2 * LEASE)),
        "crash PostgreSQL": lambda: restart(parts.postgres, signal.SIGQUIT),
        "repeat messages": lambda: parts.repeat_messages(20),
        "cancel and resume": lambda: [api.post(f"{running[0].url}/{verb}") for verb in ("cancel", "resume")],
    }
    for _ in range(int(os.environ.get("CHAOS_FAULTS", 4))):
        running = [experiment for experiment in running if experiment.info["status"] != "succeeded"]
        while len(running) < 2:
            running.append(parts.servers[len(experiments) % 2].api.submit(**parts.spec))
            experiments.append(running[-1])
        time.sleep(rng.uniform(0, 1))
        name = rng.choice(list(faults))
        faults[name]()
        applied[name] += 1
    for experiment in experiments:
        assert finished(api, experiment.id).tables() == parts.undisturbed
    print(f"\n{applied.total()} faults during {len(experiments)} experiments: {dict(applied)}")
