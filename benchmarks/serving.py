"""What it costs to read results, and whether that holds up other requests.

python benchmarks/serving.py [groups] [page] [predictions] [validation] [health] [abandoned]
"""

import io
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any

import httpx
import numpy as np
import pandas as pd
import psutil

from services import cpu_seconds, data, embedded, timed

LOGISTIC = {"estimator": "logistic_regression"}


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def fetched(server: Any, path: str) -> tuple[float, float]:
    """The seconds to read the whole answer, and the megabytes by which the service grew meanwhile."""
    process = psutil.Process(server.popen.pid)

    def read() -> None:
        with server.api.stream("GET", path, timeout=600) as response:
            response.raise_for_status()
            sum(map(len, response.iter_bytes()))

    before = peak = process.memory_info().rss
    with ThreadPoolExecutor(1) as pool:
        reading = pool.submit(seconds, read)
        while not reading.done():
            peak = max(peak, process.memory_info().rss)
            time.sleep(0.01)
    return reading.result(), (peak - before) / 1e6


def with_origins(server: Any, rows: int, origins: int) -> str:
    return str(server.api.upload(data.blobs(rows, 10, origins=origins), target="y", origin="clinic")["id"])


def groups(server: Any) -> None:
    for origins in (1000, 10_000):
        id = with_origins(server, 20 * origins, origins)
        for metric in ("accuracy", "roc_auc", "f1"):
            spec = {"datasets": [id], "methods": [LOGISTIC | {"grid": "default"}], "metrics": [metric]}
            training, experiment = timed(server.api, spec)
            page, whole = (fetched(server, f"{experiment.url}/group-scores{each}")[0] for each in ("", "?format=csv"))
            print(f"{origins:,} origins, {metric}: training {training:.1f} s; a page {page:.1f} s; all {whole:.1f} s")


def many_methods(server: Any, count: int) -> Any:
    methods = [{"name": f"k{k}", "estimator": "knn", "params": {"n_neighbors": k}} for k in range(1, count + 1)]
    return timed(server.api, {"datasets": [with_origins(server, 400, 8)], "methods": methods})[1]


def page(server: Any) -> None:
    for count in (5, 50):
        path = many_methods(server, count).url.removeprefix("/v1")
        print(f"The result page of {count} methods: {min(fetched(server, path)[0] for _ in range(3)):.2f} s")


def predictions(server: Any) -> None:
    id = server.api.upload(data.blobs(200_000, 5), target="y")["id"]
    _, experiment = timed(server.api, {"datasets": [id], "methods": [LOGISTIC]})
    paths = ("predictions?format=csv", "predictions?format=parquet", "bundle.zip")
    ours = [fetched(server, f"{experiment.url}/{path}") for path in paths]
    frame = pd.read_parquet(io.BytesIO(server.api.get(f"{experiment.url}/{paths[1]}").content))
    with tempfile.TemporaryDirectory() as folder:
        writers = (
            lambda: frame.to_csv(f"{folder}/file"),
            lambda: frame.to_parquet(f"{folder}/file"),
            lambda: frame.to_csv(f"{folder}/file", compression={"method": "zip", "compresslevel": 1}),
        )
        for path, (took, grew), write in zip(paths, ours, writers, strict=True):
            print(f"{len(frame):,} rows, {path}: {took:.2f} s and {grew:.0f} MB more; pandas {seconds(write):.2f} s")


def validation(server: Any) -> None:
    spec = {"datasets": [with_origins(server, 2000, 60)]}
    for repeats in (100, 10_000):
        answer = server.api.post("/v1/experiments/validate", json=spec | {"outer": {"repeats": repeats}})
        print(f"Validating {repeats:,} hold-outs: {answer.raise_for_status().elapsed.total_seconds():.2f} s")


def health(server: Any) -> None:
    url = server.url + many_methods(server, 5).url
    for plots in (0, 60):
        with ThreadPoolExecutor(60) as pool, httpx.Client(timeout=300) as client:
            asked = [pool.submit(client.get, f"{url}/plots/roc.png?title={index}") for index in range(plots)]
            waits: list[float] = []
            while len(waits) < 50 or not all(each.done() for each in asked):
                waits.append(1000 * seconds(lambda: server.api.get("/health")))
                time.sleep(0.05)
        assert all(each.result().is_success for each in asked)
        print(f"/health beside {plots} plots: median {np.median(waits):.0f} ms, longest {max(waits):.0f} ms")


def abandoned(server: Any) -> None:
    url = many_methods(server, 50).url
    with suppress(httpx.ReadTimeout):
        server.api.get(f"{url}/comparison?scope=these_origins&format=csv", timeout=0.3)
    before = cpu_seconds(server)
    time.sleep(3)
    print(f"In the 3 s after its client left, a request used {cpu_seconds(server) - before:.2f} s more")


if __name__ == "__main__":
    for part in (groups, page, predictions, validation, health, abandoned):
        if part.__name__ in (sys.argv[1:] or [part.__name__]):
            with embedded(2) as running:
                part(running)
