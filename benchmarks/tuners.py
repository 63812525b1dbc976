"""Bayesian search beside random search, and successive halving beside the full search, through the service.

    python benchmarks/tuners.py [svm] [forest] [large]

Most datasets are in the folder that DOUBLELOOP_REFERENCE_DATA names. Without it, only scikit-learn's own are used.
"""

import os
import statistics
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from scipy import stats
from sklearn import datasets

from services import cpu_seconds, embedded

BUNDLED = {"cancer": datasets.load_breast_cancer, "wine": datasets.load_wine, "digits": datasets.load_digits}
# Each with its target.
FILES = {
    "ionosphere": ("notebook/ionosphere.csv.gz", "col1"),
    "pima": ("notebook/pima.csv.gz", "col1"),
    "parkinsons": ("origins/parkinsons.data", "status"),
    "heart": ("formats/heart_scale", "label"),
    "crx": ("formats/crx.data", "col16"),
    "credit": ("formats/credit.g.arff", "class"),
    "vowel": ("origins/vowel.arff", "Class"),
    "spambase": ("formats/spambase.arff", "class"),
}
SMALL = ("wine", "parkinsons", "heart", "ionosphere", "cancer", "crx", "pima", "vowel", "credit")
SVM_RANGES = {"C": {"low": 0.01, "high": 1000.0, "log": True}, "gamma": {"low": 1e-5, "high": 10.0, "log": True}}
FOREST_RANGES = {
    "max_features": {"low": 0.05, "high": 0.6},
    "min_samples_leaf": {"low": 1, "high": 50, "log": True},
}
TREES = 81


@dataclass(frozen=True)
class Study:
    """Some methods by name, the datasets that they run on, and which to compare with which."""

    datasets: tuple[str, ...]
    methods: dict[str, dict[str, Any]]
    # By the first two cells of their line in docs/performance.md.
    pairs: dict[str, tuple[str, str]]
    outer_folds: int = 5


@dataclass(frozen=True)
class Outcome:
    """One method on one dataset: its mean outer and inner accuracy in percent, and what it cost."""

    outer: float
    inner: float
    seconds: float


def _svm(strategy: str, candidates: int) -> dict[str, Any]:
    return {"estimator": "svm", "search": {"strategy": strategy, "candidates": candidates, "ranges": SVM_RANGES}}


def _forest(params: dict[str, Any], **search: Any) -> dict[str, Any]:
    search = {"candidates": 18, "ranges": FOREST_RANGES, **search}
    return {"estimator": "random_forest", "params": params, "search": search}


STUDIES = {
    "svm": Study(
        SMALL,
        {f"{strategy} {count}": _svm(strategy, count) for count in (16, 40) for strategy in ("random", "bayesian")}
        | {"halving 40": _svm("halving", 40)},
        {
            "SVM, Bayesian, 16 candidates | Random, 16": ("bayesian 16", "random 16"),
            "SVM, Bayesian, 40 | Random, 40": ("bayesian 40", "random 40"),
            "SVM, random, 40 | Random, 16": ("random 40", "random 16"),
            "SVM, halving over rows, 40 | The same 40 in full": ("halving 40", "random 40"),
        },
    ),
    "forest": Study(
        SMALL,
        {
            "random 18": _forest({"n_estimators": TREES}),
            "halving 18": _forest({}, strategy="halving", resource="n_estimators", max_resource=TREES),
        },
        {"Forest, halving over trees, 18 | The same 18 in full": ("halving 18", "random 18")},
    ),
    "large": Study(
        ("digits", "spambase"),
        {f"{strategy} 27": _svm(strategy, 27) for strategy in ("random", "halving")},
        {"SVM, halving over rows, 27 | The same 27 in full": ("halving 27", "random 27")},
        outer_folds=3,
    ),
}


def _uploads(api: Any, names: tuple[str, ...]) -> Iterator[tuple[str, dict[str, Any]]]:
    folder = os.environ.get("DOUBLELOOP_REFERENCE_DATA")
    for name in names:
        if name in BUNDLED:
            yield name, api.upload(BUNDLED[name](as_frame=True).frame, target="target")
        elif folder:
            path, target = Path(folder, FILES[name][0]), FILES[name][1]
            yield name, api.upload(path.read_bytes(), path.name, target=target)
        else:
            print(f"{name}: skipped, as DOUBLELOOP_REFERENCE_DATA is not set", file=sys.stderr)


def _run(server: Any, spec: dict[str, Any]) -> Outcome:
    before = cpu_seconds(server)
    experiment = server.api.submit(**spec, metrics=["accuracy"], inner={"folds": 3}, reuse=False).wait(seconds=3600)
    seconds = cpu_seconds(server) - before
    assert not (failures := experiment.items("failures")), failures[0]
    (tuning,) = experiment.items("tuning")
    return Outcome(100 * statistics.mean(experiment.values()), 100 * tuning["inner_mean"], seconds)


def _interval(differences: list[float]) -> str:
    """The mean and its 95% t interval. Each dataset is one observation, since its splits overlap."""
    if len(differences) < 3:
        return ", ".join(f"{each:+.2f}" for each in differences)
    mean, half = np.mean(differences), stats.t.ppf(0.975, len(differences) - 1) * stats.sem(differences)
    return f"{mean:+.2f} ({mean - half:+.2f} to {mean + half:+.2f})"


def _compare(pairs: list[tuple[Outcome, Outcome]]) -> str:
    outer, inner = [a.outer - b.outer for a, b in pairs], [a.inner - b.inner for a, b in pairs]
    signs, ratios = np.sign(np.round(outer, 6)).tolist(), [a.seconds / b.seconds for a, b in pairs]
    record = ", ".join(str(signs.count(sign)) for sign in (1, 0, -1))
    time = f"{statistics.geometric_mean(ratios):.2f}x ({min(ratios):.2f} to {max(ratios):.2f})"
    return f"{_interval(outer)} | {record} | {_interval(inner)} | {time}"


def measure(server: Any, study: Study) -> None:
    """Print the paired differences as docs/performance.md quotes them, and each dataset's figures to stderr."""
    print(f"| Dataset | Rows | {' | '.join(study.methods)} |", file=sys.stderr)
    found = []
    for name, dataset in _uploads(server.api, study.datasets):
        # One seed draws the same candidates everywhere, so a shared one would give all datasets the same luck.
        seed = [*BUNDLED, *FILES].index(name)
        outer = {"kind": "kfold", "folds": study.outer_folds, "repeats": 1}
        spec = {"datasets": [dataset["id"]], "outer": outer, "seed": seed}
        found.append({key: _run(server, spec | {"methods": [method]}) for key, method in study.methods.items()})
        figures = " | ".join(f"{each.outer:.1f}%, {each.seconds:.1f} s" for each in found[-1].values())
        print(f"| {name} | {dataset['rows']:,} | {figures} |", file=sys.stderr)
    for titles, (a, b) in study.pairs.items():
        print(f"| {titles} | {len(found)} | {_compare([(each[a], each[b]) for each in found])} |", flush=True)


def main(*names: str) -> None:
    """Run the named studies, or all."""
    with embedded(2) as server:
        # So that no dataset is charged for importing Optuna.
        for _, dataset in _uploads(server.api, ("wine",)):
            _run(server, {"datasets": [dataset["id"]], "methods": [_svm("bayesian", 12)]})
        for name in names or STUDIES:
            measure(server, STUDIES[name])


if __name__ == "__main__":
    main(*sys.argv[1:])
