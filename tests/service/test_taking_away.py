"""The bundle and the final model, in a Python that cannot import doubleloop."""

import io
import json
import subprocess
import sys
import sysconfig
import zipfile

import numpy as np
import pandas as pd
import pytest

from support.api import ok, refusal, warnings_of
from support.data import blobs
from support.servers import eventually

pytestmark = pytest.mark.slow

PREDICT = """
import glob, json, pandas, skops.io
rows, said = pandas.read_csv("rows.csv"), {}
for path in glob.glob("*.skops"):
    types = skops.io.get_untrusted_types(file=path)
    assert all(name.startswith(("sklearn.", "numpy.", "functools.", "scipy.")) for name in types), types
    said[path[:-6]] = skops.io.load(path, trusted=types).predict(rows).tolist()
print(json.dumps(said))
"""
SELECT = [{"step": "select_k_best", "params": {"k": 3, "score_func": "mutual_info_classif"}}]
TASKS = {
    "classification": (
        ["f1", "roc_auc", "specificity", "mcc", "average_precision"],
        [
            {"estimator": "svm", "params": {"class_weight": "inverse_positive"}, "grid": {"C": [0.1, 10]}},
            {
                "name": "wrapped",
                "estimator": "svm",
                "calibration": {"folds": 2},
                "threshold": {"metric": "f1", "folds": 2},
            },
            {"estimator": "knn", "preprocess": SELECT},
            {"estimator": "gradient_boosting", "params": {"max_iter": 5, "class_weight": {"cat": 3}}},
            {"estimator": "random_forest", "grid": {"n_estimators": [2, 5]}},
        ],
    ),
    "regression": (["rmse", "r2"], [{"estimator": "svm", "scale_target": True, "preprocess": ["min_max"]}]),
    "multilabel": (["f1_macro", "roc_auc"], [{"estimator": "lda", "preprocess": SELECT}, {"estimator": "knn"}]),
}


def elsewhere(folder, *arguments):
    # Without site, the .pth file that puts doubleloop on the path is not read.
    environment = {"PYTHONPATH": sysconfig.get_path("purelib")}
    return subprocess.run(
        [sys.executable, "-S", *arguments], cwd=folder, env=environment, capture_output=True, text=True
    )


def run(api, task):
    frame = blobs(rows=120, origins=12).assign(colour=np.array(["red", "blue", None])[np.arange(120) % 3])
    frame.loc[5, "x1"] = np.nan
    frame["z"] = (frame.x0 > frame.x0.median()) * 1
    frame["y"] = {"classification": frame.y.map({0: "cat", 1: "dog"}), "regression": frame.x2 * 50}.get(task, frame.y)
    roles = {
        "target": ["y", "z"] if task == "multilabel" else "y",
        "positive": "cat" if task == "classification" else "",
    }
    metrics, methods = TASKS[task]
    id = api.upload(frame, origin="clinic", **roles)["id"]
    return frame, api.run(datasets=[id], methods=methods, metrics=metrics, outer={"repeats": 2})


@pytest.mark.parametrize("task", TASKS)
def test_a_bundle_reproduces_its_scores(embedded, task, tmp_path):
    assert "No module" in elsewhere(tmp_path, "-c", "import doubleloop").stderr
    _, experiment = run(embedded, task)
    assert not [
        name
        for name in zipfile.ZipFile(io.BytesIO(experiment.get("bundle.zip").content)).namelist()
        if "tables/" in name
    ]
    zipfile.ZipFile(io.BytesIO(experiment.get("bundle.zip", tables=True).content)).extractall(tmp_path)
    done = elsewhere(tmp_path, "reproduce.py")
    assert done.stdout == f"{len(experiment.values())} scores agree, and 0 differ.\n", done.stderr
    if task == "regression":
        cells = json.loads((tmp_path / "cells.json").read_text())
        cells[0]["scores"]["r2"] += 0.001
        (tmp_path / "cells.json").write_text(json.dumps(cells))
        assert elsewhere(tmp_path, "reproduce.py").returncode == 1


@pytest.mark.parametrize(
    ("api", "task"), [*(("embedded", task) for task in TASKS), ("cluster", "regression")], indirect=["api"]
)
def test_a_downloaded_model_predicts_what_the_service_does(api, task, tmp_path):
    frame, experiment = run(api, task)
    frame = frame[:30].assign(x0=frame.x0.where(frame.index != 2), colour=frame.colour.replace("blue", "never seen"))
    frame.to_csv(tmp_path / "rows.csv", index=False)
    rows, served = json.loads(frame.to_json(orient="records")), {}
    for method in experiment.info["spec"]["methods"]:
        url = (
            api.post(f"{experiment.url}/models", json={"method": method["name"]}).raise_for_status().headers["location"]
        )
        model = eventually(lambda url=url: (info := ok(api.get(url)))["status"] in ("succeeded", "failed") and info)
        assert model["error"] is None
        assert model["performance"] == experiment.items("summary", method=method["name"])
        assert (model["params"] is None) == (method["grid"] is None)
        (tmp_path / f"{method['name']}.skops").write_bytes(api.get(f"{url}/model.skops").content)
        said = [item["predicted"] for item in ok(api.post(f"{url}/predictions", json={"rows": rows}))["items"]]
        served[method["name"]] = (
            [[int(label in row) for label in "yz"] for row in said] if task == "multilabel" else said
        )
    done = elsewhere(tmp_path, "-c", PREDICT)
    assert done.returncode == 0, done.stderr
    for name, said in json.loads(done.stdout).items():
        assert served.pop(name) == (pytest.approx(said) if task == "regression" else said)
        assert task != "classification" or np.mean(frame.y == said) > 0.6
    assert served == {}

    assert "'x0' is left out" in refusal(api.post(f"{url}/predictions", json={"rows": [{"x1": 1}]}))["/rows/0"]
    refusal(api.get(f"/v1/experiments/{model['id']}/scores"), 404)
    assert api.items("/v1/experiments")[0]["id"] == experiment.id
    api.delete(url if task == "classification" else experiment.url).raise_for_status()
    refusal(api.get(url), 404)


def test_new_rows_are_read_as_the_datasets_were(embedded):
    smoker = np.arange(60) % 2 == 0
    frame = pd.DataFrame({"smoker": smoker, "dose": np.arange(60) % 7 + 1.0, "y": np.where(smoker, "ill", "well")})
    id = embedded.upload(frame, target="y", missing='{"dose": [-200]}')["id"]
    experiment = embedded.run(datasets=[id], methods=[{"estimator": "logistic_regression"}], outer={"repeats": 2})
    url = embedded.post(f"{experiment.url}/models", json={"method": "logistic_regression"}).headers["location"]
    eventually(lambda: ok(embedded.get(url))["status"] == "succeeded")

    def predict(*pairs):
        rows = [{"smoker": smoker, "dose": dose} for smoker, dose in pairs]
        return ok(embedded.post(f"{url}/predictions", json={"rows": rows}))

    as_in_the_file = predict(("True", None), ("False", 2), (None, 2))
    assert ([item["predicted"] for item in as_in_the_file["items"][:2]], as_in_the_file["warnings"]) == (
        ["ill", "well"],
        [],
    )
    assert predict((True, -200), (False, 2), ("NA", 2)) == as_in_the_file
    assert predict((True, "-200.0"), (False, "2"), (None, 2)) == as_in_the_file
    assert "'yes'" in warnings_of(predict(("yes", 2)))["unseen_categories"]
