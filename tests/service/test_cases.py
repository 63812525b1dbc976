"""Mistakes that public tools have made."""

import numpy as np
import pandas as pd
import pytest

from support.api import ok, refusal, warnings_of
from support.data import blobs, clinics

DUMMY = [{"estimator": "dummy"}]
ONE_NEIGHBOUR = [{"estimator": "knn", "params": {"n_neighbors": 1}}]


@pytest.fixture
def run(embedded):
    def run(frame, methods=DUMMY, positive="", **spec):
        origin = "clinic" if "clinic" in frame else ""
        dataset = embedded.upload(frame, target="y", origin=origin, positive=positive)
        return embedded.run(datasets=[dataset["id"]], methods=methods, **spec)

    return run


def given(train, test):
    return {"splits": [{"train": list(train), "test": list(test)}]}


@pytest.mark.parametrize("inner", [{}, {"kind": "leave_one_origin_out"}, {"kind": "holdout", "repeats": 3}])
def test_origins_reach_the_inner_loop(run, inner):
    clinic = np.repeat(np.arange(12), 4)
    frame = pd.DataFrame({"clinic": clinic, "x": clinic + np.arange(48) % 4 / 1000, "y": clinic % 2})
    experiment = run(frame, [{"estimator": "knn", "grid": {"n_neighbors": [1]}}], inner=inner)
    for item in experiment.items("splits"):
        assert not set(clinic[item["train"]]) & set(clinic[item["test"]])
        assert item["test_origins"] == [str(code) for code in np.unique(clinic[item["test"]])]
        assert item["test_classes"] == {str(c): int(np.sum(frame.y[item["test"]] == c)) for c in (0, 1)}
    assert np.mean([item["inner_score"] for item in experiment.items("best-params")]) < 0.6


def test_no_fold_is_empty(run):
    experiment = run(clinics([[4, 0, 3], [0, 0, 2], [0, 4, 0], [5, 2, 4]]), outer={"kind": "kfold", "folds": 4})
    assert sorted(len(item["test"]) for item in experiment.items("splits")) == [2, 4, 7, 11]


def test_repeats_differ_and_duplicates_are_no_evidence(run):
    frame = clinics([[10, 1], [8, 2], [7, 4], [3, 7], [2, 9], [1, 12]])
    tests = [frozenset(i["test"]) for i in run(frame, outer={"folds": 3, "repeats": 5}).items("splits")]
    assert len({frozenset(tests[start : start + 3]) for start in range(0, 15, 3)}) == 5

    experiment = run(frame, outer={"folds": 6, "repeats": 3})
    assert "6 of the 18" in warnings_of(experiment.info)["duplicate_splits"]
    assert experiment.items("summary")[0]["distinct_splits"] == 6


def test_a_hold_out_counts_rows(run):
    experiment = run(clinics([[35, 35], [5, 5], [5, 5], [5, 5]]), outer={"test_fraction": 0.25})
    assert {(len(item["test"]), item["test_fraction"]) for item in experiment.items("splits")} == {(20, 0.2), (30, 0.3)}
    assert "0.2 to 0.3" in warnings_of(experiment.info)["test_fraction_reached"]


def test_a_class_from_one_origin(run, embedded):
    info = run(clinics([[4, 4, 0], [4, 4, 0], [4, 4, 5]])).info
    assert "'c' comes only from the origin 'c2'" in warnings_of(info)["class_from_one_origin"]
    dataset = embedded.upload(clinics([[4, 0], [4, 0], [4, 4]]), target="y", origin="clinic")
    detail = refusal(embedded.post("/v1/experiments", json={"datasets": [dataset["id"]], "methods": DUMMY}))["/outer"]
    assert "the class 'a' alone, as the origin 'c2'" in detail


def test_an_undefined_fold_counts_for_no_candidate(run):
    experiment = run(
        clinics([[2, 2], [2, 2], [4, 0], [2, 2]]),
        [{"estimator": "knn", "grid": {"n_neighbors": [1, 3]}}],
        outer={"only": [3]},
        inner={"kind": "leave_one_origin_out"},
        metrics=["roc_auc"],
    )
    cells = experiment.values("cv-scores")
    assert cells[4:] == [None, None]
    assert experiment.items("best-params")[0]["inner_score"] == np.reshape(cells[:4], (2, 2)).mean(axis=0).max()
    assert "count for no candidate" in warnings_of(experiment.info)["undefined_fold"]


def test_undefined_is_not_zero(run):
    frame = clinics([[3, 3], [3, 3], [4, 0]])
    experiment = run(frame.assign(x=frame.x / 100 + (frame.y == "b")), ONE_NEIGHBOUR, metrics=["roc_auc"])
    assert experiment.values() == [1, 1, None]
    (row,) = experiment.items("summary")
    assert (row["mean"], row["splits"], row["planned_splits"]) == (1, 2, 3)


@pytest.mark.parametrize(("positive", "recall"), [("", 2 / 3), ("0", 1)])
def test_the_positive_class(run, positive, recall):
    frame = pd.DataFrame({"x": [0, 1, 1, 1, 0, 0, 0], "y": [0, 1, 1, 1, 1, 0, 0]})
    experiment = run(frame, ONE_NEIGHBOUR, positive, outer=given([0, 1], range(2, 7)), metrics=["recall"])
    assert [(item["value"], item["positive"]) for item in experiment.items("scores")] == [(recall, positive or "1")]
    assert experiment.items("confusion")[0]["matrix"] == [[2, 0], [1, 2]]


def test_a_class_absent_from_training(run):
    frame = pd.DataFrame({"x": [0, 0.1, 2, 2.1, 0, 1.2, 2], "y": list("aaccabc")})
    experiment = run(frame, [*ONE_NEIGHBOUR, {"estimator": "svm"}], outer=given(range(4), range(4, 7)))
    assert [item["scores"] for item in experiment.items("predictions", method="knn")][::2] == [
        {"a": 1, "b": 0, "c": 0},
        {"a": 0, "b": 0, "c": 1},
    ]
    last = experiment.items("predictions", method="svm")[-1]
    assert (last["score_kind"], last["scores"]["b"], last["scores"]["c"] > 0) == ("decision", None, True)
    assert experiment.items("confusion")[0]["matrix"] == [[1, 0, 0], [0, 0, 1], [0, 0, 1]]
    assert "'b'" in warnings_of(experiment.info)["class_not_in_training"]


def test_pooled_auc_of_a_prior_is_not_zero(run):
    (row,) = run(blobs(rows=10), outer={"kind": "leave_one_out"}, metrics=["roc_auc"]).items("summary")
    assert (row["mean"], row["pooled"]) == (None, None)
    assert "different models" in row["pooled_reason"]


@pytest.mark.slow
def test_selection_happens_inside_the_folds(run):
    frame = pd.DataFrame(np.random.RandomState(0).normal(size=(40, 2000))).add_prefix("g").assign(y=np.arange(40) % 2)
    methods = [{"estimator": "logistic_regression", "preprocess": ["select_k_best"]}]
    assert 0.3 < run(frame, methods, outer={"folds": 5, "repeats": 4}).items("summary")[0]["mean"] < 0.68


def test_inner_rows_keep_their_numbers(run):
    frame = pd.DataFrame({"x": np.arange(11) / 7, "y": [0, 1, None, 1, 0, 0, 0, 1, 1, 1, 0]})
    methods = [{"estimator": "knn", "grid": {"n_neighbors": [1]}}]
    experiment = run(frame, methods, outer=given(range(4, 10), [0, 1, 2, 3]), inner={"folds": 2, "stratify": False})
    assert [(i["train"], i["test"]) for i in experiment.items("splits")[1:]] == [
        ([5, 7, 9], [4, 6, 8]),
        ([4, 6, 8], [5, 7, 9]),
    ]
    assert [item["row"] for item in experiment.items("predictions")] == [0, 1, 3]


def test_fold_counts_shrink_only_where_omitted(embedded):
    def spec_for(counts, origin="", **spec):
        id = embedded.upload(clinics(counts), target="y", origin=origin)["id"]
        return {"datasets": [id], "methods": [{"estimator": "svm", "grid": "default"}], **spec}

    resolved = embedded.validate(**spec_for([[30, 4]], outer={"kind": "kfold"}))["spec"]
    assert (resolved["outer"]["folds"], resolved["inner"]["folds"]) == (4, 3)
    assert embedded.validate(**spec_for([[3, 3]] * 7, "clinic", outer={"kind": "kfold"}))["spec"]["outer"]["folds"] == 7
    kept = embedded.validate(**spec_for([[30, 4]], outer={"folds": 6}))
    assert kept["spec"]["outer"]["folds"] == 6
    assert "'b' has no test rows in 2 of 6" in warnings_of(kept)["class_not_in_test"]
    assert "no grid" in refusal(embedded.post("/v1/experiments", json=spec_for([[5, 5]] * 2, "clinic")))["/inner/folds"]


@pytest.mark.parametrize("outer", [{"kind": "leave_one_out"}, given(range(9), range(9, 24)), {"column": "y"}])
def test_no_kind_of_split_may_part_an_origin(embedded, outer):
    id = embedded.upload(clinics([[3, 3]] * 4), target="y", origin="clinic")["id"]
    (detail,) = refusal(embedded.post("/v1/experiments", json={"datasets": [id], "outer": outer})).values()
    assert "origin" in detail


def test_folds_alone_are_the_experiments_folds(run, embedded):
    frame = blobs(origins=15, classes=3)
    options = {"folds": 4, "repeats": 2, "only": [1, 6]}
    expected = run(frame, outer=options, seed=3).items("splits")
    body = {"labels": frame.y.tolist(), "origins": frame.clinic.tolist(), "seed": 3, **options}
    assert ok(embedded.post("/v1/folds", json=body))["items"] == [
        {k: i[k] for k in ("split", "train", "test")} for i in expected
    ]
    assert "/origins" in refusal(embedded.post("/v1/folds", json=body | {"origins": [1]}))

    labels = [["common"] * (row % 2) + ["rare"] * (row < 4) for row in range(40)]
    folds = ok(embedded.post("/v1/folds", json={"labels": labels}))["items"]
    assert [(len(fold["test"]), sum(row < 4 for row in fold["test"])) for fold in folds] == [(10, 1)] * 4


def test_patients_of_one_class_each(run):
    experiment = run(
        clinics([[4, 0], [0, 4]] * 4 + [[2, 2]]), positive="b", metrics=["roc_auc", "mcc", "average_precision"]
    )
    auc, mcc, precision = experiment.items("summary")
    assert (auc["pooled"], precision["splits"]) == (None, 1)
    assert "downwards" in mcc["pooled_reason"]
    assert "8 of 9 splits" in warnings_of(experiment.info)["one_class_test_sets"]


def test_what_can_only_fail_is_refused(embedded):
    id = embedded.upload(clinics([[4, 4, 3]] + [[4, 4, 0]] * 5), target="y", origin="clinic")["id"]
    rows, tuned = {"dataset": id, "origin": None}, {"estimator": "knn", "grid": "default"}
    for spec, pointer in [
        ({"datasets": [id], "methods": [{"estimator": "svm", "calibration": "sigmoid"}]}, "/methods/0/calibration"),
        (
            {"datasets": [rows], "methods": [tuned], "metrics": ["mcc"], "inner": {"kind": "leave_one_out"}},
            "/inner/kind",
        ),
        ({"datasets": [id], "outer": {"column": "x"}}, "/datasets/0"),
    ]:
        assert list(refusal(embedded.post("/v1/experiments", json=spec))) == [pointer]
    assert list(refusal(embedded.post("/v1/folds", json={"labels": [1, None, 2]}))) == ["/labels/1"]


def test_pooling_bias_is_judged_by_the_rows_that_were_trained_on(run):
    frame = blobs(rows=40).assign(y=np.arange(40) // 20)
    tests = [[10, 11, 12, 13, 30], [14, 31, 32, 33, 34]]
    balanced, skewed = [[0, 1, 20, 21]] * 2, [[0, 20, 21, 22], [0, 1, 2, 20]]

    def pooled_reason(trains):
        splits = [{"train": train, "test": test} for train, test in zip(trains, tests, strict=True)]
        return run(frame, outer={"splits": splits}).items("summary")[0]["pooled_reason"]

    assert pooled_reason(balanced) is None
    assert "biases" in pooled_reason(skewed)
