"""AutoGluon's side of `autogluon.py`: fit it on the splits of a bundle, and print its scores as JSON.

It runs in AutoGluon's own environment: python -I autogluon_rival.py BUNDLE METRIC SECONDS
"""

import json
import sys
import tempfile
import time
import zipfile
from importlib import import_module
from importlib.metadata import version
from statistics import fmean
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import r2_score, roc_auc_score

TARGET = "__target__"
BAGGED_FOLDS = 5


def read(path: str) -> tuple[pd.DataFrame, list[dict[str, Any]]]:
    """The table as the service read it, and the ensemble's cell for each split."""
    with zipfile.ZipFile(path) as bundle:
        (dataset,) = json.loads(bundle.read("datasets.json")).values()
        cells = [cell for cell in json.loads(bundle.read("cells.json")) if cell["method"] == "ensemble"]
        arrays = dict(np.load(bundle.open(dataset["table"])))
    frame = pd.DataFrame(arrays["x"], columns=dataset["columns"])
    for column, levels in dataset["levels"].items():
        frame[column] = frame[column].map(dict(enumerate(levels)))
    frame[TARGET] = arrays["y"]
    return frame, cells


def scored(train: pd.DataFrame, test: pd.DataFrame, metric: str, seconds: float, **options: Any) -> tuple[float, int]:
    """The test score of a bagged AutoGluon that is tuned for this metric, and how many models it had time for."""
    with tempfile.TemporaryDirectory() as folder:
        predictor = import_module("autogluon.tabular").TabularPredictor(
            TARGET, "regression" if metric == "r2" else "binary", metric, folder, verbosity=0
        )
        predictor.fit(
            train,
            time_limit=seconds,
            num_cpus=1,
            num_bag_folds=BAGGED_FOLDS,
            excluded_model_types=["NN_TORCH", "FASTAI"],
            ag_args_ensemble={"fold_fitting_strategy": "sequential_local"},
            **options,
        )
        models = sum(not name.startswith("WeightedEnsemble") for name in predictor.model_names())
        if metric == "r2":
            return r2_score(test[TARGET], predictor.predict(test)), models
        return roc_auc_score(test[TARGET], predictor.predict_proba(test)[1]), models


def main() -> None:
    """Share the seconds equally among the splits."""
    path, metric, seconds = sys.argv[1:]
    # Its time limit is by the clock, and a busy machine would cheat it of processor time.
    started = time.time()
    time.time = lambda: started + time.process_time()
    frame, cells = read(path)
    sides = [(frame.iloc[cell["train"]], frame.iloc[cell["test"]]) for cell in cells]
    # Loading the libraries is not counted, for either side.
    for library in ("autogluon.tabular", "lightgbm", "catboost", "xgboost"):
        import_module(library)
    scored(*sides[0], metric, 60, hyperparameters={"GBM": {"num_boost_round": 2}})
    before = time.process_time()
    results = [scored(train, test, metric, float(seconds) / len(sides)) for train, test in sides]
    used = time.process_time() - before
    score, models = (fmean(column) for column in zip(*results, strict=True))
    print(json.dumps({"score": score, "seconds": used, "models": models, "version": version("autogluon.tabular")}))


if __name__ == "__main__":
    main()
