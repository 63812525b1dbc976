"""Each workload at ten times its rows, beside an earlier commit, with the most memory that a trainer took.

python benchmarks/larger.py COMMIT [WORKLOAD ...]
"""

import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from services import embedded, timed
from workloads import workloads

# The large SVMs would otherwise take an hour.
LOOPS = {"outer": {"repeats": 1}, "inner": {"folds": 2}}


def tenfold(table: pd.DataFrame) -> pd.DataFrame:
    """Each row ten times, with noise, so that the copies are no duplicates."""
    x = pd.concat([table.drop(columns="y")] * 10, ignore_index=True)
    noise = np.random.RandomState(0).normal(size=x.shape) * x.std().to_numpy() / 3
    return (x + noise).round(4).assign(y=np.tile(table.y, 10))


def measured(server: Any, tables: dict[str, pd.DataFrame], spec: dict[str, Any]) -> str:
    ids, peak = [server.api.upload(table, target="y")["id"] for table in tables.values()], 0
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(timed, server.api, spec | LOOPS | {"datasets": ids})
        while not running.done():
            peak = max(peak, *(child.memory_info().rss for child in server.children()))
            time.sleep(0.1)
    seconds, experiment = running.result()
    assert not experiment.info["failed_cells"]
    return f"{seconds:.1f} s, {peak >> 20} MB"


def main(commit: str, *names: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        archive = subprocess.run(["git", "archive", commit], check=True, capture_output=True).stdout
        subprocess.run(["tar", "-xC", folder], input=archive, check=True)
        Path(folder, "migrations").rename(Path(folder, "app", "doubleloop_migrations"))
        with embedded(2, pythonpath=[f"{folder}/app", f"{folder}/worker"]) as earlier, embedded(2) as now:
            for key, workload in workloads().items():
                if key in (names or [key]) and key != "neighbours-large":
                    tables = {name: tenfold(table) for name, table in workload.tables.items()}
                    ours, theirs = (measured(server, tables, workload.spec) for server in (now, earlier))
                    print(f"| {workload.title} | {ours} | {theirs} |")


if __name__ == "__main__":
    main(*sys.argv[1:])
