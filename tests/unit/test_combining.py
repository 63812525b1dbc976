"""The weights of an ensemble, and the queue's estimate for a stage that fits nothing."""

import numpy as np
import pytest

from doubleloop.services.queue.sizing import seconds_left
from doubleloop.store.models import StageProgress
from doubleloop.tasks.outputs import Output
from doubleloop.tuning.combining import least_squares_weights
from support.data import problem_of


def weights_of(truth, predictions):
    problem = problem_of(truth, task="regression")
    return np.array(least_squares_weights(problem, np.arange(len(truth)), [Output(each) for each in predictions]))


@pytest.mark.parametrize("seed", range(10))
def test_no_shift_of_weight_lowers_the_error_in_any_units(seed):
    random = np.random.RandomState(seed)
    truth = random.normal(size=40)
    predictions = truth * random.uniform(-0.5, 1.5, (6, 1)) + random.normal(size=(6, 40))
    weights = weights_of(truth, predictions)
    assert weights.min() >= 0
    assert weights.sum() == pytest.approx(1)
    slopes = predictions @ (weights @ predictions - truth)
    assert slopes[weights > 0] == pytest.approx(slopes.min())
    for unit in (1e-12, 1e12):
        assert weights_of(truth * unit, predictions * unit) == pytest.approx(weights)


def test_a_perfect_member_gets_all_the_weight():
    truth = np.arange(5.0) * 1e-12
    assert weights_of(truth, [2 * truth, truth]).tolist() == [0, 1]


def test_the_time_left_does_not_wait_for_a_combination_to_be_timed():
    outer = StageProgress(entry=0, method=0, stage="outer", total=10, done=2, timed=2, seconds=1.0)
    combination = StageProgress(entry=0, method=1, stage="combination", total=10, done=0, timed=0, seconds=0.0)
    assert seconds_left([outer, combination]) == 4
