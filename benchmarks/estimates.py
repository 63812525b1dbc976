"""`estimated_seconds` beside the time that jobs then take, from submission to the end.

python benchmarks/estimates.py [--jobs 60] [--seed 0] [--longest 15] [--processor-time]

The jobs are drawn from tables, methods and splits. None of the tables is among those that `rates.py` measures on.
DOUBLELOOP_REFERENCE_DATA names the folder of the real ones.
"""

import argparse
import os
import random
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

import pandas as pd
from sklearn import datasets

import services
from doubleloop.learners.estimators import ESTIMATORS
from doubleloop.methods.defaults import default_method
from doubleloop.settings import usable_cores

FILES: dict[str, dict[str, Any]] = {
    "origins/heart-clinics.csv": {"target": "disease", "origin": "clinic"},
    "origins/parkinsons.data": {"target": "status"},
    "origins/vowel.arff": {"target": "Class"},
    "formats/credit.g.arff": {"target": "class"},
    "formats/crx.data": {"target": "col16"},
    "formats/spambase.arff": {"target": "class"},
    "formats/SRBCT.arff": {"target": "class"},
    "formats/abalone.csv": {"target": "col9", "task": "regression"},
    "notebook/pima.csv.gz": {"target": "col1"},
    "survival/gbsg.csv": {"target": "event", "time": "years"},
    "survival/rotterdam.csv": {"target": "event", "time": "years"},
    "survival/flchain.csv": {"target": "death", "time": "days"},
}
MADE: dict[str, Callable[[], Any]] = {
    "breast cancer": partial(datasets.load_breast_cancer, return_X_y=True),
    "digits": partial(datasets.load_digits, return_X_y=True),
    "diabetes": partial(datasets.load_diabetes, return_X_y=True),
    "classes, 20,000 x 20": partial(datasets.make_classification, 20_000, n_informative=10, random_state=0),
    "classes, 200 x 3,000": partial(datasets.make_classification, 200, 3000, n_informative=20, random_state=0),
    "Friedman, 5,000 x 15": partial(datasets.make_friedman1, 5000, 15, noise=1, random_state=0),
    "labels, 1,000 x 20": partial(datasets.make_multilabel_classification, 1000, random_state=0),
}
OUTER_LOOPS = [None, {"folds": 5}, {"repeats": 3}, {"folds": 10}]
STEPS = [["standardize", "pca"], ["standardize", "select_k_best"], ["robust_scale"]]
SEARCHES: dict[str, dict[str, Any]] = {
    "svm": {"C": {"low": 0.1, "high": 30, "log": True}, "gamma": {"low": 0.001, "high": 0.1, "log": True}},
    "random_forest": {"min_samples_leaf": {"low": 1, "high": 30, "log": True}},
    "gradient_boosting": {"learning_rate": {"low": 0.02, "high": 0.3, "log": True}},
}
ANALYSES: list[dict[str, Any]] = [
    {"kind": "permutation_test", "permutations": 19},
    {"kind": "learning_curve"},
    {"kind": "importance"},
]
# Shorter jobs would fill the list, and nobody waits for them.
SHORTEST = 1


def uploads(api: Any) -> Iterator[dict[str, Any]]:
    """The description of each table, once it is uploaded."""
    folder = Path(os.environ.get("DOUBLELOOP_REFERENCE_DATA", ""))
    for file, roles in FILES.items():
        if (path := folder / file).exists():
            yield api.upload(path.read_bytes(), path.name, name=path.name, **roles)
    for name, make in MADE.items():
        x, y = make()
        targets = pd.DataFrame(y).add_prefix("y")
        frame = pd.DataFrame(x.round(5)).add_prefix("x").join(targets)
        yield api.upload(frame, name=name, target=list(targets))


def drawn_spec(dataset: dict[str, Any], draw: random.Random) -> tuple[str, dict[str, Any]]:
    """A title and a spec: a preset, a search, or an estimator on its default grid."""
    spec = {"datasets": [dataset["id"]], "outer": draw.choice(OUTER_LOOPS)}
    able = [name for name, learner in ESTIMATORS.items() if learner.variant(dataset["task"]) and not learner.baseline]
    kind = draw.choice(["auto", "auto", "standard", "search", "steps", "calibrated", "plain", *["grid"] * 4])
    if kind in ("auto", "standard"):
        return kind, spec | {"methods": kind}
    name = draw.choice(list(SEARCHES) if kind == "search" else able)
    method = default_method(name)
    if kind == "search":
        kind = draw.choice(["random", "bayesian", "halving"])
        method |= {"grid": None, "search": {"strategy": kind, "candidates": 12, "ranges": SEARCHES[name]}}
    elif kind == "steps":
        method["preprocess"] = draw.choice(STEPS)
        kind = method["preprocess"][-1]
    elif kind == "calibrated":
        method["calibration"] = "sigmoid"
    return f"{name}, {kind}", spec | {"methods": [method], "shortcuts": kind != "plain"}


def main() -> None:
    """Run the jobs, and print each and then the share within a factor of two."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, default=60)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--longest", type=float, default=15, help="Pass over jobs that are estimated to take longer.")
    parser.add_argument("--processor-time", action="store_true", help="For a busy machine: that of one slot.")
    arguments = parser.parse_args()
    draw = random.Random(arguments.seed)
    ratios: list[float] = []
    answers: list[float] = []
    with services.embedded(1 if arguments.processor_time else usable_cores()) as server:
        api = server.api
        clock = partial(services.cpu_seconds, server) if arguments.processor_time else time.perf_counter

        def run(title: str, url: str, request: dict[str, Any]) -> dict[str, Any] | None:
            """The finished job, unless it is refused or passed over."""
            start = time.perf_counter()
            answer = api.post(f"{url}/validate", json=request)
            if answer.status_code == 422:
                return None
            answers.append(time.perf_counter() - start)
            estimate = answer.json()["estimated_seconds"]
            if not SHORTEST <= estimate <= arguments.longest:
                return None
            start = clock()
            location = api.post(url, json=request).headers["Location"]
            while (info := api.get(location, params={"wait": 30}).json())["status"] in ("queued", "running"):
                pass
            seconds = clock() - start
            ratios.append(estimate / seconds)
            print(f"| {title} | {estimate:.1f} | {seconds:.1f} | {ratios[-1]:.2f} |", flush=True)
            return dict(info)

        tables = list(uploads(api))
        print("| Job | Estimated, s | Measured, s | Ratio |\n|---|---|---|---|")
        while len(ratios) < arguments.jobs:
            dataset = draw.choice(tables)
            title, spec = drawn_spec(dataset, draw)
            analysis = draw.choice([*ANALYSES, None, None, None])
            info = run(f"{dataset['name']}: {title}", "/v1/experiments", spec | {"reuse": False})
            if info and analysis:
                request = analysis | {"method": info["spec"]["methods"][-1]["name"]}
                run(f"and its {analysis['kind']}", f"/v1/experiments/{info['id']}/analyses", request)
            if info:
                api.delete(f"/v1/experiments/{info['id']}")
    within = sum(0.5 <= ratio <= 2 for ratio in ratios)
    print(f"\n{within} of {len(ratios)} are within a factor of two. The median ratio is {median(ratios):.2f}.")
    print(f"{len(answers)} estimates took {median(answers):.2f} s at the median, and {max(answers):.2f} s at most.")


if __name__ == "__main__":
    main()
