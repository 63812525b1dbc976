"""A ranking metric can choose a model whose probabilities and classes are useless."""

import pytest

from support.api import warnings_of
from support.data import blobs
from support.needs import reference

SHRUNK = {"estimator": "logistic_regression", "grid": {"C": [1e-4, 1e-3]}}
USUAL = {"estimator": "logistic_regression", "grid": "default"}


def test_the_warning_is_wherever_users_look(api):
    id = api.upload(blobs(rows=200), target="y")["id"]
    experiment = api.run(datasets=[id], methods=[SHRUNK], metrics=["roc_auc"], outer={"repeats": 3})
    (warning,) = experiment.info["warnings"]
    assert (warning["code"], "Tune on log_loss" in warning["message"]) == ("poor_choice", True)
    assert api.items("/v1/experiments")[0]["warnings"] == [warning]
    (row,) = experiment.items("tuning")
    assert (row["poor_choice"], row["edges"]) == (True, [])
    for text in (row["verdict"], experiment.get("supplement.html").text, api.get(f"/experiments/{experiment.id}").text):
        assert "too close to the base rate" in text


@pytest.mark.parametrize("fields", [{}, {"missing": '{"chol": [0]}'}])
def test_at_the_four_clinics_the_metric_is_not_blamed_for_their_prevalence(embedded, fields):
    content = reference("origins/heart-clinics.csv").read_bytes()
    id = embedded.upload(content, target="disease", origin="clinic", **fields)["id"]
    for metrics in (["roc_auc"], ["log_loss", "roc_auc"]):
        experiment = embedded.run(datasets=[id], methods=[USUAL], metrics=metrics)
        # Risks that all lie near the base rate are still the metric's fault.
        warning = warnings_of(experiment.info).get("poor_choice")
        assert warning is None or ("too close to the base rate" in warning and "finds as little" not in warning)
        assert warning or "from 36% to 93% between sites" in experiment.items("answer")[0]["headline"]


@pytest.mark.parametrize(("classes", "metric"), [(2, "average_precision"), (3, "roc_auc_ovr")])
def test_only_the_poor_method_is_named(embedded, classes, metric):
    id = embedded.upload(blobs(rows=240, classes=classes), target="y")["id"]
    methods = [SHRUNK, SHRUNK | {"name": "sound", "grid": {"C": [1, 10]}}]
    experiment = embedded.run(datasets=[id], methods=methods, metrics=[metric], outer={"repeats": 3})
    assert [row["poor_choice"] for row in experiment.items("tuning")] == [True, False]


def test_several_labels_get_a_remedy_that_they_can_use(embedded):
    frame = blobs(rows=200)
    id = embedded.upload(frame.assign(z=(frame.x0 > frame.x0.median()) * 1), target=["y", "z"], name="two")["id"]
    experiment = embedded.run(
        datasets=[id], methods=[SHRUNK | {"name": "lr"}], metrics=["roc_auc"], outer={"repeats": 2}
    )
    assert warnings_of(experiment.info)["poor_choice"].endswith("Tune on f1_macro, by making it the first metric.")
    one_label = experiment.get("plots/confusion.svg", label="z").text
    assert ("lr: z" in one_label, "lr: y" in one_label) == (True, False)


def test_a_higher_inner_loss_is_called_pessimistic(embedded):
    frame = blobs(rows=30, columns=12)
    id = embedded.upload(frame.assign(y=frame.x0 + frame.x1 + frame.x2), target="y")["id"]
    methods = [{"estimator": "ridge", "grid": {"alpha": [0.1, 1]}}]
    (row,) = embedded.run(datasets=[id], methods=methods, metrics=["rmse"], inner={"folds": 2}).items("tuning")
    assert row["inner_mean"] > row["test_mean"]
    assert all(words in row["verdict"] for words in ("rmse is higher than the test result", "pessimistic"))


def test_tuning_is_diagnosed_where_no_test_set_has_a_score(embedded):
    id = embedded.upload(blobs(rows=20), target="y")["id"]
    spec = {"metrics": ["roc_auc"], "outer": {"kind": "leave_one_out"}, "inner": {"folds": 2}}
    (row,) = embedded.run(datasets=[id], methods=[SHRUNK], **spec).items("tuning")
    assert (row["splits"], row["test_mean"], row["optimism"]) == (20, None, None)
