"""Two fixed risk scores at four clinics. The answers are from R 4.5, with pROC 1.19 and metafor 4.8."""

import pandas as pd
import pytest
from scipy.special import expit

from doubleloop.inference.scales import Z
from support.needs import reference
from support.risks import GIVEN, ends

# Rows, positives, the AUC of a, its standard error, and the AUC of b.
CLINICS = {
    "cleveland": (303, 139, 0.847078, 0.022187, 0.637020),
    "hungarian": (294, 106, 0.829411, 0.025437, 0.586762),
    "switzerland": (123, 115, 0.760870, 0.114533, 0.541304),
    "va": (200, 149, 0.699632, 0.041155, 0.596657),
}


def near(expected, digits=6):
    return pytest.approx(expected, abs=10**-digits)


@pytest.fixture(scope="module", params=["once", "repeated", "positive first"])
def heart(request, embedded):
    """No answer may depend on how often a row is tested, or on how the classes sort."""
    read = pd.read_csv(reference("origins/heart-clinics.csv"))
    a = expit((read.age + 30 * read.sex + 50 * (read.cp == 4) - 100) / 25)
    frame = pd.DataFrame({"a": a, "b": expit(0.06 * read.age - 3), "y": read.disease, "clinic": read.clinic})
    if request.param == "positive first":
        frame = frame.assign(a=1 - frame.a, b=1 - frame.b, y=frame.y.replace("no", "zero"))
    outer = {"kind": "kfold", "folds": 4, "repeats": 3 if request.param == "repeated" else 1}
    dataset = embedded.upload(frame, target="y", origin="clinic", positive="yes")["id"]
    return embedded.run(datasets=[dataset], methods=GIVEN, metrics=["roc_auc"], outer=outer)


def test_each_clinic_has_its_auc_and_delong_error(heart):
    a, b = ({row["group"]: row for row in heart.items("group-scores", method=name)} for name in "ab")
    assert a.keys() == CLINICS.keys()
    for name, row in a.items():
        assert (row["rows"], row["positives"], row["pooled"], row["se"], b[name]["pooled"]) == near(CLINICS[name])
        assert 0 < row["ci_low"] < row["pooled"] < row["ci_high"] < 1
        assert (row["ci_method"], "only 8 rows" in (row["ci_reason"] or "")) == ("delong", name == "switzerland")


def test_the_fitted_models_differ_at_these_clinics_and_none_is_the_winner(heart):
    (row,) = heart.items("comparison", scope="these_origins")
    assert (row["difference"], row["se"]) == near((0.193812, 0.032459))
    assert ends(row) == near((0.193812 - Z * 0.032459, 0.193812 + Z * 0.032459), 5)
    assert (row["scope"], row["winner"], row["p"] < 1e-8) == ("these_origins", None, True)
    assert "not about the methods" in row["verdict"]


def test_the_pooled_auc_and_the_range_for_a_new_clinic(heart):
    (row,) = heart.items("heterogeneity", method="a")
    assert (row["groups"], row["estimate"], *ends(row)) == near((4, 0.79647, 0.66632, 0.88465), 5)
    assert (row["tau2"], *ends(row, "prediction")) == near((0.14733, 0.37260, 0.96267), 5)
    assert row["i2"] == near(0.758, 3)


def test_calibration_overall_and_then_at_each_clinic(heart):
    whole, *clinics = heart.items("calibration", method="a")
    for name, value, error in (("slope", 1.168576, 0.074512), ("intercept", 0.094917, 0.078641)):
        assert whole[name] == near(value)
        assert ends(whole, name) == near((value - Z * error, value + Z * error), 5)
    assert (whole["group"], whole["rows"], whole["observed_expected"]) == (None, 920, near(1.031198))
    assert {row["group"]: row["rows"] for row in clinics} == {name: known[0] for name, known in CLINICS.items()}


def test_net_benefit_beside_that_of_treating_all(heart):
    rows = {r["threshold"]: (r["net_benefit"], r["treat_all"]) for r in heart.items("decision-curve", method="a")}
    assert list(rows) == [percent / 100 for percent in range(1, 100)]
    assert (rows[0.3], rows[0.6]) == (near((0.423913, 0.361801)), near((0.270652, -0.116848)))
