"""Sigmoid calibration against scikit-learn's, to the last bit."""

from dataclasses import replace

import numpy as np
import pytest

from doubleloop.learners.spec import Calibration
from doubleloop_worker.training.given_scores import Scores, calibrate
from doubleloop_worker.training.shortcuts import platt
from support.data import problem_of


@pytest.mark.parametrize("seed", range(36))
def test_the_probabilities_are_scikit_learns(seed, monkeypatch):
    """By turns: several classes, weights, and scores that are huge, tiny, constant or that part the classes."""
    random = np.random.RandomState(seed)
    rows, classes = random.randint(12, 900), [2, 2, 3, 9][seed % 4]
    y = random.permutation(rows) % classes
    values = random.standard_t(2, size=(rows, classes)) + random.choice([0, 1, 50]) * np.eye(classes)[y]
    values *= [1, 1, 1e-6, 1e4, 0][seed % 5]
    scores = Scores(values[:, 1] if classes == 2 else values, are_probabilities=False)
    training = replace(problem_of(y), weights=random.uniform(0.1, 9, rows) if seed % 3 == 0 else None)
    ours = calibrate(scores, training, Calibration())
    assert isinstance(ours.curves[0], platt.Sigmoid)
    monkeypatch.setattr(platt, "kernel_is_trusted", lambda: False)
    theirs = calibrate(scores, training, Calibration())
    for tested in (scores.values, -1e3 * np.abs(scores.values)):
        np.testing.assert_array_equal(ours.probabilities(tested), theirs.probabilities(tested), strict=True)
