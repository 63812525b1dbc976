"""Out-of-fold cells that are taken from the inner loop's outputs, against those that are fitted."""

from dataclasses import replace

import numpy as np
import pytest

from doubleloop.learners.estimators import ESTIMATORS
from doubleloop.methods.resolve import resolve_method
from doubleloop.methods.spec import Method
from doubleloop.stages.batches import Batch, FitGroup
from doubleloop.stages.spare_outputs import SpareOutputs
from doubleloop.stages.track import Track
from doubleloop.tasks import SURVIVAL
from doubleloop.tasks.problem import Features
from doubleloop_worker.training import cells
from support.data import patients, problem_of
from support.needs import libraries

FRAME = patients(120)
FEATURES = Features(FRAME[["x0", "x1", "x2"]].to_numpy(), 3, True)
CLASSES = problem_of(FRAME.y, positive=1)
NUMBERS = problem_of(FRAME.amount, task="regression")
TIMES = replace(NUMBERS, task=SURVIVAL, y=FRAME[["died", "days"]].to_numpy(), horizon=30.0)
FOREST = {"estimator": "random_forest", "grid": {"n_estimators": [2, 5]}}
NET = {"estimator": "elastic_net", "grid": {"alpha": [0.1, 0.01]}, "params": {"max_iter": 3}}
SVM = {"estimator": "svm", "grid": {"C": [0.3, 3]}}
CALIBRATED = SVM | {"calibration": {"probabilities_only": True}}


def inner_batch(fields, problem, metric):
    method = resolve_method(Method(**fields), [problem.task], 0, 3)[0]
    track = Track(method, problem.task, [metric], 0, [], keeps_out_of_fold=True)
    blocks = track.fixed_blocks
    group = FitGroup(np.arange(90), np.arange(90, 120), blocks.numbers, blocks.recipes)
    return Batch([group], "scores", [metric], 0, True, wants_spare_outputs=track.has_spare_outputs)


def out_of_fold(inner, winner):
    (group,) = inner.groups
    return Batch([FitGroup(group.train, group.test, [[0]], {0: group.recipes[winner]})], "out_of_fold", [], 0, True)


def computed(batch, problem):
    return {cell: outcome for cell, outcome, _ in cells.compute(batch, problem, FEATURES, 2**30)}


@pytest.mark.parametrize(
    ("fields", "problem", "metric", "is_spared"),
    [
        (FOREST, CLASSES, "brier_score", True),
        (FOREST, NUMBERS, "r2", True),
        (FOREST, TIMES, "integrated_brier_score", True),
        (NET, CLASSES, "roc_auc", True),
        (NET | {"scale_target": True}, NUMBERS, "r2", True),
        (CALIBRATED, CLASSES, "brier_score", True),
        # These inner cells work out less than is needed.
        (FOREST, CLASSES, "accuracy", False),
        (CALIBRATED, CLASSES, "roc_auc", False),
        (SVM, NUMBERS, "r2", False),
    ],
)
def test_a_spared_cell_is_the_one_that_would_be_fitted(fields, problem, metric, is_spared):
    libraries(*ESTIMATORS[fields["estimator"]].libraries_for(problem.task))
    inner = inner_batch(fields, problem, metric)
    outcomes = computed(inner, problem)
    assert outcomes == computed(replace(inner, wants_spare_outputs=False), problem)
    for winner in (0, 1):
        spares, wanted = SpareOutputs(), out_of_fold(inner, winner)
        spares.keep("track", inner, outcomes)
        assert spares.take("track", wanted) == (computed(wanted, problem) if is_spared else {})


def test_only_the_same_track_and_rows_get_an_output_and_only_once():
    inner, spares = inner_batch(FOREST, NUMBERS, "r2"), SpareOutputs()
    spares.keep("track", inner, computed(inner, NUMBERS))
    wanted = out_of_fold(inner, 0)
    other_rows = replace(wanted, groups=[replace(wanted.groups[0], train=np.arange(89))])
    assert spares.take("another", wanted) == spares.take("track", other_rows) == {}
    assert [len(spares.take("track", wanted)) for _ in range(2)] == [1, 0]


def test_the_oldest_outputs_give_way():
    inner, spares = inner_batch(FOREST, NUMBERS, "r2"), SpareOutputs(most_bytes=6000)
    for track in ("old", "new"):
        spares.keep(track, inner, computed(inner, NUMBERS))
    assert [len(spares.take(track, out_of_fold(inner, 0))) for track in ("old", "new")] == [0, 1]
