"""A threshold for a purpose: how it is written, chosen, and shared among an experiment's methods."""

import numpy as np
import pytest
from pydantic import ValidationError

from doubleloop.learners.spec import Threshold
from doubleloop.methods.spec import Method
from doubleloop.methods.thresholds import with_shared_threshold
from doubleloop.portable.thresholds import threshold_for

SCORES = np.random.default_rng(0).normal(size=200)
IS_CASE = np.arange(200) < 57


@pytest.mark.parametrize(
    ("written", "stored"),
    [
        (0.3, {"risk": 0.3}),
        ({"sensitivity": 0.9}, {"sensitivity": 0.9}),
        ("f1", {"metric": "f1"}),
        ({}, {"metric": "balanced_accuracy"}),
    ],
)
def test_a_threshold_is_stored_with_its_one_rule_and_reads_back(written, stored):
    dumped = Method(estimator="lda", threshold=written).model_dump()
    assert dumped["threshold"] == stored | {"folds": None}
    assert Method(**dumped).model_dump() == dumped


@pytest.mark.parametrize("written", [0, 1, 30, True, {"sensitivity": 90}, {"sensitivity": 0.9, "specificity": 0.9}])
def test_a_threshold_that_cannot_be_met_is_refused(written):
    with pytest.raises(ValidationError):
        Method(estimator="lda", threshold=written)


def test_the_threshold_is_the_weibull_quantile_of_one_class():
    of_cases = np.quantile(SCORES[IS_CASE], 0.1, method="weibull")
    of_others = np.quantile(SCORES[~IS_CASE], 0.8, method="weibull")
    assert threshold_for({"sensitivity": 0.9}, SCORES, IS_CASE) == pytest.approx(of_cases)
    assert threshold_for({"specificity": 0.8}, SCORES, IS_CASE) == pytest.approx(of_others)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_tied_scores_fall_on_the_side_that_reaches_the_rate(dtype):
    scores = np.tile([0.2, 0.4, 0.6, 0.8], 50).astype(dtype)
    assert np.mean(scores[IS_CASE] >= threshold_for({"sensitivity": 0.9}, scores, IS_CASE)) >= 0.9
    assert np.mean(scores[~IS_CASE] < threshold_for({"specificity": 0.6}, scores, IS_CASE)) >= 0.6


def test_the_rate_that_is_reached_is_the_weighted_one():
    weights = np.where(SCORES < 0, 5.0, 1.0)
    threshold = threshold_for({"sensitivity": 0.7}, SCORES, IS_CASE, weights)
    assert np.average(SCORES[IS_CASE] >= threshold, weights=weights[IS_CASE]) == pytest.approx(0.7, abs=0.03)


def test_an_experiments_threshold_goes_to_the_methods_that_can_take_it():
    def shared(**fields):
        return with_shared_threshold(Method(**fields), Threshold(risk=0.3))

    assert [shared(estimator=name).threshold for name in ("dummy", "external", "best_of")] == [None] * 3
    assert [shared(estimator=name).threshold.risk for name in ("lda", "ensemble")] == [0.3, 0.3]
    assert shared(estimator="lda", threshold="f1").threshold.metric == "f1"
    assert shared(estimator="svm").calibration.method == "sigmoid"
    assert not shared(estimator="svm", calibration={"probabilities_only": True}).calibration.probabilities_only
