"""The standard set from submit to finished, beside nested GridSearchCV on the same splits and cores.

python benchmarks/standard.py [--larger] [TABLE ...]

The tables come from the folder that DOUBLELOOP_REFERENCE_DATA names. With --larger, each row is there ten times with
noise, and there is one outer split with 2 inner folds.
"""

import os
import statistics
import sys
import time
import warnings
from dataclasses import dataclass
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import numpy as np
import pandas as pd
from joblib import Parallel, cpu_count, delayed
from sklearn.compose import ColumnTransformer, TransformedTargetRegressor
from sklearn.datasets import load_breast_cancer
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from doubleloop.arrays import Array
from doubleloop.learners.estimators import ESTIMATORS
from doubleloop.portable.survival_scores import structured
from services import embedded, timed

CORES = cpu_count()
# Scores that differ by less are sums of the same terms in another order.
_SAME_SCORE = 1e-9


@dataclass(frozen=True)
class Table:
    """A table with its target in the column y, and for survival its times in the column time."""

    frame: pd.DataFrame
    task: str

    @property
    def features(self) -> pd.DataFrame:
        """All the other columns."""
        return self.frame.drop(columns=["y", "time"], errors="ignore")

    @property
    def targets(self) -> Array:
        """The targets as scikit-learn or scikit-survival takes them."""
        if self.task == "survival":
            return structured(self.frame[["y", "time"]].to_numpy(float))
        return self.frame.y.to_numpy()

    def ten_times(self) -> "Table":
        """Each row ten times, with noise of a tenth of the spread on the times and the columns of many values."""
        frame = pd.concat([self.frame] * 10, ignore_index=True)
        random = np.random.RandomState(0)
        for name in self.features.select_dtypes("number"):
            if frame[name].nunique() > 10:
                frame[name] = (frame[name] + frame[name].std() / 10 * random.normal(size=len(frame))).round(4)
        if self.task == "survival":
            frame["time"] = (frame.time * np.exp(random.normal(size=len(frame)) / 10)).round(2)
        return Table(frame, self.task)


def tables() -> dict[str, Table]:
    """The four tables, by name."""
    folder = Path(os.environ["DOUBLELOOP_REFERENCE_DATA"])
    pima = pd.read_csv(folder / "notebook/pima.csv.gz", header=None).add_prefix("x").rename(columns={"x0": "y"})
    x, y = load_breast_cancer(return_X_y=True)
    abalone = pd.read_csv(folder / "formats/abalone.csv", header=None).add_prefix("x").rename(columns={"x8": "y"})
    rotterdam = pd.read_csv(folder / "survival/rotterdam.csv").rename(columns={"event": "y", "years": "time"})
    return {
        "pima": Table(pima.round(6), "classification"),
        "cancer": Table(pd.DataFrame(x).add_prefix("x").assign(y=y), "classification"),
        "abalone": Table(abalone.sample(1500, random_state=0, ignore_index=True), "regression"),
        "rotterdam": Table(rotterdam.sample(1200, random_state=0, ignore_index=True), "survival"),
    }


def library_search(method: dict[str, Any], table: Table) -> tuple[Any, dict[str, list[Any]]] | None:
    """A resolved method as the library's pipeline and grid.

    It is None for the dummy, and for the elastic net of classes, which scikit-learn's saga does not fit to the same
    scores.
    """
    learner = ESTIMATORS[method["estimator"]]
    variant = learner.variant(table.task)  # type: ignore[arg-type]
    assert variant is not None
    if learner.baseline or "C" in variant.fit_parameters:
        return None
    model = resolve_name(variant.path)()
    params = {name: value for name, value in method["params"].items() if name not in variant.fit_parameters}
    # Without it, the survival forest of the larger table would not fit in memory.
    model.set_params(**params, **{"low_memory": True} if hasattr(model, "low_memory") else {})
    prefix = "model__"
    if method["scale_target"] and table.task == "regression":
        model = TransformedTargetRegressor(model, transformer=StandardScaler())
        prefix += "regressor__"
    features = table.features
    is_number = np.array([pd.api.types.is_numeric_dtype(kind) for kind in features.dtypes])
    steps: list[tuple[str, Any]] = []
    if not is_number.all():
        one_hot = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
        steps.append(
            ("encode", ColumnTransformer([("numbers", "passthrough", is_number), ("text", one_hot, ~is_number)]))
        )
    if method["preprocess"]:
        steps.append(("standardize", StandardScaler()))
    return Pipeline([*steps, ("model", model)]), {prefix + name: values for name, values in method["grid"].items()}


def _one_split(search: Any, table: Table, items: list[dict[str, Any]], jobs: int) -> tuple[float, list[float]]:
    """The test score of one outer split, and its inner cells fold by fold."""
    warnings.simplefilter("ignore")
    outer, *inner = items
    position = {row: index for index, row in enumerate(outer["train"])}
    folds = [[np.array([position[row] for row in fold[side]]) for side in ("train", "test")] for fold in inner]
    x: Any = table.features
    if "encode" not in search[0].named_steps:
        x = np.ascontiguousarray(x, float)
    y = table.targets
    fitted = GridSearchCV(*search, cv=folds, n_jobs=jobs).fit(x.take(outer["train"], axis=0), y[outer["train"]])
    cells = [value for fold in range(len(folds)) for value in fitted.cv_results_[f"split{fold}_test_score"]]
    return fitted.score(x.take(outer["test"], axis=0), y[outer["test"]]), cells


def with_library(table: Table, experiment: Any) -> tuple[dict[str, float], int, int]:
    """The library's seconds for each method that it has, the number of their cells, and how many of those differ."""
    by_split: dict[int, list[dict[str, Any]]] = {}
    for item in experiment.items("splits"):
        by_split.setdefault(item["split"], []).append(item)
    # The cores go to the outer splits, which is quicker, unless there is only one.
    outside, inside = (CORES, 1) if len(by_split) > 1 else (1, CORES)
    seconds = {}
    gaps: list[float] = []
    for method in experiment.info["spec"]["methods"]:
        if search := library_search(method, table):
            start = time.perf_counter()
            done = Parallel(outside)(delayed(_one_split)(search, table, items, inside) for items in by_split.values())
            seconds[method["name"]] = time.perf_counter() - start
            theirs = [score for score, _ in done] + [cell for _, cells in done for cell in cells]
            ours = experiment.values(method=method["name"]) + experiment.values("cv-scores", method=method["name"])
            gaps += [abs(a - b) for a, b in zip(ours, theirs, strict=True)]
    return seconds, len(gaps), sum(not gap < _SAME_SCORE for gap in gaps)


def _load_libraries() -> None:
    for variant in (variant for name in ("random_forest", "linear_svm") for variant in ESTIMATORS[name].variants()):
        resolve_name(variant.path)


def main(*arguments: str) -> None:
    """Time the named tables, or all, both ways, and print a Markdown table of the gains."""
    is_larger = "--larger" in arguments
    names = [argument for argument in arguments if not argument.startswith("--")]
    loops = {"outer": {"repeats": 1}, "inner": {"folds": 2}} if is_larger else {}
    gains = []
    print(f"{CORES} cores\n| Table | Rows | doubleloop | The library | Gain | Cells compared | Cells that differ |")
    with embedded(CORES) as server:
        for name, table in tables().items():
            if names and name not in names:
                continue
            roles = {"target": "y", "task": table.task} | ({"time": "time"} if table.task == "survival" else {})
            # A short run, so that both sides have loaded what they will need.
            few = server.api.upload(table.frame.head(150), **roles)["id"]
            timed(server.api, {"datasets": [few], "methods": "standard", "outer": {"repeats": 2}})
            Parallel(CORES)(delayed(_load_libraries)() for _ in range(4 * CORES))
            table = table.ten_times() if is_larger else table
            spec = {"datasets": [server.api.upload(table.frame, **roles)["id"]], "methods": "standard", **loops}
            # In turns, because a machine's speed drifts.
            before, experiment = timed(server.api, spec)
            seconds, compared, differing = with_library(table, experiment)
            ours = (before + timed(server.api, spec)[0]) / 2
            theirs = sum(seconds.values())
            gains.append(theirs / ours)
            figures = f"{ours:.1f} s | {theirs:.0f} s | {gains[-1]:.1f}x | {compared:,} | {differing}"
            print(f"| {name} | {len(table.frame):,} | {figures} |", {key: round(s, 1) for key, s in seconds.items()})
    print(f"Geometric mean: {statistics.geometric_mean(gains):.1f}x")


if __name__ == "__main__":
    main(*sys.argv[1:])
