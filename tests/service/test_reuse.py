import itertools

import pytest

from support.data import blobs
from support.servers import eventually

SEEDS = itertools.count(1000)
SVM = {"estimator": "svm", "grid": {"C": [1, 10]}}


@pytest.fixture
def frame():
    return blobs(seed=next(SEEDS), origins=15)


def run(api, frame, entry=(), **spec):
    dataset = {"dataset": api.upload(frame, target="y", exclude="clinic")["id"], "name": "d", **dict(entry)}
    return api.run(**{"datasets": [dataset], "methods": [SVM], "outer": {"repeats": 2}, "inner": {"folds": 3}} | spec)


def test_only_new_cells_are_computed(api, frame):
    first = run(api, frame)
    assert first.info["reused_cells"] == 0
    assert run(api, frame, methods=[SVM | {"name": "renamed", "grid": {"C": [1.0, 10.0]}}]).info["reused_cells"] == 14
    # A far too small C never wins, so the outer fits are reused too.
    larger = {"methods": [SVM | {"grid": {"C": [1e-6, 1, 10]}}, {"estimator": "lda"}], "outer": {"repeats": 3}}
    second = run(api, frame, **larger)
    assert (second.info["reused_cells"], second.done) == (14, 3 * 10 + 3)
    api.delete(first.url).raise_for_status()
    afresh = run(api, frame, **larger, reuse=False)
    assert afresh.info["reused_cells"] == 0
    assert second.tables() == afresh.tables()


def test_whatever_can_change_a_cell_prevents_its_reuse(embedded, frame):
    fixed = {"splits": [{"train": list(range(60)), "test": list(range(60, 90))}]}
    base = {"outer": fixed, "inner": {"folds": 2, "stratify": False}, "metrics": ["f1"]}
    base["methods"] = [SVM | {"params": {"random_state": 0}}]
    run(embedded, frame, **base)
    assert run(embedded, frame, **base).info["reused_cells"] == 5
    for table, change in [
        (frame.assign(x0=frame.x0.where(frame.index != 3, 0.5)), {}),
        (frame, {"entry": {"positive": "0"}}),
        (frame, {"entry": {"exclude": ["clinic", "x1"]}}),
        (frame, {"outer": {"splits": [{"train": list(range(59, -1, -1)), "test": list(range(60, 90))}]}}),
        (frame, {"methods": [base["methods"][0] | {"preprocess": []}]}),
        (frame, {"methods": [base["methods"][0] | {"calibration": "sigmoid"}]}),
        (frame, {"metrics": ["accuracy"]}),
        (frame, {"seed": 1}),
        (frame, {"shortcuts": False}),
    ]:
        assert run(embedded, table, **base | change).info["reused_cells"] == 0, change


def test_failures_are_not_reused(api, frame):
    methods = [{"estimator": "troublemaker", "grid": {"act": ["raise", "behave"]}}]
    first, second = (run(api, frame, methods=methods).info for _ in range(2))
    assert (second["reused_cells"], second["failed_cells"]) == (8, 6)
    assert second["warnings"] == first["warnings"]


def test_the_time_left_is_estimated(embedded, frame):
    methods = [{"estimator": "troublemaker", "params": {"seconds": 0.2}}]
    experiment = embedded.submit(
        datasets=[embedded.upload(frame, target="y")["id"]], methods=methods, outer={"repeats": 300}
    )
    assert eventually(lambda: experiment.info["seconds_left"]) > 20
    embedded.delete(experiment.url).raise_for_status()
