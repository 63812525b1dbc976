"""The cost model: that it knows every learner, and how its estimates follow the work."""

import pytest

from doubleloop.costs.cost import Cost
from doubleloop.costs.fits import Trainer
from doubleloop.costs.jobs import Capacity, track_cost
from doubleloop.costs.sampling import sample_of
from doubleloop.costs.shape import Shape, shape_of
from doubleloop.costs.tracks import FoldShares, TrackCosts
from doubleloop.errors import duration
from doubleloop.learners.estimators import ESTIMATORS
from doubleloop.learners.steps import STEPS
from doubleloop.methods.resolve import resolve_method
from doubleloop.methods.spec import Method
from doubleloop.resampling.splits import SplitFacts
from doubleloop.stages import OF_EXPERIMENT
from doubleloop.stages.track import Track
from doubleloop.tasks import TASKS
from support.data import blobs
from support.inspecting import Inspected
from support.needs import libraries

LIMIT = 4096 << 20


def track_of(method, task="classification", rows=1000, splits=5):
    resolved, _ = resolve_method(Method(**method), [TASKS[task]], 0, 20)
    facts = [SplitFacts(split, rows, rows // 4, split, 5) for split in range(splits)]
    return Track(resolved, TASKS[task], [TASKS[task].default_metric], 0, facts)


def cost(method, task="classification", *, rows=1000, splits=5, trainer=None, **columns):
    track = track_of(method, task, rows, splits)
    targets = {"classification": {"classes": 2}, "multilabel": {"labels": 3}}.get(task, {})
    shape = Shape(0, 0, **{"numeric": 20} | targets | columns)
    costs = TrackCosts(track, lambda _: shape, FoldShares(0.8, 0.2), trainer or Trainer(True, LIMIT))
    return track_cost([stage(track) for stage in OF_EXPERIMENT], costs)


@pytest.mark.parametrize("name", [*ESTIMATORS, *STEPS])
def test_every_built_in_learner_takes_longer_on_more_rows(name):
    learner = (ESTIMATORS | STEPS)[name]
    method = {"estimator": name} if name in ESTIMATORS else {"estimator": "dummy", "preprocess": [name]}
    for task in (task for task in TASKS if learner.variant(task)):
        libraries(*learner.libraries_for(TASKS[task]), *ESTIMATORS["dummy"].libraries_for(TASKS[task]))
        for shortcuts in (True, False):
            few, many = (cost(method, task, rows=rows, trainer=Trainer(shortcuts, LIMIT)) for rows in (30, 100_000))
            assert 0 < few.seconds < many.seconds
            assert few.memory < many.memory


def test_candidates_that_share_a_fit_cost_little_more_than_the_dearest():
    def seconds(sizes, trainer):
        return cost({"estimator": "random_forest", "grid": {"n_estimators": sizes}}, trainer=trainer).seconds

    sizes = list(range(410, 501, 10))
    shared = Trainer(True, LIMIT)
    assert seconds(sizes, shared) < 1.5 * seconds([490, 500], shared)
    for plain in (Trainer(False, LIMIT), Trainer(True, LIMIT, frozenset({"forest"}))):
        assert seconds(sizes, plain) > 3 * seconds([490, 500], plain)


def test_wrappers_splits_and_selection_count():
    forest = {"estimator": "random_forest", "params": {"max_features": 0.5}}
    alone = cost(forest, rows=5000).seconds
    assert cost(forest | {"calibration": "sigmoid"}, rows=5000).seconds > 3 * alone
    assert cost(forest, rows=5000, splits=50).seconds == pytest.approx(10 * alone, rel=0.1)
    selecting = forest | {"preprocess": ["select_k_best"]}
    assert cost(selecting, numeric=5000).seconds < cost(forest, numeric=5000).seconds / 10


def test_halving_costs_less_than_trying_every_candidate_on_all_rows():
    def seconds(strategy):
        search = {"strategy": strategy, "candidates": 27, "ranges": {"gamma": {"low": 0.01, "high": 0.1}}}
        return cost({"estimator": "svm", "search": search}, rows=5000).seconds

    assert seconds("halving") < seconds("random") / 2
    assert seconds("bayesian") == pytest.approx(seconds("random"), rel=0.2)


def test_a_large_grid_is_sampled_and_still_counted_whole():
    grid = {"C": list(range(1, 21)), "gamma": [step / 100 for step in range(1, 31)], "pca.n_components": [2, 3]}
    track = track_of({"estimator": "svm", "preprocess": ["standardize", "pca"], "grid": grid})
    sample = sample_of(track, track.fixed_proposals.candidates)
    assert sample.block_count == len(track.fixed_blocks.numbers) == 60 > len(sample.blocks)
    assert {block.cells for block in sample.blocks} == {20}
    assert sample.step_runs == [1, 1, 2]


def test_a_column_of_many_levels_fills_the_memory_unless_it_stays_coded():
    libraries("lightgbm")
    columns = {"rows": 50_000, "categorical": 1, "levels": 8000}
    assert cost({"estimator": "ridge"}, **columns).memory > LIMIT > cost({"estimator": "lightgbm"}, **columns).memory


def test_a_shape_is_read_from_the_table():
    inspected = Inspected(blobs(90, 4, classes=3).assign(ward=["a", "b", "c"] * 30), target="y")
    shape = shape_of(inspected.problem, inspected.table)
    assert (shape.rows, shape.columns, shape.one_hot().columns, shape.outputs) == (90, 5, 7, 3)


def test_more_slots_help_until_one_fit_is_what_is_waited_for():
    job = [Cost(seconds=1000, span=50)]
    assert Capacity(1, 1).seconds_for(job) == pytest.approx(1000, rel=0.01)
    assert Capacity(2, 2).seconds_for(job) == pytest.approx(250, rel=0.05)
    assert Capacity(1000, 1).seconds_for(job) == pytest.approx(50, rel=0.01)


def test_a_time_is_told_in_round_words():
    words = ["1 second", "90 seconds", "10 minutes", "3 hours", "12 days"]
    assert [duration(seconds) for seconds in (0.2, 90, 610, 11_000, 1e6)] == words
