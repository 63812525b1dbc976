"""`auto` on survival/flchain.csv, beside fits of scikit-survival's default forest with `low_memory` on all its rows.

python benchmarks/flchain.py

The table comes from the folder that DOUBLELOOP_REFERENCE_DATA names.
"""

import os
import time
from pathlib import Path

import pandas as pd
from joblib import cpu_count
from sksurv.ensemble import RandomSurvivalForest

from doubleloop.portable.survival_scores import structured
from services import embedded, timed


def main() -> None:
    """Print the seconds of the whole experiment, and of one fit of the forest on one core and on all."""
    table = pd.read_csv(Path(os.environ["DOUBLELOOP_REFERENCE_DATA"]) / "survival/flchain.csv")
    with embedded(cpu_count()) as server:
        dataset = server.api.upload(table, target="death", time="days")["id"]
        seconds, experiment = timed(server.api, {"datasets": [dataset], "methods": "auto"})
        print(f"auto: {seconds:.0f} s for {experiment.done} cells")
    x = pd.get_dummies(table.drop(columns=["death", "days"]))
    y = structured(table[["death", "days"]].to_numpy(float))
    for cores in (1, cpu_count()):
        start = time.perf_counter()
        RandomSurvivalForest(low_memory=True, n_jobs=cores, random_state=0).fit(x.fillna(x.median()), y)
        print(f"One fit of the forest with n_jobs={cores}: {time.perf_counter() - start:.0f} s")


if __name__ == "__main__":
    main()
