"""Calibration: what it may change, and how it goes with class weights."""

import numpy as np
import pytest

from doubleloop.methods.defaults import default_method
from support.api import refusal, warnings_of
from support.data import blobs
from support.models import FinalModel, assert_bundle_reproduces, assert_same_answers
from support.needs import reference

APART = {"probabilities_only": True}


@pytest.fixture(scope="module")
def noise(embedded):
    frame = blobs(rows=60).assign(y=np.random.RandomState(1).permutation(60) % 2)
    return frame, embedded.upload(frame, target="y")["id"]


@pytest.mark.slow
@pytest.mark.parametrize("names", [[], ["ridge", "linear_svm"]], ids=["default", "usual"])
@pytest.mark.parametrize("metrics", [["roc_auc", "accuracy"], ["accuracy", "roc_auc"]])
def test_one_more_metric_changes_no_other_score(embedded, noise, names, metrics):
    def run(metrics):
        methods = [default_method(name, metrics) for name in names] or None
        return embedded.run(datasets=[noise[1]], methods=methods, metrics=metrics, outer={"repeats": 4})

    without, more = run(metrics), run([*metrics, "brier_score"])
    for metric in metrics:
        assert more.values(metric=metric) == without.values(metric=metric)
    assert all(0 < value < 1 for value in more.values(metric="brier_score"))


@pytest.mark.slow
def test_the_weak_signal_keeps_its_aucs(embedded):
    id = embedded.upload(reference("mistakes/weak-signal.csv").read_bytes(), target="ill")["id"]
    without, more = (
        embedded.run(datasets=[id], metrics=metrics, outer={"repeats": 6})
        for metrics in (["roc_auc"], ["roc_auc", "brier_score"])
    )
    assert more.values(metric="roc_auc") == without.values()
    assert None not in more.values(metric="brier_score")


@pytest.mark.slow
@pytest.mark.parametrize("method", [{"estimator": "svm"}, {"estimator": "knn", "threshold": "f1"}])
def test_probabilities_only_reaches_the_bundle_the_paragraph_and_the_final_model(embedded, noise, method, tmp_path):
    frame, id = noise
    methods = [method | {"name": "plain"}, method | {"name": "apart", "calibration": APART}]
    methods.append({"name": "whole", "estimator": method["estimator"], "calibration": "sigmoid"})
    experiment = embedded.run(datasets=[id], methods=methods, metrics=["roc_auc", "f1"], outer={"repeats": 2})
    assert experiment.values(method="apart") == experiment.values(method="plain")
    assert "calibration of its probabilities only" in experiment.get("supplement.html").text
    scored = embedded.run(
        datasets=[id], methods=methods[1:], metrics=["roc_auc", "f1", "log_loss"], outer={"repeats": 2}
    )
    assert_bundle_reproduces(scored, tmp_path)

    apart = FinalModel(experiment, "apart")
    model, plain, whole = apart.download(), *(FinalModel(experiment, name).download() for name in ("plain", "whole"))
    assert_same_answers(model, frame, apart.served(frame))
    assert model.predict(frame).tolist() == plain.predict(frame).tolist()
    assert model.predict_proba(frame).tolist() == whole.predict_proba(frame).tolist()


def test_a_calibration_that_reverses_the_ranking_is_warned_of(embedded, noise):
    def warnings(id):
        methods = [{"estimator": name, "calibration": "sigmoid"} for name in ("svm", "dummy")]
        return warnings_of(embedded.run(datasets=[id], methods=methods, metrics=["roc_auc"], outer={"repeats": 6}).info)

    message = warnings(noise[1])["calibration_reversed_ranking"]
    assert "probabilities_only" in message and "dummy" not in message
    assert "calibration_reversed_ranking" not in warnings(embedded.upload(blobs(), target="y")["id"])


@pytest.mark.slow
def test_weights_are_kept_in_a_cell_that_lacks_a_class(embedded, tmp_path):
    frame = blobs(classes=3).sort_values("y", ignore_index=True).replace({"y": {0: "a", 1: "b", 2: "c"}})
    method = {"estimator": "logistic_regression", "params": {"class_weight": {"c": 9}}, "calibration": "sigmoid"}

    def run(frame, skipped):
        rows = np.arange(60) + skipped
        outer = {"splits": [{"train": rows[::2].tolist(), "test": rows[1::2].tolist()}]}
        id = embedded.upload(frame, target="y")["id"]
        return embedded.run(datasets=[id], methods=[method], outer=outer, metrics=["accuracy", "log_loss"])

    lacking = run(frame, 30)
    assert lacking.values() == pytest.approx(run(frame[30:], 0).values())
    assert_bundle_reproduces(lacking, tmp_path)


def test_dummy_takes_no_threshold(embedded, noise):
    spec = {"datasets": [noise[1]], "methods": [{"estimator": "dummy", "threshold": "f1"}]}
    assert "same score" in refusal(embedded.post("/v1/experiments", json=spec))["/methods/0/threshold"]
