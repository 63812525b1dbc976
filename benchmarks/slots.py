"""How busy one experiment keeps 100 slots on PostgreSQL, where each fit is a sleep of 1 s.

The slots, claims, leases and commits are real. Only the trainers are stood in for, as 100 would fill the memory.
"""

import multiprocessing
import time
from collections.abc import Callable
from typing import Any
from unittest.mock import patch

from doubleloop.services.context import Service
from doubleloop.settings import Settings
from doubleloop.stages.batches import Batch, CellId, Outcome
from doubleloop.tasks.metrics.base import Score
from doubleloop_worker.embedded import embedded_workers
from doubleloop_worker.supervisor import Supervisor
from services import data, servers

WORKERS, SLOTS, SECONDS = 4, 25, 30


class Sleeper(Supervisor):
    def warm(self) -> Any:
        return None

    def is_ready(self) -> bool:
        return True

    def run(
        self, batch: Batch, key: str, load: Any, outcomes: dict[CellId, Outcome], check: Callable[[], None]
    ) -> None:
        time.sleep(len(cells := batch.without(outcomes).cells()))
        self.seconds = len(cells)
        outcomes.update(dict.fromkeys(cells, Outcome((Score(0.5),))))


def work(url: str) -> None:
    service = Service.open(Settings(database_url=url, workers=SLOTS))
    with patch("doubleloop_worker.slot.Supervisor", Sleeper), embedded_workers(service):
        time.sleep(3600)


def main() -> None:
    with servers.Postgres(durable=True) as postgres, servers.Redis() as redis:
        url = postgres.new_database()
        with servers.Server(database_url=url, broker_url=redis.url, cold=True) as server:
            api, context = server.api, multiprocessing.get_context("spawn")
            for _ in range(WORKERS):
                context.Process(target=work, args=(url,), daemon=True).start()
            servers.eventually(lambda: len(api.items("/v1/workers")) == WORKERS)
            method = {"estimator": "mlp", "grid": {"alpha": [0.0001, 0.001, 0.01, 0.1]}}
            dataset = api.upload(data.blobs(), target="y")["id"]
            experiment = api.submit(datasets=[dataset], methods=[method], outer={"repeats": 1000})
            time.sleep(10)
            start, before = time.perf_counter(), experiment.done
            time.sleep(SECONDS)
            busy = (experiment.done - before) / (time.perf_counter() - start) / (WORKERS * SLOTS)
            print(f"{WORKERS * SLOTS} slots spent {busy:.0%} of {SECONDS} s in fits")
            for child in multiprocessing.active_children():
                child.kill()


if __name__ == "__main__":
    main()
