import json

import pytest

from support.api import refusal, warnings_of
from support.data import blobs

SVM = {"name": "svm", "estimator": "svm", "grid": {"C": [1, 10]}}


@pytest.fixture(scope="module")
def dataset(embedded):
    frame = blobs(rows=30)
    return embedded.upload(frame.assign(y=frame.y.map({0: "cat", 1: "dog"})), name="pets", target="y")


def test_validation_fills_in_every_default_and_stores_nothing(embedded, dataset):
    before = embedded.items("/v1/experiments")
    answer = embedded.validate(datasets=["pets"], methods=[SVM, {"estimator": "random_forest"}], seed=7)
    spec = answer["spec"]
    assert answer["fits"] == 10 * (5 * 2 + 1) + 10
    assert spec["outer"] == {"kind": "holdout", "repeats": 10, "test_fraction": 0.3, "stratify": True}
    assert spec["inner"] == {"kind": "kfold", "folds": 5, "repeats": 1, "stratify": True}
    assert (spec["metrics"], spec["datasets"][0]["dataset"]) == (["accuracy"], dataset["id"])
    assert [[step["step"] for step in method["preprocess"]] for method in spec["methods"]] == [["standardize"], []]
    assert spec["methods"][1]["params"]["random_state"] == 7
    assert embedded.validate(**spec) == answer
    assert len(embedded.items("/v1/experiments")) == len(before)


def method(**fields):
    return {"methods": [{"name": "ok", "estimator": "dummy"}, SVM | fields]}


@pytest.mark.parametrize(
    ("change", "pointer", "words"),
    [
        (method(estimator="svn"), "/methods/1/estimator", "Did you mean 'svm'"),
        (method(estimator="os:system"), "/methods/1/estimator", "Unknown estimator"),
        (method(estimator="linear_regression"), "/methods/1/estimator", "cannot do classification"),
        (method(name="ok"), "/methods/1/name", "own name"),
        (method(params={"kernal": "rbf"}), "/methods/1/params/kernal", "Did you mean 'kernel'"),
        (method(params={"probability": True}), "/methods/1/params/probability", "calibration"),
        (method(params={"gamma": 1, "sigma": 1}), "/methods/1/params/sigma", "only one"),
        (method(params={"class_weight": "inverse_positive"}), "/methods/1/params/class_weight", "Give positive"),
        (method(params={"class_weight": {"cow": 2}}), "/methods/1/params/class_weight", "Unknown class"),
        (method(grid={"C": [-1, 1]}), "/methods/1/grid/C/0", "above 0"),
        (method(grid={"C": [1, True]}), "/methods/1/grid/C/1", "above 0"),
        (method(grid={"C": [float("nan")]}), "/methods/1/grid/C/0", "above 0"),
        (method(grid=[{"C": [1]}, {"C": []}]), "/methods/1/grid/1/C", "one or more"),
        (method(grid={"pca.n_components": [1]}), "/methods/1/grid/pca.n_components", "no step 'pca'"),
        (method(grid={k: list(range(1, 2000)) for k in ("C", "gamma", "tol")}), "/methods/1/grid", "7,988,005,999"),
        (method(gird={}), "/methods/1/gird", "Did you mean 'grid'"),
        (method(preprocess=["standardise"]), "/methods/1/preprocess/0", "Did you mean 'standardize'"),
        (method(estimator="lda", grid=None, params={"shrinkage": 0.5}), "/methods/1/params", "cannot shrink"),
        ({"datasets": ["pest"]}, "/datasets/0", "Did you mean 'pets'"),
        ({"datasets": ["pets", "pets"]}, "/datasets/1", "own name"),
        ({"datasets": [{"dataset": "pets", "target": "z"}]}, "/datasets/0/target", "Unknown column"),
        ({"datasets": [{"dataset": "pets", "target": 3}]}, "/datasets/0/target", "Give"),
        ({"datasets": []}, "/datasets", "1 or more"),
        ({"metrics": ["acuracy"]}, "/metrics/0", "Did you mean 'accuracy'"),
        ({"metrics": ["accuracy", "recall"]}, "/metrics/1", "Give positive"),
        ({"metrics": ["r2"]}, "/metrics/0", "not for classification"),
        ({"metrics": ["brier_score"]}, "/methods/0/calibration", "needs probabilities"),
        ({"outer": {"test_fraction": 0.001}}, "/outer/test_fraction", "0 to test"),
        ({"outer": {"test_fraction": float("inf")}}, "/outer/test_fraction", "finite"),
        ({"outer": {"kind": "kfold", "folds": 31}}, "/outer/folds", "at most 30"),
        ({"outer": {"kind": "kfold", "test_fraction": 0.5}}, "/outer/test_fraction", "does not apply"),
        ({"outer": {"kind": "leave_one_origin_out"}}, "/outer/kind", "no origins"),
        ({"outer": {"only": [10]}}, "/outer/only/0", "0 to 9"),
        ({"outer": {"splits": [{"train": [0, 1], "test": [1]}]}}, "/outer/splits/0", "both sides"),
        ({"inner": {"folds": 22}}, "/inner/folds", "21 rows"),
        ({"seed": 2**32}, "/seed", "or less"),
        ({"name": "\ud800"}, "/name", "Unicode"),
        ({"name": "a\nb"}, "/name", "Control characters"),
    ],
)
def test_bad_specs_point_at_the_field(embedded, dataset, change, pointer, words):
    body = json.dumps({"datasets": ["pets"], "methods": [SVM]} | change)
    for route in ("/v1/experiments", "/v1/experiments/validate"):
        errors = refusal(embedded.post(route, content=body, headers={"content-type": "application/json"}))
        assert words in errors.get(pointer, ""), errors


def test_bodies_that_are_not_json(embedded):
    assert (
        "not JSON"
        in refusal(embedded.post("/v1/experiments", content="{", headers={"content-type": "application/json"}))[""]
    )
    assert "Content-Type" in refusal(embedded.post("/v1/experiments", data={"a": "b"}))[""]


def test_a_key_that_stands_twice(embedded, dataset):
    body = '{"datasets": ["pets"], "methods": [{"estimator": "svm", "grid": {"C": [1], "C": [10]}}]}'
    response = embedded.post("/v1/experiments", content=body, headers={"Content-Type": "application/json"})
    assert "'C' stands twice" in refusal(response)[""]


def test_one_answer_names_several_faults(embedded, dataset):
    spec = {"datasets": ["pets", "nope"], "methods": [{"estimator": "x"}], "metrics": ["y"]}
    assert set(refusal(embedded.post("/v1/experiments", json=spec))) == {
        "/datasets/1",
        "/methods/0/estimator",
        "/metrics/0",
    }


def test_candidates_that_must_fail_are_warned_of(embedded, dataset):
    answer = embedded.validate(datasets=["pets"], methods=[{"estimator": "lda", "grid": {"shrinkage": [None, 0.5]}}])
    assert "1 of 2 candidates" in warnings_of(answer)["impossible_candidates"]
    method = {"estimator": "knn", "preprocess": ["pca"], "grid": {"pca.n_components": [2, 0.9, 5]}}
    answer = embedded.validate(datasets=[embedded.upload(blobs(), target="y")["id"]], methods=[method])
    assert "pca.n_components 5 exceeds the 4 features" in warnings_of(answer)["impossible_candidates"]
