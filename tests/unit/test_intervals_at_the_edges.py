"""Intervals and calibration where scores and risks come close to their bounds."""

import numpy as np
import pytest
from scipy.special import expit

from doubleloop.inference.calibration import calibration, risks_of
from doubleloop.inference.meta_analysis import pooled
from doubleloop.inference.row_estimates import RowEstimate, row_estimate
from doubleloop.inference.scales import Scale
from support.risks import pool_of, risks_at


@pytest.mark.parametrize("difference", [-1, -0.9, -0.2, 0, 0.5, 0.9, 1])
@pytest.mark.parametrize("half", [0.05, 0.3, 0.7, 3])
def test_a_differences_interval_stays_in_range_and_comes_as_near_zero_as_the_plain_one(difference, half):
    low, high = Scale(0, 1).difference_interval(difference, half)
    assert -1 <= low <= difference <= high <= 1
    assert max(low, -high, 0) <= max(abs(difference) - half, 0) + 1e-12
    assert (low < 0 < high) == (abs(difference) < half)


@pytest.mark.parametrize("metric", ["roc_auc", "average_precision"])
def test_a_perfect_score_that_rounding_spoilt_is_still_perfect(metric):
    y = np.arange(40) < 15
    exact, rounded = (row_estimate(pool_of(y, y * 1.0), metric, value, by_origin=False) for value in (1, 1 - 2e-16))
    assert (rounded.low, rounded.high) == (exact.low, exact.high) == (pytest.approx(0.796117), 1)


def test_a_risk_that_rounding_put_above_one_counts_as_one():
    frame = risks_at([80])
    risks = (frame.a.where(frame.a < 0.9, top).to_numpy() for top in (1, 1 + 3e-16))
    exact, rounded = (calibration(risks_of(pool_of(frame.y, risk), 1)) for risk in risks)
    assert rounded == exact and None not in exact.slope


@pytest.mark.parametrize("shift", [-8, -30, -200])
def test_risks_that_are_all_far_too_low_have_an_intercept(shift):
    found = calibration(risks_of(pool_of(np.arange(40) % 2, np.full(40, expit(shift))), 1))
    assert found.intercept[0] == pytest.approx(-shift)


def test_risks_that_separate_the_classes_have_no_slope():
    risk = np.linspace(0.1, 0.9, 40)
    found = calibration(risks_of(pool_of(risk > 0.5, risk), 1))
    assert (found.slope[0], "separate the classes" in found.reason) == (None, True)


def test_a_trees_calibration_is_drawn_only_at_risks_that_it_gives():
    risks = risks_of(pool_of(np.arange(100) < 50, (np.arange(100) < 25) * 1.0), 1)
    assert np.ravel(risks.binned_curve()) == pytest.approx([0, 1, 1 / 3, 1])
    assert risks.smooth_curve() is None


def test_the_smooth_curve_follows_the_true_risk():
    frame = risks_at([8000])
    told, observed = risks_of(pool_of(frame.y, frame.a.to_numpy() / 2), 1).smooth_curve()
    assert observed == pytest.approx(2 * told, abs=0.03)


@pytest.mark.parametrize(("apart", "is_told"), [(0.002, True), (0.05, False)])
def test_a_meta_analysis_that_is_narrow_by_luck_says_so(apart, is_told):
    groups = [RowEstimate(0.8 + step * apart, 0.05, 0.7, 0.9) for step in (-1, 0, 1)]
    assert any("narrower than their rows" in note for note in pooled(groups, Scale(0, 1))[1]) == is_told
