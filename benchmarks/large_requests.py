"""The time and the API's memory for large predictions, sent predictions, evaluations and wide tables, at two sizes.

python benchmarks/large_requests.py [predictions] [sent] [evaluation] [wide]
"""

import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import httpx
import numpy as np
import pandas as pd
import psutil

from services import data, embedded

PATIENCE_SECONDS = 3000


@contextmanager
def measured(server: Any, what: str) -> Iterator[None]:
    """Prints the block's time, what the API's process and its largest child grew to, and how /health fared."""
    api, done = psutil.Process(server.popen.pid), threading.Event()
    idle = api.memory_info().rss
    own, children, waits = [idle], [0], []

    def watch() -> None:
        with httpx.Client(base_url=server.url, timeout=60) as client:
            while not done.wait(0.05):
                own.append(api.memory_info().rss)
                children.extend(_resident(child) for child in api.children(recursive=True))
                asked = time.perf_counter()
                client.get("/health")
                waits.append(time.perf_counter() - asked)

    watcher = threading.Thread(target=watch)
    watcher.start()
    start = time.perf_counter()
    try:
        yield
    finally:
        seconds = time.perf_counter() - start
        done.set()
        watcher.join()
    health = f"{1000 * np.median(waits):.0f} ms, at most {1000 * max(waits):.0f} ms" if waits else "not asked"
    memory = f"the API grew by {(max(own) - idle) / 1e6:.0f} MB, the largest child held {max(children) / 1e6:.0f} MB"
    print(f"{what}: {seconds:.1f} s; {memory}; /health {health}", flush=True)


def _resident(process: psutil.Process) -> int:
    try:
        return process.memory_info().rss
    except psutil.NoSuchProcess:
        return 0


def final_model(api: Any, frame: pd.DataFrame, metrics: list[str]) -> str:
    """The address of a linear discriminant that is fitted on the frame."""
    dataset = api.upload(frame, target="y", task="classification")["id"]
    experiment = api.run(datasets=[dataset], methods=[{"estimator": "lda"}], outer={"folds": 2}, metrics=metrics)
    url = str(api.post(f"{experiment.url}/models", json={"method": "lda"}).headers["location"])
    api.get(url, params={"wait": 100})
    return url


def predictions(server: Any, scale: int) -> None:
    """A file of rows for a model of 200 classes."""
    model = final_model(server.api, data.blobs(4000, 8, classes=200), ["accuracy"])
    rows = data.blobs(50_000 * scale, 8, classes=200).drop(columns="y")
    server.api.try_upload(rows[:10], route=f"{model}/file-predictions").raise_for_status()
    content = rows.to_csv(index=False).encode()
    with (
        measured(server, f"Predicting {len(rows):,} rows of 200 classes ({len(content) / 1e6:.0f} MB)"),
        server.api.stream("POST", f"{model}/file-predictions", files={"file": ("rows.csv", content)}) as answer,
    ):
        size = sum(map(len, answer.raise_for_status().iter_raw()))
    print(f"  The answer has {size / 1e6:,.0f} MB")


def sent(server: Any, scale: int) -> None:
    """A CSV of an external method's probabilities."""
    rows = 40_000 * scale
    dataset = server.api.upload(data.blobs(rows, 1), target="y")["id"]
    outer = {"kind": "kfold", "folds": 2, "repeats": 10}
    experiment = server.api.run(datasets=[dataset], methods=[{"estimator": "external"}], outer=outer)
    splits = experiment.items("splits", inner=False)
    table = pd.concat(pd.DataFrame({"split": split["split"], "row": split["test"]}) for split in splits)
    content = table.assign(**{"scores.1": np.random.default_rng(0).random(len(table))}).to_csv(index=False).encode()
    request = {"params": {"method": "external"}, "headers": {"Content-Type": "text/csv"}, "timeout": PATIENCE_SECONDS}
    with measured(server, f"Sending {len(table):,} predictions ({len(content) / 1e6:.0f} MB)"):
        server.api.put(f"{experiment.url}/predictions", content=content, **request).raise_for_status()


def evaluation(server: Any, scale: int) -> None:
    """A cohort with two classes, scored by AUC and accuracy."""
    frame = data.blobs(1000 + 500_000 * scale, 4)
    model = final_model(server.api, frame[:1000], ["roc_auc", "accuracy"])
    body = {"dataset": server.api.upload(frame[1000:])["id"]}
    with measured(server, f"Evaluating {len(frame) - 1000:,} rows"):
        server.api.post(f"{model}/evaluations", json=body, timeout=PATIENCE_SECONDS).raise_for_status()


def wide(server: Any, scale: int) -> None:
    """The characteristics of many columns."""
    columns = 2000 * scale
    dataset = server.api.upload(data.blobs(200, columns), target="y")["id"]
    experiment = server.api.run(datasets=[dataset], methods=[{"estimator": "dummy"}], outer={"folds": 2})
    with measured(server, f"/characteristics of {columns:,} columns as CSV"):
        experiment.get("characteristics", format="csv").raise_for_status()


CASES: dict[str, Callable[[Any, int], None]] = {case.__name__: case for case in (predictions, sent, evaluation, wide)}


def main() -> None:
    """Each case at both sizes, each on a service of its own."""
    for name in sys.argv[1:] or CASES:
        for scale in (1, 10):
            with embedded(1) as server:
                CASES[name](server, scale)


if __name__ == "__main__":
    main()
