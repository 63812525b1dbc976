"""Submit-to-finished over HTTP, beside cross_validate(GridSearchCV(Pipeline(...))) on the same splits and cores.

python benchmarks/speed.py [WORKLOAD ...]
"""

import statistics
import sys
import time
import warnings
from collections.abc import Iterator
from importlib import import_module
from importlib.util import find_spec
from typing import Any

import numpy as np
from joblib import cpu_count
from sklearn.model_selection import GridSearchCV, cross_validate
from sklearn.pipeline import Pipeline
from sklearn.svm import SVC

from doubleloop.arrays import Array
from services import embedded, timed
from workloads import InversePositive, Workload, workloads

CORES = cpu_count()


class ExportedFolds:
    """A splitter that gives the service's own inner folds. It knows an outer training set by its first columns."""

    def __init__(self, x: Array, splits: list[dict[str, Any]]) -> None:
        self.folds: dict[bytes, list[list[Array]]] = {}
        for item in splits:
            if item["fold"] is None:
                position = {row: index for index, row in enumerate(item["train"])}
                folds = self.folds[x[item["train"], :4].tobytes()] = []
            else:
                folds.append([np.array([position[row] for row in item[side]]) for side in ("train", "test")])

    def split(self, x: Array, y: object = None, groups: object = None) -> Iterator[list[Array]]:
        """The training and test positions of each inner fold of these rows."""
        return iter(self.folds[x[:, :4].tobytes()])

    def get_n_splits(self, x: Array, y: object = None, groups: object = None) -> int:
        """The number of inner folds of these rows."""
        return len(self.folds[x[:, :4].tobytes()])


def accelerated(pipeline: Any) -> Any:
    """The pipeline with scikit-learn-intelex's estimator in place of scikit-learn's, where it has one."""
    *steps, (name, model) = pipeline.steps
    for module in ("svm", "ensemble", "neighbors", "linear_model"):
        if cls := getattr(
            import_module(f"sklearnex.{module}"), type(model).__name__.removeprefix("InversePositive"), None
        ):
            cls = type(cls.__name__, (InversePositive, cls), {}) if isinstance(model, InversePositive) else cls
            return Pipeline([*steps, (name, cls(**model.get_params()))])
    return pipeline


def with_scikit_learn(
    workload: Workload, experiment: Any, outer_jobs: int, inner_jobs: int, *, intel: bool = False
) -> tuple[float, int]:
    """The seconds that scikit-learn takes for the workload, and in how many cells it differs from the service."""
    seconds, differing = 0.0, 0
    for name, table in workload.tables.items():
        x, y = np.ascontiguousarray(table.drop(columns="y"), float), table.y.to_numpy()
        splits = experiment.items("splits", dataset=name)
        outer = [(np.array(item["train"]), np.array(item["test"])) for item in splits if item["fold"] is None]
        for method, (pipeline, grid) in zip(experiment.info["spec"]["methods"], workload.models, strict=True):
            pipeline = accelerated(pipeline) if intel else pipeline
            model = GridSearchCV(pipeline, grid, cv=ExportedFolds(x, splits), n_jobs=inner_jobs) if grid else pipeline
            start = time.perf_counter()
            done = cross_validate(
                model, x, y, cv=outer, n_jobs=outer_jobs if grid else CORES, return_estimator=bool(grid)
            )
            seconds += time.perf_counter() - start
            where = {"dataset": name, "method": method["name"]}
            results = [search.cv_results_ for search in done.get("estimator", ())]
            cells = [value for each in results for fold in range(5) for value in each[f"split{fold}_test_score"]]
            ours = experiment.values(**where) + experiment.values("cv-scores", **where)
            differing += sum(a != b for a, b in zip([*done["test_score"], *cells], ours, strict=True))
    return seconds, differing


def main(*names: str) -> None:
    """Time the named workloads, or all, both ways, and print a Markdown table of the gains."""
    warnings.simplefilter("ignore")
    gains = {}
    print(f"{CORES} cores\n| Workload | Cells | doubleloop | scikit-learn, n_jobs outside | inside | Gain |")
    with embedded(CORES) as server:
        for key, workload in workloads().items():
            if names and key not in names:
                continue
            ids = [server.api.upload(table, name=name, target="y")["id"] for name, table in workload.tables.items()]
            spec = workload.spec | {"datasets": ids}
            first, experiment = timed(server.api, spec)
            # Starts joblib's processes, and has each import what it will need.
            x, y = np.random.RandomState(0).normal(size=(400, 20)), np.arange(400) % 2
            cross_validate(workload.models[0][0] if key != "notebook" else SVC(), x, y, cv=4 * CORES, n_jobs=CORES)
            # In turns, because a machine's speed drifts.
            runs, theirs = [first], []
            for jobs in ((CORES, 1), (1, CORES)):
                seconds, differing = with_scikit_learn(workload, experiment, *jobs)
                assert differing == 0, key
                theirs.append(seconds)
                runs.append(timed(server.api, spec)[0])
            ours, (outside, inside) = statistics.median(runs), theirs
            gains[key] = min(outside, inside) / ours
            times = f"{ours:.2f} s | {outside:.1f} s | {inside:.1f} s"
            print(f"| {workload.title} | {experiment.done} | {times} | {gains[key]:.2f}x |")
            if find_spec("sklearnex") and key != "mlp":
                tried = [with_scikit_learn(workload, experiment, *jobs, intel=True) for jobs in ((CORES, 1), (1, 1))]
                print("  scikit-learn-intelex: {:.1f} s, and {} cells differ".format(*min(tried)))
    if shared := [gain for key, gain in gains.items() if key not in ("mlp", "neighbours-large")]:
        print(f"Geometric mean of the {len(shared)} with shortcuts: {statistics.geometric_mean(shared):.1f}x")


if __name__ == "__main__":
    main(*sys.argv[1:])
