"""One prediction for each origin, held to scikit-learn and pandas."""

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from support.api import refusal, warnings_of
from support.models import FinalModel, assert_bundle_reproduces
from support.needs import reference

LOGISTIC = {"name": "m", "estimator": "logistic_regression", "grid": {"C": [0.001, 1]}}
FOLDS = {"outer": {"folds": 3}, "inner": {"folds": 2}}
X = ["x0", "x1", "x2"]


def people(classes=2, count=48):
    """Each has 1 to 7 recordings, in no order."""
    random = np.random.RandomState(1)
    who = random.permutation(np.repeat(np.arange(count), random.randint(1, 8, count)))
    x = random.normal(size=(len(who), 3)) + 0.7 * random.normal(size=(count, 3))[who] + 0.5 * (who % classes)[:, None]
    return pd.DataFrame(x.round(4), columns=X).assign(who=[f"p{n}" for n in who], y=who % classes)


def entry(api, frame, how, target="y", **fields):
    return {"dataset": api.upload(frame, target=target, origin="who", **fields)["id"], "name": "d", "aggregate": how}


def by_hand(frame, train, test, c, how):
    model = make_pipeline(StandardScaler(), LogisticRegression(C=c)).fit(frame.loc[train, X], frame.y[train])
    rows = frame.loc[test].assign(p=lambda f: model.predict_proba(f[X])[:, 1], vote=lambda f: model.predict(f[X]))
    each = rows.groupby("who")[["y", "p", "vote"]].mean()
    return each.assign(said=np.where((how == "vote") & (each.vote != 0.5), each.vote > 0.5, each.p > 0.5))


@pytest.mark.parametrize("how", ["mean", "vote"])
def test_both_loops_score_origins_as_pandas_does(api, how):
    frame = people()
    run = api.run(datasets=[entry(api, frame, how)], methods=[LOGISTIC], metrics=["accuracy", "roc_auc"], **FOLDS)
    sides = {(item["split"], item["fold"]): (item["train"], item["test"]) for item in run.items("splits", inner=True)}
    for number in range(3):
        train, test = sides[number, None]
        for cell in run.items("cv-scores", split=number):
            each = by_hand(frame, *sides[number, cell["fold"]], cell["params"]["C"], how)
            assert cell["value"] == pytest.approx((each.said == each.y).mean())
        each = by_hand(frame, train, test, run.items("best-params", split=number)[0]["params"]["C"], how)
        expected = [(each.said == each.y).mean(), metrics.roc_auc_score(each.y, each.p)]
        assert run.values(split=number) == pytest.approx(expected)
        shown = run.items("predictions", split=number)
        assert {item["origin"]: item["scores"]["1"] for item in shown} == pytest.approx(each.p.to_dict(), abs=1e-4)
        assert [item["row"] for item in shown] == frame.loc[sorted(test)].drop_duplicates("who").index.tolist()
    (confusion,) = run.items("confusion")
    assert (confusion["counts"], np.sum(confusion["matrix"], axis=1).tolist()) == ("origins", [24, 24])


def test_repeats_count_nobody_twice_and_a_dummy_ranks_nobody(embedded):
    methods, data = [{"estimator": "dummy"}], [entry(embedded, people(), "mean")]
    run = embedded.run(datasets=data, methods=methods, metrics=["roc_auc"], outer={"folds": 3, "repeats": 3})
    assert set(run.values()) == {0.5}
    assert np.sum(run.items("confusion")[0]["matrix"]) == pytest.approx(48)
    assert "differs within" in str(refusal(run.get("group-scores", by="x0")))
    assert len(run.items("group-scores", by="y")) == 2


def test_test_labels_change_no_prediction(embedded):
    frame = people()
    frame["side"] = np.where(frame.who.str[1:].astype(int) < 16, "test", "train")
    flipped = frame.assign(y=np.where(frame.side == "test", 1 - frame.y, frame.y))
    spec = {
        "methods": [LOGISTIC | {"calibration": {"folds": 2}, "threshold": {"folds": 2}}],
        "outer": {"column": "side", "test": ["test"]},
        "inner": {"folds": 2},
    }
    runs = [embedded.run(datasets=[entry(embedded, each, "mean")], **spec) for each in (frame, flipped)]
    one, other = ([(item["predicted"], item["scores"]) for item in run.items("predictions")] for run in runs)
    assert len(one) == 16 and one == other
    assert "single rows" in warnings_of(runs[0].info)["fitted_to_rows"]


def test_cells_are_shared_only_with_runs_that_aggregate_alike(embedded):
    data = entry(embedded, people(count=30), None)
    runs = [
        embedded.run(datasets=[data | {"aggregate": how}], methods=[LOGISTIC], **FOLDS)
        for how in (None, "mean", "vote", "mean")
    ]
    assert [run.info["reused_cells"] for run in runs] == [0, 0, 0, 15]


@pytest.mark.slow
def test_shortcuts_and_halving_change_nothing(embedded):
    halving = {"strategy": "halving", "candidates": 4, "factor": 2, "ranges": {"C": [0.01, 0.1, 1, 10]}}
    methods = [
        {"estimator": "svm", "grid": {"C": [0.1, 10]}},
        {"estimator": "knn", "grid": {"n_neighbors": [1, 5]}},
        {"estimator": "random_forest", "grid": {"n_estimators": [3, 6]}},
        {"estimator": "gradient_boosting", "grid": {"max_iter": [3, 6]}},
        {"estimator": "logistic_regression", "search": halving},
    ]
    spec = {"datasets": [entry(embedded, people(), "mean")], "methods": methods, **FOLDS}
    quick, plain = (embedded.run(**spec, shortcuts=shortcuts) for shortcuts in (True, False))
    assert quick.info["failed_cells"] == 0 and quick.tables() == plain.tables()


WRAPPED = [
    {"name": "a", "estimator": "svm", "threshold": {"folds": 2}, "calibration": {"probabilities_only": True}},
    {"name": "b", "estimator": "logistic_regression", "threshold": {"folds": 2}},
]
PLAIN = [{"estimator": "svm"}, {"estimator": "knn"}]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("how", "classes", "fields", "methods", "scored_by"),
    [
        ("mean", 2, {"positive": "0"}, WRAPPED, ["f1", "roc_auc", "log_loss"]),
        ("vote", 2, {}, WRAPPED, ["f1", "roc_auc", "brier_score"]),
        ("vote", 3, {}, PLAIN, ["accuracy", "average_precision"]),
        ("mean", 4, {"task": "regression"}, PLAIN, ["rmse"]),
        ("mean", 2, {"target": ["y", "z"]}, PLAIN, ["f1_macro", "roc_auc"]),
        ("vote", 2, {"target": ["y", "z"]}, PLAIN, ["f1_macro", "roc_auc"]),
    ],
)
def test_the_bundle_reproduces_every_task(embedded, tmp_path, how, classes, fields, methods, scored_by):
    frame = people(classes).assign(z=lambda f: (f.who.str[1:].astype(int) % 3 == 0).astype(int))
    run = embedded.run(datasets=[entry(embedded, frame, how, **fields)], methods=methods, metrics=scored_by, **FOLDS)
    assert run.info["failed_cells"] == 0
    assert_bundle_reproduces(run, tmp_path)
    assert "origins were scored, in tuning too" in (tmp_path / "methods.txt").read_text()
    assert run.get("report.html").is_success


def test_what_cannot_be_aggregated_is_refused_with_a_remedy(embedded):
    def refused(data):
        return refusal(embedded.post("/v1/experiments", json={"datasets": [data]}))["/datasets/0/aggregate"]

    frame = people()
    assert "no origins" in refused(entry(embedded, frame, "mean") | {"origin": None})
    assert 'Use "mean"' in refused(entry(embedded, frame, "vote", task="regression"))
    assert "weight=origin" in refused(entry(embedded, frame, "mean", target="x0"))
    row = frame.index[frame.duplicated("who")][0]
    frame.loc[row, "y"] = 1 - frame.y[row]
    assert f"1 of the 48 origins: '{frame.who[row]}'" in refused(entry(embedded, frame, "vote"))


@pytest.mark.slow
def test_a_final_model_says_that_it_predicts_rows(embedded):
    frame = people()
    model = FinalModel(embedded.run(datasets=[entry(embedded, frame, "mean")], methods=[LOGISTIC], **FOLDS), "m")
    assert model.info["aggregate"] == "mean" and "single rows" in warnings_of(model.info)["predicts_rows"]
    assert len(model.served(frame)) == len(frame)


def test_parkinsons_by_subject(embedded):
    file = reference("origins/parkinsons.data").read_bytes()
    id = embedded.upload(file, target="status", origin="name", origin_separator="_")["id"]
    spec = {"methods": [{"estimator": "knn"}], "metrics": ["roc_auc"]}
    (subjects,) = embedded.run(datasets=[{"dataset": id, "aggregate": "mean"}], **spec).items("summary")
    (weighted,) = embedded.run(datasets=[id], **spec).items("summary", weight="origin")
    assert (subjects["mean"], weighted["mean"]) == pytest.approx((0.842, 0.785), abs=0.001)
