import subprocess
import sys

import numpy as np
import pytest

from support.api import refusal
from support.data import blobs
from support.needs import ROOT, reference


def table_for(task):
    frame = blobs(rows=70)
    frame["colour"] = np.array(["red", "blue", None])[np.arange(70) % 3]
    frame.loc[3, "x2"] = np.nan
    if task == "regression":
        return frame.assign(y=1000 * frame.x0 + 5000), "y"
    return frame.assign(z=(frame.x0 > frame.x0.median()) * 1), ["y", "z"] if task == "multilabel" else "y"


def is_offered_for(task, item):
    """Leaves out the tests' own plug-ins, and what lacks its library."""
    return task in item["tasks"] and not item["plugin"] and not item["install"]


@pytest.mark.slow
@pytest.mark.parametrize("task", ["classification", "regression", "multilabel"])
def test_everything_in_the_catalogue_runs_with_its_default_grid(embedded, task):
    frame, target = table_for(task)
    quick = {"mlp": {"max_iter": 5}, "gradient_boosting": {"max_iter": 3}}
    ensembles = ("random_forest", "extra_trees", "xgboost", "lightgbm", "catboost")
    quick |= {name: {"n_estimators": 3} for name in ensembles}
    names, steps = (
        [item["name"] for item in embedded.items(f"/v1/{kind}") if is_offered_for(task, item)]
        for kind in ("estimators", "steps")
    )
    methods = [{"estimator": name, "grid": "default", "params": quick.get(name, {})} for name in names]
    # Its default ranker takes one label.
    given = {"rfe": {"step": "rfe", "params": {"estimator": "ridge"}}} if task == "multilabel" else {}
    methods += [{"name": step, "estimator": "knn", "preprocess": [given.get(step, step)]} for step in steps]
    metrics = ["r2"] if task == "regression" else ["accuracy", "roc_auc"]
    id = embedded.upload(frame, target=target)["id"]
    experiment = embedded.run(datasets=[id], methods=methods, outer={"repeats": 1}, inner={"folds": 2}, metrics=metrics)
    assert experiment.items("failures") == []
    assert None not in experiment.values()
    assert len(experiment.items("best-params")) >= len(names) - 3


def test_the_default_methods_beat_the_dummy_on_every_task(embedded):
    tasks = ["classification", "regression", "multilabel"]
    datasets = [embedded.upload(frame, target=target)["id"] for frame, target in map(table_for, tasks)]
    experiment = embedded.run(datasets=datasets, outer={"repeats": 1}, inner={"folds": 2})
    assert [entry["metrics"] for entry in experiment.info["spec"]["datasets"]] == [["accuracy"], ["r2"], ["f1_macro"]]
    means = [item["mean"] for item in experiment.items("summary")]
    assert all(svm > dummy + 0.15 for svm, dummy in zip(means[::2], means[1::2], strict=True)), means


def test_random_search_is_seeded_and_stays_in_its_ranges(embedded):
    id = embedded.upload(blobs(), target="y")["id"]
    ranges = {"C": {"low": 1, "high": 1000, "log": True}, "degree": {"low": 1, "high": 3}, "kernel": ["rbf", "poly"]}

    def drawn(candidates, seed):
        methods = [{"estimator": "svm", "search": {"ranges": ranges, "candidates": candidates}}]
        experiment = embedded.run(datasets=[id], methods=methods, outer={"repeats": 1}, inner={"folds": 2}, seed=seed)
        return [item["params"] for item in experiment.items("cv-scores") if item["fold"] == 0]

    many = drawn(40, 0)
    assert many[:5] == drawn(5, 0) != drawn(5, 1)
    assert {params["degree"] for params in many} == {1, 2, 3}
    assert 10 < np.median([params["C"] for params in many]) < 100


def test_splits_from_a_column_which_is_then_no_feature(embedded):
    frame = blobs().assign(batch=np.arange(90) // 30, part=np.arange(90) % 2)
    experiment = embedded.run(
        datasets=[embedded.upload(frame, target="y")["id"]],
        methods=[{"estimator": "svm", "grid": {"C": [1]}}],
        outer={"column": "batch", "test": [2]},
        inner={"column": "part"},
    )
    assert [item["test"] for item in experiment.items("splits")] == [
        [*range(60, 90)],
        [*range(0, 60, 2)],
        [*range(1, 60, 2)],
    ]
    assert experiment.info["spec"]["datasets"][0]["exclude"] == ["batch", "part"]


def test_workers_build_the_folds_of_a_large_plan(api):
    spec = {"datasets": [api.upload(blobs(rows=30), target="y")["id"]], "inner": {"folds": 2}, "reuse": False}
    spec["methods"] = [{"estimator": "dummy", "grid": {"strategy": ["prior"]}}]
    large, small = api.run(**spec, outer={"repeats": 201}), api.run(**spec, outer={"repeats": 201, "only": [200]})
    for table in ("splits", "cv-scores", "scores"):
        assert large.items(table, split=200) == small.items(table)


@pytest.mark.slow
def test_the_four_clinics_example(embedded):
    command = [
        sys.executable,
        ROOT / "examples/clinics.py",
        reference("origins/heart-clinics.csv"),
        str(embedded.base_url),
    ]
    lines = [line.split() for line in subprocess.check_output(command, text=True).splitlines()]
    means = {words[0]: float(words[3]) for words in lines[1:5] if words[2] == "svm"}
    assert 0.7 < means["new"] < means["same"] < 0.9
    assert len([words for words in lines if len(words) == 5]) >= 4


def test_the_simplest_candidate_may_be_one_that_leaves_a_parameter_alone(embedded):
    method = {"estimator": "logistic_regression", "grid": [{"C": [1000]}, {}], "select": "one_standard_error"}
    spec = {"datasets": [embedded.upload(blobs(), target="y")["id"]], "methods": [method], "outer": {"repeats": 3}}
    assert [item["params"] for item in embedded.run(**spec).items("best-params")] == [{}] * 3
    one_fold = embedded.post("/v1/experiments", json=spec | {"inner": {"kind": "holdout"}})
    assert "no standard error" in refusal(one_fold)["/inner"]
