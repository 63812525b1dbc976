"""The preset "auto": what it chooses, and that few rows or origins never make it refuse."""

import pytest

from support.api import refusal, warnings_of
from support.by_hand import upload_patients
from support.data import blobs, clinics, patients, subjects
from support.needs import libraries


def auto(api, frame, roles=None, **spec):
    dataset = api.upload(frame, **{"target": "y", **(roles or {})})["id"]
    return api.validate(datasets=[dataset], methods="auto", **spec)


def names(spec):
    return [method["name"] for method in spec["methods"]]


def test_it_resolves_to_an_ordinary_spec(embedded):
    answer = auto(embedded, blobs(120))
    spec = answer["spec"]
    assert names(spec)[:2] == ["dummy", "elastic_net"]
    assert names(spec)[-2:] == ["best_of", "ensemble"]
    assert spec["methods"][-1]["members"] == names(spec)[1:-2]
    assert spec["outer"] == {"kind": "kfold", "folds": 10, "repeats": 1, "stratify": True}
    assert (spec["metrics"], spec["datasets"][0]["answer_metric"]) == (["brier_score", "roc_auc"], "roc_auc")
    assert answer["warnings"] == []
    assert embedded.validate(**spec)["spec"] == spec


def test_it_keeps_what_the_spec_gives(embedded):
    spec = auto(embedded, blobs(120), outer={"repeats": 4}, inner={"folds": 2}, metrics=["f1_macro"])["spec"]
    assert (spec["outer"]["kind"], spec["inner"]["folds"], spec["metrics"]) == ("holdout", 2, ["f1_macro"])
    assert spec["datasets"][0]["answer_metric"] is None


@pytest.mark.parametrize(
    ("mistake", "pointer"),
    [
        ({"outer": {"folds": 500}}, "/outer/folds"),
        ({"inner": {"folds": 500}}, "/inner/folds"),
        ({"metrics": ["r2"]}, "/metrics/0"),
    ],
)
def test_a_mistake_is_named_where_it_was_made(embedded, mistake, pointer):
    spec = {"datasets": [embedded.upload(blobs(), target="y")["id"]], "methods": "auto", **mistake}
    assert list(refusal(embedded.post("/v1/experiments/validate", json=spec))) == [pointer]


@pytest.mark.parametrize(
    ("frame", "roles", "outer"),
    [
        (blobs(600), {}, {"kind": "kfold", "folds": 5}),
        (clinics([(80, 8)]).drop(columns="clinic"), {}, {"kind": "kfold", "folds": 5}),
        (blobs(200, origins=4), {"origin": "clinic"}, {"kind": "leave_one_origin_out"}),
        (subjects(8, 12), {"origin": "who"}, {"kind": "kfold", "folds": 4}),
    ],
)
def test_the_outer_loop_suits_the_table(embedded, frame, roles, outer):
    assert outer.items() <= auto(embedded, frame, roles)["spec"]["outer"].items()


def with_labels(frame):
    return frame.assign(z=(frame.x0 > 0).astype(int))


@pytest.mark.parametrize(
    ("frame", "roles", "concession"),
    [
        (blobs(60, origins=3, seed=1), {"origin": "clinic"}, "do not allow 'svm'"),
        (blobs(60, origins=2, seed=1), {"origin": "clinic"}, "no method is tuned"),
        (blobs(12, origins=1), {"origin": "clinic"}, "one origin"),
        (blobs(12), {}, None),
        (blobs(4), {}, "no method is tuned"),
        (clinics([(20, 2)]).drop(columns="clinic"), {}, "no method is tuned"),
        (clinics([(10, 10, 2)]).drop(columns="clinic"), {}, "do not allow 'svm'"),
        (blobs(12).assign(y=lambda rows: rows.x0 + rows.x1), {"task": "regression"}, None),
        (with_labels(blobs(16)), {"target": ["y", "z"]}, None),
        (blobs(16).assign(w=[1, 2] * 8), {"row_weight": "w"}, None),
    ],
)
def test_small_tables_run_and_every_row_is_tested(embedded, frame, roles, concession):
    dataset = embedded.upload(frame, **{"target": "y", **roles})["id"]
    experiment = embedded.run(datasets=[dataset], methods="auto")
    info = experiment.info
    assert info["failed_cells"] == 0, info["warnings"]
    warning = warnings_of(info).get("auto_simplified")
    assert concession in warning if concession else warning is None
    tested = experiment.items("predictions", method=names(info["spec"])[-1])
    assert sorted(item["row"] for item in tested) == list(range(len(frame)))


def test_a_class_of_one_row_is_only_trained_on(embedded):
    answer = auto(embedded, clinics([(20, 1)]).drop(columns="clinic"))
    assert len(answer["spec"]["outer"]["only"]) == 4
    assert "never tested" in warnings_of(answer)["auto_simplified"]


def test_each_dataset_gets_its_own_splits_and_metrics(embedded):
    frame = patients()
    datasets = [upload_patients(embedded, frame, "amount"), embedded.upload(blobs(30, classes=3), target="y")["id"]]
    spec = embedded.validate(datasets=datasets, methods="auto")["spec"]
    assert [entry["metrics"] for entry in spec["datasets"]] == [
        ["mean_squared_error", "r2"],
        ["brier_score", "roc_auc_ovr"],
    ]
    assert names(spec)[-1] == "ensemble"


def test_survival(embedded):
    libraries("scikit-survival")
    dataset = upload_patients(embedded, patients(), "died", time="days")
    spec = embedded.validate(datasets=[dataset], methods="auto")["spec"]
    assert names(spec) == ["dummy", "cox", "random_forest", "best_of"]
    assert spec["metrics"] == ["integrated_brier_score", "concordance"]
