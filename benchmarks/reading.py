"""Reading large CSV files over HTTP, beside pandas.read_csv: time, peak memory, and other requests meanwhile."""

import tempfile
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import psutil
import pyarrow as pa
from pyarrow import csv

from doubleloop.data.options import Limits, ReadOptions
from doubleloop.data.reading import read_table
from doubleloop.data.sheet import Source
from services import servers


def write(path: Path, rows: int, columns: int) -> None:
    """Write a CSV file of random numbers, whose last column is the class `y`."""
    random = np.random.RandomState(0)
    values = {f"x{index}": random.normal(size=rows).round(6) for index in range(columns - 1)}
    csv.write_csv(pa.table(values | {"y": random.choice(["sick", "well"], rows)}), path)


def measure(server: Any, route: str, path: Path) -> tuple[float, float, float]:
    """Seconds; peak bytes above idle, over all the service's processes; and the slowest /health meanwhile."""
    process, done = psutil.Process(server.popen.pid), threading.Event()
    idle, peak, slowest = process.memory_info().rss, 0, 0.0

    def watch() -> None:
        nonlocal peak, slowest
        while not done.wait(0.05):
            with suppress(psutil.Error):
                peak = max(peak, sum(each.memory_info().rss for each in [process, *process.children()]))
            start = time.perf_counter()
            server.api.get("/health")
            slowest = max(slowest, time.perf_counter() - start)

    threading.Thread(target=watch).start()
    start = time.perf_counter()
    with path.open("rb") as file:
        server.api.post(route, files={"file": file}, data={"target": "y"}).raise_for_status()
    done.set()
    return time.perf_counter() - start, peak - idle, slowest


def seconds_with_pandas(path: Path) -> float:
    """The time that pandas.read_csv takes for the file."""
    start = time.perf_counter()
    pd.read_csv(path)
    return time.perf_counter() - start


def seconds_in_process(path: Path) -> float:
    """The time from the file to the typed table on disk, as pandas goes from the file to a frame."""
    limits = Limits(10**10, 10**8, 10**6, 10**10, 10**5, 10**11, 600)
    with tempfile.TemporaryDirectory() as scratch:
        start = time.perf_counter()
        read_table(Source(path, Path(scratch), ReadOptions(), limits, ["y"]))
        return time.perf_counter() - start


def main() -> None:
    """Print a Markdown row of times and memory for each of four shapes of table."""
    print("| Table | File | pandas | The reader | Preview over HTTP | Upload | Peak memory | Slowest other request |")
    for rows, columns in ((100_000, 50), (1_000_000, 50), (200, 5000), (200, 50_000)):
        with tempfile.TemporaryDirectory() as folder, servers.Server(data_dir=folder, workers=0, cold=True) as server:
            write(path := Path(folder, "table.csv"), rows, columns)
            # In turns, because a machine's speed drifts.
            turns = [(seconds_with_pandas(path), seconds_in_process(path)) for _ in range(3)]
            (theirs, ours), size = np.median(turns, axis=0), path.stat().st_size
            read, stored = (measure(server, route, path) for route in ("/v1/datasets/preview", "/v1/datasets"))
            peak = max(read[1], stored[1])
            print(
                f"| {rows:,} x {columns:,} | {size / 1e6:.0f} MB | {theirs:.1f} s "
                f"| {ours:.1f} s ({ours / theirs:.1f}x) "
                f"| {read[0]:.1f} s ({read[0] / theirs:.1f}x) "
                f"| {stored[0]:.1f} s ({stored[0] / theirs:.1f}x) | {peak / 1e6:.0f} MB ({peak / size:.1f}x) "
                f"| {max(read[2], stored[2]):.2f} s |"
            )


if __name__ == "__main__":
    main()
