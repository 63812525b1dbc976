"""Bayesian search and successive halving, through a running service."""

import io
import zipfile
from collections import Counter
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from support.api import ok, refusal, warnings_of
from support.data import blobs

RANGES = {"C": {"low": 0.01, "high": 100, "log": True}, "gamma": {"low": 0.001, "high": 10, "log": True}}
SMALL = {"outer": {"repeats": 2}, "inner": {"folds": 3}, "metrics": ["accuracy"]}
BAYESIAN = {"estimator": "svm", "search": {"strategy": "bayesian", "ranges": RANGES, "candidates": 12}}
HALVING = {"estimator": "svm", "search": {"strategy": "halving", "ranges": RANGES, "candidates": 12}}
BY_TREES = {"strategy": "halving", "candidates": 9, "resource": "n_estimators", "max_resource": 12}
TREES = {"estimator": "random_forest", "search": BY_TREES | {"ranges": {"min_samples_leaf": {"low": 1, "high": 30}}}}
EACH = pytest.mark.parametrize("method", [BAYESIAN, HALVING, TREES], ids=["bayesian", "rows", "trees"])


def run(api, method, frame=None, **spec):
    frame = blobs(240, origins=40) if frame is None else frame
    id = api.upload(frame, target="y", **{"origin": "clinic"} if "clinic" in frame else {})["id"]
    return api.run(**SMALL | {"datasets": [{"dataset": id, "name": "d"}], "methods": [method], "reuse": False} | spec)


def mean_scores(experiment, split):
    cells = pd.DataFrame(experiment.items("cv-scores")).query(f"split == {split}")
    columns = {"round": "first", "resource": "first", "params": "first", "value": "mean"}
    return cells.groupby(cells.groupby("fold").cumcount()).agg(columns)


@EACH
def test_the_workers_and_the_mode_change_nothing(api, one_worker, method):
    assert run(api, method).tables() == run(one_worker, method).tables()


@pytest.mark.slow
@EACH
def test_the_test_labels_change_no_candidate_and_no_prediction(embedded, method):
    frame = blobs(180).assign(part=["test"] * 40 + ["train"] * 140)
    flipped = frame.assign(y=frame.y.where(frame.part == "train", 1 - frame.y))
    outer = {"kind": "predefined", "column": "part", "test": ["test"]}
    one, other = (run(embedded, method, each, outer=outer) for each in (frame, flipped))
    assert one.items("cv-scores") == other.items("cv-scores")
    assert [row["predicted"] for row in one.items("predictions")] == [
        row["predicted"] for row in other.items("predictions")
    ]
    assert one.values()[0] == pytest.approx(1 - other.values()[0])


def test_a_bayesian_search_follows_each_splits_own_scores(embedded):
    frame = blobs(151, classes=4)
    experiment = run(embedded, BAYESIAN, frame, outer={"repeats": 5})
    first, second, *others = (mean_scores(experiment, split) for split in range(5))
    assert len({str(each) for each in first.params}) == 12
    assert list(first.query("round == 0").params) == list(second.query("round == 0").params)
    assert any(list(first.params) != list(other.params) for other in (second, *others))
    assert first.resource.isna().all()
    alone = run(embedded, BAYESIAN, frame, outer={"repeats": 5, "only": [1]})
    assert mean_scores(alone, 1).equals(second)

    best = experiment.items("best-params")[0]
    assert best["params"] == first.params[first.value.round(12).idxmax()]
    predictions = pd.DataFrame(experiment.items("predictions")).query("split == 0")
    x, test = frame.drop(columns="y"), frame.index.isin(predictions.row)
    model = make_pipeline(StandardScaler(), SVC(**best["params"])).fit(x[~test], frame.y[~test])
    assert experiment.values()[0] == pytest.approx(model.score(x[test], frame.y[test]))


@pytest.mark.parametrize(("method", "sizes", "resources"), [(HALVING, [12, 4, 2], None), (TREES, [9, 3], [4, 12])])
def test_halving_keeps_the_best_and_the_last_round_decides(embedded, method, sizes, resources):
    experiment = run(embedded, method, blobs(600))
    for split, best in enumerate(experiment.items("best-params")):
        rounds = [cells for _, cells in mean_scores(experiment, split).groupby("round")]
        assert [len(cells) for cells in rounds] == sizes
        spent = [cells.resource.iloc[0] for cells in rounds]
        assert spent == (resources or pytest.approx([spent[-1] / 9, spent[-1] / 3, spent[-1]], abs=1))
        for before, after in pairwise(rounds):
            drawn = [[params | {"n_estimators": 0} for params in cells.params] for cells in (before, after)]
            kept = np.array([params in drawn[1] for params in drawn[0]])
            assert before.value[kept].min() >= before.value[~kept].max() - 1e-9
        assert best["params"] == rounds[-1].params[rounds[-1].value.round(12).idxmax()]
        assert best["inner_score"] == pytest.approx(rounds[-1].value.max())


@pytest.mark.slow
@EACH
def test_cells_are_reused_and_every_answer_is_served(api, method):
    first, experiment = run(api, method, reuse=True), run(api, method, reuse=True)
    info = experiment.info
    assert info["reused_cells"] == info["progress"]["total"] == len(experiment.items("cv-scores")) + 2
    assert experiment.tables() == first.tables()
    assert experiment.items("tuning")
    assert experiment.get("plots/tuning.png").content.startswith(b"\x89PNG")
    strategy = {"bayesian": "Bayesian search", "halving": "successive halving"}[method["search"]["strategy"]]
    assert strategy in experiment.get("supplement.html").text
    with zipfile.ZipFile(io.BytesIO(experiment.get("bundle.zip").content)) as bundle:
        (name,) = (name for name in bundle.namelist() if name.endswith("cv-scores.csv"))
        assert pd.read_csv(bundle.open(name))["round"].max() > 0
    assert api.run(**info["spec"]).tables() == first.tables()

    url = api.post(f"{experiment.url}/models", json={"method": method["estimator"]}).headers["location"]
    model = ok(api.get(url, params={"wait": 60}))
    assert (model["status"], model["params"].keys()) == (
        "succeeded",
        experiment.items("best-params")[0]["params"].keys(),
    )
    assert ok(api.post(f"{url}/predictions", json={"rows": [{"x0": 0, "x1": 1, "x2": 0, "x3": 1}]}))["items"]


@pytest.mark.parametrize("strategy", ["bayesian", "halving"])
def test_failed_candidates_are_passed_over_and_progress_ends_whole(embedded, strategy):
    search = {"strategy": strategy, "candidates": 6, "ranges": {"n_neighbors": [1, 3, 5, 900, 901, 902]}}
    experiment = run(embedded, {"estimator": "knn", "search": search})
    assert experiment.info["progress"]["done"] == experiment.info["progress"]["total"]
    assert all(row["params"]["n_neighbors"] < 9 for row in experiment.items("best-params"))
    assert Counter(row["params"]["n_neighbors"] > 9 for row in experiment.items("failures")).keys() == {True}


@pytest.mark.parametrize(
    ("change", "field", "words"),
    [
        ({"strategy": "bayes"}, "strategy", "bayesian"),
        ({"strategy": "bayesian", "factor": 2}, "factor", '"halving"'),
        ({"strategy": "bayesian", "candidates": 1001}, "candidates", "1,000"),
        ({"factor": 1}, "factor", "2"),
        ({"max_resource": 9}, "max_resource", "all the rows"),
        ({"resource": "n_estimator", "max_resource": 9}, "resource", "n_estimators"),
        ({"resource": "n_estimators"}, "max_resource", "last round"),
        ({"resource": "max_depth", "max_resource": 9}, "resource", "out of ranges"),
    ],
)
def test_a_mistake_is_named(embedded, change, field, words):
    search = {"strategy": "halving", "ranges": {"max_depth": [1, 2, 3]}} | change
    spec = {"datasets": [embedded.upload(blobs(), target="y")["id"]], "methods": [TREES | {"search": search}]}
    assert words in refusal(embedded.post("/v1/experiments", json=spec))[f"/methods/0/search/{field}"]


def test_halving_over_few_origins_warns(embedded):
    assert "halving_few_origins" in warnings_of(run(embedded, HALVING, blobs(120, origins=6)).info)


@EACH
def test_they_tune_on_splits_in_time(embedded, method):
    outer = {"kind": "time_series", "column": "visit", "folds": 2}
    experiment = run(embedded, method, blobs(240).assign(visit=range(240)), outer=outer, inner=None)
    assert (experiment.info["failed_cells"], len(experiment.values())) == (0, 2)
