"""Each origin's interval, their meta-analysis, and the comparison of the fitted models at these origins."""

import numpy as np
import pytest
from scipy import stats

from support.api import refusal
from support.risks import GIVEN, ends, risks_at


def run_on(api, frame, metrics=("accuracy",), entry=None, **spec):
    dataset = api.upload(frame, target="y", origin="clinic", positive="1")["id"]
    return api.run(datasets=[{"dataset": dataset, **(entry or {})}], methods=GIVEN, metrics=metrics, **spec)


def patients():
    """Sixty, each with one label and three recordings."""
    frame = risks_at([3] * 60)
    frame = frame.assign(y=frame.groupby("clinic").y.transform("first"))
    return frame.assign(ward=np.repeat(["east", "west"], 90))


def test_proportions_get_wilsons_interval_and_a_paired_error(embedded):
    frame = risks_at([50, 80, 30])
    run = run_on(embedded, frame, ["accuracy", "specificity"])
    right = frame.assign(a=((frame.a >= 0.5) == frame.y) * 1, b=((frame.b >= 0.5) == frame.y) * 1)
    for metric, counted in (("accuracy", right), ("specificity", right[right.y == 0])):
        for row in run.items("group-scores", metric=metric):
            own = counted[row["method"]][counted.clinic == row["group"]]
            assert ends(row) == pytest.approx(stats.binomtest(own.sum(), len(own)).proportion_ci(method="wilson"))
        gaps = (counted.a - counted.b).groupby(counted.clinic)
        (row,) = run.items("comparison", scope="these_origins", metric=metric)
        assert (row["difference"], row["se"]) == pytest.approx((gaps.mean().mean(), np.hypot.reduce(gaps.sem()) / 3))


def test_two_origins_get_no_prediction_interval_and_no_winner_but_the_answer_for_these(embedded):
    run = run_on(embedded, risks_at([300, 300]), ["roc_auc"])
    for row in run.items("heterogeneity"):
        assert row["ci_low"] < row["estimate"] < row["ci_high"]
        assert (ends(row, "prediction"), "three groups" in row["reason"]) == ((None, None), True)
    (default,), (here,) = run.items("comparison"), run.items("comparison", scope="these_origins")
    assert (default["scope"], default["winner"], here["winner"], here["p"] < 0.001) == ("new_data", None, None, True)
    assert here["verdict"] in default["verdict"] and "2 origins are too few" in default["verdict"]


@pytest.mark.parametrize("entry", [{}, {"aggregate": "mean"}], ids=["recordings", "aggregate"])
def test_a_patient_is_no_clinic(embedded, entry):
    run = run_on(embedded, patients(), entry=entry, outer={"folds": 3})
    for path in ("comparison", "plots/differences.svg"):
        assert "independent rows" in refusal(run.get(path, scope="these_origins"))["/scope"]
    assert "one patient's recordings" in refusal(run.get("plots/forest.svg"))["/kind"]
    assert {ends(row) for row in run.items("group-scores")} == {(None, None)}
    assert {(row["estimate"], row["groups"]) for row in run.items("heterogeneity")} == {(None, 0)}
    assert [(row["group"], row["rows"]) for row in run.items("calibration")] == [(None, 60 if entry else 180)] * 2
    wards = run.items("group-scores", by="ward")
    assert {(row["ci_method"], row["rows"]) for row in wards} == {("wilson", 30) if entry else ("bootstrap", 90)}


def test_without_origins_there_is_nothing_to_compare_at(embedded):
    dataset = embedded.upload(risks_at([60]).drop(columns="clinic"), target="y")["id"]
    run = embedded.run(datasets=[dataset], methods=GIVEN, outer={"repeats": 2})
    assert "no origins" in refusal(run.get("comparison", scope="these_origins"))["/scope"]
    assert "?by=" in refusal(run.get("heterogeneity"))["/by"]


def test_tiny_groups_are_not_pooled_as_that_would_pull_the_score_towards_a_half(embedded):
    frame = risks_at([1] * 120).assign(pair=np.arange(120) // 2)
    run = run_on(embedded, frame, outer={"folds": 3})
    for by in ({}, {"by": "pair"}):
        for row in run.items("heterogeneity", **by):
            assert (row["estimate"], row["groups"], "under 10 rows" in row["reason"]) == (None, 0, True)


def test_perfect_origins_are_pooled_with_the_others_and_alone_give_a_perfect_score(embedded):
    frame = risks_at([20, 30, 45, 60]).assign(a=lambda f: 0.4 * f.a + 0.6 * f.y)
    frame["b"] = frame.a.where(frame.clinic < "c002", frame.b)
    run = run_on(embedded, frame, ["accuracy", "roc_auc", "mcc"])
    for row in run.items("heterogeneity", method="a"):
        assert (row["groups"], row["estimate"], ends(row), ends(row, "prediction")) == (4, 1, *[(None, None)] * 2)
    for row in run.items("heterogeneity", method="b"):
        assert (row["groups"], "2 of the groups" in row["reason"]) == (4, True)
        assert -1 < row["ci_low"] < row["estimate"] < row["ci_high"] < 1


def test_no_mean_is_given_of_only_the_origins_at_which_the_model_worked(embedded):
    frame = risks_at([40] * 5)
    frame["a"] = frame.a.where(frame.clinic > "c002", 0.4 * frame.a)
    (row,) = run_on(embedded, frame, ["f1"]).items("heterogeneity", method="a")
    assert (row["estimate"], "3 of the groups" in row["reason"]) == (None, True)


def test_finding_every_ill_patient_gets_an_interval_from_the_patients_and_not_their_recordings(embedded):
    frame = patients()
    row = run_on(embedded, frame, outer={"folds": 3}).items("operating-point", threshold=0)[0]
    ill = frame[frame.y == 1].clinic.nunique()
    assert ends(row, "sensitivity") == pytest.approx(stats.binomtest(ill, ill).proportion_ci(method="wilson"))
