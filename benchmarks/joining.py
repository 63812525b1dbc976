"""Joining a gene matrix to its sample sheet, beside uploading that matrix: time and peak memory."""

import tempfile
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import psutil
import pyarrow as pa
from pyarrow import csv

from services import servers

ROWS = 500
GENES = 20_000


def measured(server: Any, request: Callable[[], Any]) -> str:
    """The seconds of a request, and the peak memory above that before it, over all the service's processes."""
    process = psutil.Process(server.popen.pid)
    done = threading.Event()
    before = process.memory_info().rss
    peaks = [before]

    def watch() -> None:
        while not done.wait(0.02):
            with suppress(psutil.Error):
                peaks.append(sum(each.memory_info().rss for each in [process, *process.children()]))

    threading.Thread(target=watch).start()
    start = time.perf_counter()
    try:
        request().raise_for_status()
    finally:
        done.set()
    return f"{time.perf_counter() - start:.1f} s | {(max(peaks) - before) / 1e6:.0f} MB"


def main() -> None:
    """Print a Markdown row for each step."""
    random = np.random.RandomState(0)
    samples = [f"S{row}" for row in range(ROWS)]
    sheet = pd.DataFrame({"sample": samples, "age": random.randint(18, 90, ROWS), "y": random.choice(["a", "b"], ROWS)})
    genes = {f"g{gene}": random.normal(size=ROWS).round(6) for gene in range(GENES)}
    with tempfile.TemporaryDirectory() as folder, servers.Server(data_dir=folder, workers=0, cold=True) as server:
        api = server.api
        path = Path(folder, "genes.csv")
        csv.write_csv(pa.table({"sample": random.permutation(samples), **genes}), path)
        api.upload(sheet, name="sheet", target="y")
        join = {"name": "joined", "join": {"dataset": "genes", "on": "sample"}}
        steps = {
            "Upload the matrix": lambda: api.try_upload(path.read_bytes(), "genes.csv"),
            "Join it to the sheet": lambda: api.post("/v1/datasets/sheet/derive", json=join),
            "Download the result as CSV": lambda: api.get("/v1/datasets/joined/table?format=csv"),
        }
        print("| Step | Time | Peak memory |")
        for name, request in steps.items():
            print(f"| {name} | {measured(server, request)} |")


if __name__ == "__main__":
    main()
