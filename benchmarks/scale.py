"""How the service itself scales: with workers, with cells, and with people polling.

python benchmarks/scale.py [workers] [cells] [polls]
"""

import http.client
import statistics
import sys
import threading
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from typing import Any

import numpy as np
import psutil

from services import cluster, data, embedded, timed
from workloads import workloads


def _spec(api: Any, key: str) -> dict[str, Any]:
    workload = workloads()[key]
    ids = [api.upload(table, name=name, target="y")["id"] for name, table in workload.tables.items()]
    return workload.spec | {"datasets": ids}


def workers() -> None:
    runs = defaultdict(list)
    with ExitStack() as stack:
        apis = {(mode, count): stack.enter_context(mode(count)).api for mode in (embedded, cluster) for count in (1, 2)}
        specs = {key: _spec(api, "forest") | {"outer": {"repeats": 10}} for key, api in apis.items()}
        # In turns, because a machine's speed drifts.
        for _ in range(3):
            for key, api in apis.items():
                runs[key].append(timed(api, specs[key])[0])
    seconds = {key: statistics.median(times) for key, times in runs.items()}
    for (mode, count), times in runs.items():
        print(f"{mode.__name__}, {count} workers: {', '.join(f'{each:.2f}' for each in times)} s")
    for mode in (embedded, cluster):
        print(f"{mode.__name__}: 2 workers are {seconds[mode, 1] / seconds[mode, 2]:.2f} times as fast as 1")
    print(f"The cluster takes {seconds[cluster, 2] / seconds[embedded, 2] - 1:+.1%} of the embedded time")


def cells() -> None:
    for mode in (embedded, cluster):
        with mode(2) as server:
            api, process = server.api, psutil.Process(server.popen.pid)
            spec = {
                "datasets": [api.upload(data.blobs(rows=300, columns=8), target="y")["id"]],
                "methods": [{"estimator": "knn", "grid": {"n_neighbors": list(range(1, 101))}}],
                "inner": {"folds": 10},
                "reuse": False,
            }
            for repeats in (100, 999):
                start = time.perf_counter()
                experiment = api.submit(**spec, outer={"repeats": repeats})
                accepted = time.perf_counter() - start
                waits = []
                while (status := api.get(experiment.url)).json()["status"] in ("queued", "running"):
                    waits.append(1000 * status.elapsed.total_seconds())
                    time.sleep(0.05)
                count = experiment.wait().done
                each = (time.perf_counter() - start) / count
                before, peak, lines = process.memory_info().rss, 0, 0
                with api.stream("GET", f"{experiment.url}/cv-scores?format=csv") as response:
                    for chunk in response.iter_bytes():
                        peak, lines = max(peak, process.memory_info().rss), lines + chunk.count(b"\n")
                print(
                    f"{mode.__name__}, {count:,} cells: accepted in {accepted:.2f} s; {each * 1e6:.0f} µs a cell; "
                    f"99th percentile of status polls {np.percentile(waits, 99):.0f} ms; "
                    f"{lines - 1:,} rows of CSV add {(peak - before) / 1e6:.1f} MB"
                )


def _poll(port: int, path: str, stop: threading.Event, pause: float) -> list[float]:
    connection, waits = http.client.HTTPConnection("127.0.0.1", port), []
    while not stop.wait(pause):
        start = time.perf_counter()
        connection.request("GET", path)
        answer = connection.getresponse().read()
        assert b'"running"' in answer, answer[:300]
        waits.append(time.perf_counter() - start)
    return waits


def polls() -> None:
    for mode in (embedded, cluster):
        with mode(2) as server:
            experiment = server.api.submit(**_spec(server.api, "forest") | {"outer": {"repeats": 200}})
            time.sleep(1)
            for pause in (0.1, 0):
                stop, done = threading.Event(), experiment.done
                with ThreadPoolExecutor(20) as pool:
                    pollers = [pool.submit(partial(_poll, server.port, experiment.url, stop, pause)) for _ in range(20)]
                    time.sleep(8)
                    stop.set()
                waits = np.concatenate([poller.result() for poller in pollers]) * 1000
                print(
                    f"{mode.__name__}, 20 pollers pausing {pause} s: {len(waits)} polls, median {np.median(waits):.0f} "
                    f"ms, 99th percentile {np.percentile(waits, 99):.0f} ms; {experiment.done - done} cells meanwhile"
                )


if __name__ == "__main__":
    for part in (workers, cells, polls):
        if part.__name__ in (sys.argv[1:] or [part.__name__]):
            part()
