"""Each origin's interval, their meta-analysis, and the comparison of the fitted models at these origins."""

import numpy as np
import pytest
from scipy import stats

from support.risks import ends, recordings, risks_at
from support.views import of_columns, refused, table, view_of


def at_clinics(frame, metrics=("accuracy",), outer=None):
    models = of_columns(frame, "a", "b")
    return view_of(frame, models, target="y", origin="clinic", positive="1", metrics=list(metrics), outer=outer or {})


def test_proportions_get_wilsons_interval_and_a_paired_error():
    frame = risks_at([50, 80, 30])
    view = at_clinics(frame, ["accuracy", "specificity"])
    right = frame.assign(a=((frame.a >= 0.5) == frame.y) * 1, b=((frame.b >= 0.5) == frame.y) * 1)
    for metric, counted in (("accuracy", right), ("specificity", right[right.y == 0])):
        for row in table(view, "group-scores", metric=metric):
            own = counted[row["method"]][counted.clinic == row["group"]]
            assert ends(row) == pytest.approx(stats.binomtest(own.sum(), len(own)).proportion_ci(method="wilson"))
        gaps = (counted.a - counted.b).groupby(counted.clinic)
        (row,) = table(view, "comparison", scope="these_origins", metric=metric)
        assert (row["difference"], row["se"]) == pytest.approx((gaps.mean().mean(), np.hypot.reduce(gaps.sem()) / 3))


def test_two_origins_get_no_prediction_interval_and_no_winner_but_the_answer_for_these():
    view = at_clinics(risks_at([300, 300]), ["roc_auc"])
    for row in table(view, "heterogeneity"):
        assert row["ci_low"] < row["estimate"] < row["ci_high"]
        assert (ends(row, "prediction"), "three groups" in row["reason"]) == ((None, None), True)
    (default,), (here,) = table(view, "comparison"), table(view, "comparison", scope="these_origins")
    assert (default["scope"], default["winner"], here["winner"], here["p"] < 0.001) == ("new_data", None, None, True)
    assert here["verdict"] in default["verdict"] and "2 origins are too few" in default["verdict"]


def test_without_origins_there_is_nothing_to_compare_at():
    frame = risks_at([60]).drop(columns="clinic")
    view = view_of(frame, of_columns(frame, "a", "b"), target="y", outer={"repeats": 2})
    assert "no origins" in refused(table, view, "comparison", scope="these_origins")["/scope"]
    assert "?by=" in refused(table, view, "heterogeneity")["/by"]


def test_tiny_groups_are_not_pooled_as_that_would_pull_the_score_towards_a_half():
    frame = risks_at([1] * 120).assign(pair=np.arange(120) // 2)
    view = at_clinics(frame, outer={"folds": 3})
    for by in ({}, {"by": "pair"}):
        for row in table(view, "heterogeneity", **by):
            assert (row["estimate"], row["groups"], "under 10 rows" in row["reason"]) == (None, 0, True)


def test_perfect_origins_are_pooled_with_the_others_and_alone_give_a_perfect_score():
    frame = risks_at([20, 30, 45, 60]).assign(a=lambda f: 0.4 * f.a + 0.6 * f.y)
    frame["b"] = frame.a.where(frame.clinic < "c002", frame.b)
    view = at_clinics(frame, ["accuracy", "roc_auc", "mcc"])
    for row in table(view, "heterogeneity", method="a"):
        assert (row["groups"], row["estimate"], ends(row), ends(row, "prediction")) == (4, 1, *[(None, None)] * 2)
    for row in table(view, "heterogeneity", method="b"):
        assert (row["groups"], "2 of the groups" in row["reason"]) == (4, True)
        assert -1 < row["ci_low"] < row["estimate"] < row["ci_high"] < 1


def test_no_mean_is_given_of_only_the_origins_at_which_the_model_worked():
    frame = risks_at([40] * 5)
    frame["a"] = frame.a.where(frame.clinic > "c002", 0.4 * frame.a)
    (row,) = table(at_clinics(frame, ["f1"]), "heterogeneity", method="a")
    assert (row["estimate"], "3 of the groups" in row["reason"]) == (None, True)


def test_finding_every_ill_patient_gets_an_interval_from_the_patients_and_not_their_recordings():
    frame = recordings()
    row = table(at_clinics(frame, outer={"folds": 3}), "operating-point", threshold=0)[0]
    ill = frame[frame.y == 1].clinic.nunique()
    assert ends(row, "sensitivity") == pytest.approx(stats.binomtest(ill, ill).proportion_ci(method="wilson"))
