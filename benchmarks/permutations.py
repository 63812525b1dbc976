"""The permutation test: its speed beside scikit-learn's, and its false alarms on data without a signal.

python benchmarks/permutations.py speed [PERMUTATIONS]
python benchmarks/permutations.py null [DATASETS]
"""

import sys
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from joblib import cpu_count
from sklearn.model_selection import GridSearchCV, permutation_test_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from services import data, embedded, timed

CORES = cpu_count()
GRID: dict[str, list[Any]] = {"C": [0.1, 1, 10, 100], "gamma": ["scale", 0.001, 0.01, 0.1]}
# scikit-learn would take over half an hour for 999. Its permutations are alike, so it is timed on this many.
THEIRS = 19
# Uploads take longer than these experiments, so each table holds this many datasets side by side.
SIDE_BY_SIDE = 25
SHUFFLED = {
    "rows": "The rows' labels, freely",
    "origins": "The labels of whole origins",
    "within_origins": "The labels within each origin",
}


def speed(permutations: int = 999) -> None:
    """Time a tuned SVM on 200 x 50 with 5 x 5 folds, and a small experiment that arrives meanwhile."""
    frame = data.planted(rows=200, noise=45, strength=0.8)
    with embedded(CORES) as server:
        method = {"name": "m", "estimator": "svm", "grid": GRID}
        spec = {"datasets": [server.api.upload(frame, target="y")["id"]], "outer": {"kind": "kfold", "folds": 5}}
        experiment, small = timed(server.api, spec | {"methods": [method]})[1], spec | {"methods": [method]}
        alone, start = timed(server.api, small)[0], time.perf_counter()
        analysis, memory = experiment.analyse("permutation_test", permutations=permutations), []
        time.sleep(3)
        meanwhile = timed(server.api, small)[0]
        while server.api.get(analysis.url, params={"wait": 2}).json()["status"] == "running":
            memory.append(sum(child.memory_info().rss for child in server.children()) / 1e6)
        ours, (found,) = time.perf_counter() - start, analysis.results()
    search = GridSearchCV(make_pipeline(StandardScaler(), SVC()), {f"svc__{name}": each for name, each in GRID.items()})
    x, y = frame.drop(columns="y").to_numpy(), frame.y.to_numpy()
    permutation_test_score(SVC(), x, y, n_permutations=4 * CORES, n_jobs=CORES)
    start = time.perf_counter()
    permutation_test_score(search, x, y, n_permutations=THEIRS + 1, n_jobs=CORES)
    # The unpermuted labels are run alone, and so take as long as one permutation on each core.
    theirs = (time.perf_counter() - start) / (THEIRS + 1 + CORES) * (permutations + CORES)
    print(
        f"{permutations} permutations: {ours:.0f} s against {theirs:.0f} s, or {theirs / ours:.1f}x. p = {found['p']}"
    )
    print(f"The trainers' memory: {memory[0]:.0f} MB at first, and {max(memory):.0f} MB at most")
    print(f"The experiment itself takes {alone:.2f} s alone, and {meanwhile:.2f} s meanwhile")


def null_table(scheme: str, seed: int) -> pd.DataFrame:
    """Datasets side by side whose labels have nothing to do with their features, beyond their origin."""
    random, columns = np.random.RandomState(seed), dict[str, Any]()
    origins, size = {"rows": (60, 1), "origins": (20, 10), "within_origins": (6, 20)}[scheme]
    origin = np.repeat(np.arange(origins), size)
    for index in range(SIDE_BY_SIDE):
        # Where clinics differ, they do so both in their features and in their share of the classes.
        shift, within = random.normal(size=(origins, 3)), scheme == "within_origins"
        x = shift[origin] + random.normal(size=(len(origin), 3)) * (1 if within else 0.01)
        risk = (0.5 + 0.15 * shift[origin, 0]).clip(0.2, 0.8)
        y = random.uniform(size=len(origin)) < risk if within else random.permutation(origins)[origin] % 2
        columns |= {f"y{index}": y.astype(int)} | {f"x{index}_{j}": x[:, j].round(5) for j in range(3)}
    return pd.DataFrame(columns | ({"who": [f"s{each}" for each in origin]} if size > 1 else {}))


def p_value(api: Any, dataset: str, scheme: str, index: int) -> float:
    """Of 19 permutations of one dataset in a table, for the nearest neighbours' AUC."""
    method = {"name": "m", "estimator": "knn", "features": [f"x{index}_{j}" for j in range(3)]}
    entry = {"dataset": dataset, "target": f"y{index}"}
    outer = {"kind": "kfold", "folds": 3}
    experiment = api.run(datasets=[entry], methods=[method], outer=outer, metrics=["roc_auc"], seed=index)
    (found,) = experiment.analyse("permutation_test", permutations=19).results()
    assert found["scheme"] == scheme, found
    return float(found["p"])


def null(datasets: int = 500) -> None:
    """Print the share of the datasets of each scheme whose p is at most 0.05, as docs/evidence.md quotes it."""
    with embedded(CORES) as server, ThreadPoolExecutor(CORES + 1) as pool:
        for scheme, title in SHUFFLED.items():
            found: list[float] = []
            for seed in range(datasets // SIDE_BY_SIDE):
                table = null_table(scheme, seed)
                dataset = server.api.upload(table, target="y0", **({"origin": "who"} if "who" in table else {}))["id"]
                found += pool.map(partial(p_value, server.api, dataset, scheme), range(SIDE_BY_SIDE))
            print(f"| {title} | {np.mean(np.less_equal(found, 0.05)):.1%} |", flush=True)


if __name__ == "__main__":
    (speed if sys.argv[1] == "speed" else null)(*map(int, sys.argv[2:]))
