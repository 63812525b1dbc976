"""Calibration, decision curves and the rates at a threshold, from known risks."""

import pytest
from scipy import stats

from support.risks import ends, risks_at
from support.views import of_columns, table, view_of

FRAME = risks_at([50, 40, 60]).assign(y=lambda frame: frame.y.map({0: "ill", 1: "well"}))


@pytest.fixture(scope="module")
def view():
    """Its positive class sorts first."""
    return view_of(FRAME, of_columns(FRAME, "a"), target="y", origin="clinic", positive="ill", outer={})


@pytest.mark.parametrize(("asked", "label", "risk"), [({}, "ill", 1 - FRAME.a), ({"label": "well"}, "well", FRAME.a)])
def test_the_rates_at_a_threshold_and_the_net_benefit_follow_from_the_counts(view, asked, label, risk):
    (row,) = table(view, "operating-point", method="a", threshold=0.3, **asked)
    has, said = FRAME.y == label, risk >= 0.3
    for name, right in {
        "sensitivity": said[has],
        "specificity": ~said[~has],
        "ppv": has[said],
        "npv": ~has[~said],
    }.items():
        interval = stats.binomtest(right.sum(), len(right)).proportion_ci(method="wilson")
        assert (row[name], *ends(row, name)) == pytest.approx((right.mean(), *interval))
    point = table(view, "decision-curve", method="a", **asked)[29]
    assert point["net_benefit"] == pytest.approx((said & has).mean() - (said & ~has).mean() * 3 / 7)
    whole = table(view, "calibration", method="a", **asked)[0]
    assert whole["observed_expected"] == pytest.approx(has.sum() / risk.sum())
    assert {each["positive"] for each in (row, point, whole)} == {label}


def test_a_threshold_that_none_or_all_reach_leaves_one_predictive_value_undefined(view):
    everyone, nobody = (table(view, "operating-point", method="a", threshold=each)[0] for each in (0, 1))
    assert (everyone["sensitivity"], everyone["specificity"], everyone["npv"]) == (1, 0, None)
    assert (nobody["sensitivity"], nobody["ppv"], nobody["reason"]) == (0, None, "No row is predicted positive.")
