"""After each fault, and with nobody stepping in, an experiment has exactly the tables of an undisturbed run."""

import os
import random
import signal
import time
from collections import Counter

import pytest

from support.api import refusal
from support.cluster import LEASE, Cluster, all_gone, finished, frozen, kill_trainers, restart, spec_of_real_fits
from support.every_job import Study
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


def runs_recorded(parts):
    (recorded,) = parts.api.items(f"/v1/datasets/{parts.spec['datasets'][0]}/tries")
    return recorded["runs"]


def cancel_and_resume(api, jobs):
    for url in jobs:
        api.post(f"{url}/cancel")
        api.post(f"{url}/resume")


def test_no_cell_is_lost_doubled_or_changed_by_random_faults(parts):
    """The faults are seeded. `make chaos` applies 100, which meet every kind of job."""
    rng, applied = random.Random(int(os.environ.get("CHAOS_SEED", 0))), Counter()
    count, api, met = int(os.environ.get("CHAOS_FAULTS", 4)), parts.api, Counter()
    undisturbed, runs_before = Study(api, 0).outcome(), runs_recorded(parts)
    experiments, studies = [], []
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
        "cancel and resume": lambda: cancel_and_resume(api, [experiments[-1].url, *unfinished.values()]),
    }
    for _ in range(count):
        if not experiments or experiments[-1].info["status"] == "succeeded":
            experiments.append(parts.servers[len(experiments) % 2].api.submit(**parts.spec))
        while not (studies and studies[-1].go_on()):
            studies.append(Study(api, len(studies) + 1))
        # An evaluation is so short that only a fault without a pause meets it.
        time.sleep(0 if "evaluation" in studies[-1].jobs else rng.uniform(0, 1))
        name, unfinished = rng.choice(list(faults)), studies[-1].unfinished()
        faults[name]()
        applied[name] += 1
        met.update(list(unfinished))
    for experiment in experiments:
        assert finished(api, experiment.id).tables() == parts.undisturbed
    assert runs_recorded(parts) == runs_before + len(experiments)
    for study in studies:
        assert study.outcome() == undisturbed
    print(f"\n{count} faults during {len(experiments)} experiments and {len(studies)} studies: {dict(applied)}")
    print(f"The faults that met each job of the studies unfinished: {dict(met)}")
    assert count < 100 or met.keys() == studies[0].jobs.keys()
