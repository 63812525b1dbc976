"""The experiments that are timed, each as a spec and as the same thing in scikit-learn."""

import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn import datasets
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from doubleloop.arrays import Array


@dataclass(frozen=True)
class Workload:
    """One timed experiment: its data, its spec, and the same in scikit-learn."""

    title: str
    # By name, each with the label in the column y.
    tables: dict[str, pd.DataFrame]
    # Without its datasets.
    spec: dict[str, Any]
    # For each method, a pipeline and its grid.
    models: list[tuple[Any, dict[str, Any]]]


class InversePositive:
    """Gives a classifier the service's `"class_weight": "inverse_positive"`, for the labels 1 and -1."""

    def fit(self, X: Array, y: Array) -> Any:
        """Weight the positive class by 1 / its share of these rows, and fit."""
        self.class_weight = {1: 1 / np.mean(y == 1), -1: 1.0}
        return super().fit(X, y)  # type: ignore[misc]


class InversePositiveSVC(InversePositive, SVC):  # type: ignore[misc]
    """The notebook's SVM."""


def _frame(x: Array, y: Array) -> pd.DataFrame:
    return pd.DataFrame(x.round(5)).add_prefix("x").assign(y=y)


def _generated(rows: int, columns: int) -> pd.DataFrame:
    return _frame(*datasets.make_classification(rows, columns, n_informative=min(columns - 2, 20), random_state=0))


def _one(title: str, table: pd.DataFrame, repeats: int, method: dict[str, Any], *steps: Any) -> Workload:
    *before, estimator = steps
    names = {StandardScaler: "standardize", SelectKBest: "select_k_best"}
    # "_" sorts before the steps' names, as the estimator's own parameters do in the spec.
    pipeline = Pipeline([*((names[type(step)], step) for step in before), ("_model", estimator)])
    grid = {key.replace(".", "__") if "." in key else f"_model__{key}": v for key, v in method["grid"].items()}
    spec = {"methods": [method | {"preprocess": [names[type(step)] for step in before]}], "outer": {"repeats": repeats}}
    return Workload(title, {title: table}, spec, [(pipeline, grid)])


def _notebook() -> Workload:
    grid: dict[str, Any] = {"C": [0.1, 1, 10], "sigma": [0.01, 0.1]}
    models = [
        (Pipeline([("model", RandomForestClassifier(random_state=0))]), {}),
        (Pipeline([("model", InversePositiveSVC())]), {"model__C": grid["C"], "model__gamma": grid["sigma"]}),
    ]
    folder = Path(os.environ.get("DOUBLELOOP_REFERENCE_DATA", ""), "notebook")
    if (folder / "experiment.json").exists():
        spec = json.loads((folder / "experiment.json").read_text())
        files = {name: pd.read_csv(folder / f"{name}.csv.gz", header=None) for name in spec.pop("datasets")}
        tables = {name: table.add_prefix("x").rename(columns={"x0": "y"}) for name, table in files.items()}
        return Workload("The notebook experiment", tables, spec, models)
    shapes = [(345, 6), (351, 34), (768, 8)]
    tables = {f"{n} x {p}": _generated(n, p).replace({"y": {0: -1}}) for n, p in shapes}
    svm = {"estimator": "svm", "preprocess": [], "params": {"class_weight": "inverse_positive"}, "grid": grid}
    spec = {"methods": [{"estimator": "random_forest"}, svm]}
    return Workload("The notebook experiment, on generated data of its shapes", tables, spec, models)


def workloads() -> dict[str, Workload]:
    """All the workloads, by the names that speed.py takes."""
    digits, cancer = (_frame(*load(return_X_y=True)) for load in (datasets.load_digits, datasets.load_breast_cancer))
    wide, scaler, costs = _generated(200, 5000), StandardScaler(), [0.01, 0.1, 1, 10, 100, 1000]
    svm = {"estimator": "svm", "grid": {"C": costs, "gamma": [1e-5, 3e-5, 1e-4, 3e-4, 1e-3, 3e-3, 0.01, 0.03]}}
    knn = {"estimator": "knn", "grid": {"n_neighbors": list(range(1, 31))}}
    forest = {"estimator": "random_forest", "grid": {"n_estimators": [50, 100, 200, 400]}}
    logistic = {"estimator": "logistic_regression", "grid": {"C": costs, "select_k_best.k": [10, 30, 100, 300]}}
    mlp = {"estimator": "mlp", "grid": {"alpha": [0.0001, 0.01, 1]}}
    return {
        "notebook": _notebook(),
        "digits": _one("SVM, 6 x 8 grid, digits", digits, 2, svm, scaler, SVC()),
        "wide": _one("SVM, 6 x 8 grid, 200 x 5,000", wide, 4, svm, scaler, SVC()),
        "neighbours": _one(
            "Neighbours, k from 1 to 30, 2,000 rows", _generated(2000, 30), 10, knn, scaler, KNeighborsClassifier()
        ),
        "forest": _one("Forest, 50 to 400 trees", cancer, 4, forest, RandomForestClassifier(random_state=0)),
        "selection": _one(
            "Feature selection x logistic C", wide, 6, logistic, scaler, SelectKBest(), LogisticRegression()
        ),
        "neighbours-large": _one(
            "Neighbours, 8,000 rows", _generated(8000, 30), 4, knn, scaler, KNeighborsClassifier()
        ),
        "mlp": _one("A grid with no shortcut (MLP)", cancer, 4, mlp, scaler, MLPClassifier(random_state=0)),
    }
