"""Seeded random faults during running experiments. `make chaos` applies 100."""

import os
import random
import signal
import time
from collections import Counter

from support.cluster import LEASE, Cluster, finished, frozen, kill_trainers, restart, spec_of_real_fits


def freeze(process, seconds):
    with frozen(process):
        time.sleep(seconds)


def test_no_cell_is_lost_doubled_or_changed():
    rng, applied = random.Random(int(os.environ.get("CHAOS_SEED", 0))), Counter()
    with Cluster() as parts:
        api, spec = parts.api, spec_of_real_fits(parts.api)
        undisturbed, experiments, running = api.run(**spec).tables(), [], []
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
                running.append(parts.servers[len(experiments) % 2].api.submit(**spec))
                experiments.append(running[-1])
            time.sleep(rng.uniform(0, 1))
            name = rng.choice(list(faults))
            faults[name]()
            applied[name] += 1
        for experiment in experiments:
            assert finished(api, experiment.id).tables() == undisturbed
    print(f"\n{applied.total()} faults during {len(experiments)} experiments: {dict(applied)}")
