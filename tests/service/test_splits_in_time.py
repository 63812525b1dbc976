"""Splits in time, from an upload to the final model."""

import io

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, TimeSeriesSplit, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from support.api import refusal, warnings_of
from support.data import blobs
from support.models import FinalModel, assert_bundle_reproduces

IN_TIME = {"kind": "time_series", "column": "visit"}
GRID = [0.01, 0.1, 10]
TUNED = {"name": "tuned", "estimator": "logistic_regression", "grid": {"C": GRID}}
WRAPPED = {"name": "wrapped", "estimator": "svm", "calibration": {"folds": 2}, "threshold": "balanced_accuracy"}
DUMMY = {"estimator": "dummy"}


def visits(rows=240, seed=0):
    days = pd.to_timedelta(np.random.RandomState(seed).permutation(rows), "D")
    return blobs(rows, seed=seed).assign(visit=pd.Timestamp("2020-11-01") + days)


@pytest.mark.slow
def test_it_equals_scikit_learn_through_to_the_final_model(embedded, tmp_path):
    frame = visits()
    spec = {"methods": [TUNED, DUMMY], "outer": IN_TIME | {"gap": 2}, "inner": {"folds": 3}}
    experiment = embedded.run(datasets=[embedded.upload(frame, target="y")["id"]], **spec)
    ordered, model = frame.sort_values("visit"), make_pipeline(StandardScaler(), LogisticRegression())
    x, y = ordered.filter(like="x"), ordered.y
    search = GridSearchCV(model, {"logisticregression__C": GRID}, cv=TimeSeriesSplit(3, gap=2))
    expected = cross_val_score(search, x, y, cv=TimeSeriesSplit(5, gap=2))
    assert experiment.values(method="tuned") == pytest.approx(expected)
    final = FinalModel(experiment, "tuned").info
    assert final["params"] == {"C": search.fit(x, y).best_params_["logisticregression__C"]}
    assert list(final["features"]) == list(x)
    assert_bundle_reproduces(experiment, tmp_path)

    summary, (pair,) = experiment.items("summary")[0], experiment.items("comparison")
    assert (summary["mean"], summary["ci_low"]) == (pytest.approx(expected.mean()), None)
    assert [pair[name] for name in ("ci_low", "p", "p_a_better", "winner")] == [None] * 4
    for text in (summary["reason"], pair["verdict"], experiment.get("summary", format="latex").text):
        assert "Splits in time get no interval" in text
    assert "Nadeau" not in (tmp_path / "methods.txt").read_text()

    stored = experiment.info["spec"]
    again = embedded.run(**stored | {"outer": stored["outer"] | {"only": [1, 4]}})
    assert again.values(method="tuned") == pytest.approx(expected[[1, 4]])
    assert again.info["reused_cells"] == again.info["progress"]["total"]


@pytest.mark.slow
def test_the_labels_of_test_rows_change_no_prediction(embedded, tmp_path):
    def run(frame):
        id = embedded.upload(frame, target="y")["id"]
        return embedded.run(datasets=[id], methods=[TUNED, WRAPPED], outer=IN_TIME | {"folds": 3, "only": [1]})

    first = run(frame := visits())
    from_then_on = frame.visit >= first.items("splits")[0]["test_period"][0]
    second = run(frame.assign(y=np.where(from_then_on, 1 - frame.y, frame.y)))
    before, after = (pd.DataFrame(each.items("predictions")) for each in (first, second))
    assert (before.truth != after.truth).all()
    assert before.drop(columns=["truth", "dataset"]).equals(after.drop(columns=["truth", "dataset"]))
    assert_bundle_reproduces(first, tmp_path)


@pytest.mark.slow
def test_earlier_rows_of_tested_origins_are_counted(embedded):
    frame = visits().assign(patient=[f"p{code}" for code in np.random.RandomState(1).randint(0, 150, 240)])
    id = embedded.upload(frame, target="y", origin="patient")["id"]
    experiment = embedded.run(datasets=[id], methods=[TUNED], outer=IN_TIME | {"folds": 3, "window": 100})
    for item in (items := experiment.items("splits")):
        train, test = frame.iloc[item["train"]], frame.iloc[item["test"]]
        assert train.visit.max() < test.visit.min()
        assert not set(train.patient) & set(test.patient)
    outer = [item for item in items if item["fold"] is None]
    assert [len(item["train"]) + item["left_out"] for item in outer] == [60, 100, 100]
    total = f"{sum(item['left_out'] for item in outer)} in all"
    assert total in warnings_of(experiment.info)["earlier_rows_left_out"]
    assert f"a split, {total}" in experiment.get("supplement.html").text
    assert "left_out" in experiment.get("splits", format="csv").text
    assert "trained_beyond_window" in warnings_of(FinalModel(experiment, "tuned").info)


def test_origins_that_leave_nothing_to_train_on(embedded):
    id = embedded.upload(visits().assign(site=["a", "b"] * 120), target="y", origin="site")["id"]
    spec = {"methods": [TUNED], "outer": IN_TIME}
    assert '"origin": null' in refusal(embedded.post("/v1/experiments", json=spec | {"datasets": [id]}))["/outer"]
    assert embedded.validate(datasets=[{"dataset": id, "origin": None}], **spec)["cells"] > 0


@pytest.mark.slow
@pytest.mark.parametrize("form", ["counter", "number", "month names", "xlsx", "parquet", "dta"])
def test_each_form_of_time_gives_the_same_splits(embedded, form):
    frame, file = visits(60), io.BytesIO()
    frame = frame.sort_values("visit", ignore_index=True) if form == "counter" else frame
    order, days = np.argsort(frame.visit.to_numpy()), (frame.visit - frame.visit.min()).dt.days
    if form == "xlsx":
        frame.to_excel(file, index=False)
    elif form == "parquet":
        frame.assign(visit=frame.visit.dt.tz_localize("Europe/Paris").dt.as_unit("ns")).to_parquet(file)
    elif form == "dta":
        frame.to_stata(file, convert_dates={"visit": "td"}, write_index=False)
    else:
        written = {"counter": days, "number": days / 7, "month names": frame.visit.dt.strftime("%d %B %Y")}[form]
        frame.assign(visit=written).to_csv(file, index=False)
    suffix = form if form in ("xlsx", "parquet", "dta") else "csv"
    id = embedded.upload(file.getvalue(), f"visits as {form}.{suffix}", target="y")["id"]
    experiment = embedded.run(datasets=[id], methods=[DUMMY], outer=IN_TIME)
    assert [(item["train"], item["test"]) for item in experiment.items("splits")] == [
        (order[train].tolist(), order[test].tolist()) for train, test in TimeSeriesSplit(5).split(order)
    ]
    assert "visit" in experiment.info["spec"]["datasets"][0]["exclude"]


def test_doubtful_dates_are_asked_about(embedded):
    def refused(dates, **fields):
        id = embedded.upload(blobs(144).assign(visit=dates), target="y")["id"]
        return refusal(embedded.post("/v1/experiments", json={"datasets": [id], "outer": IN_TIME | fields}))

    dates = [f"{day}/{month}/2021" for month in range(1, 13) for day in range(1, 13)]
    assert "day-first or month-first" in refused(dates)["/outer/date_order"]
    for bad in ("soon", ""):
        assert "line 7 of the file" in refused([*dates[:5], bad, *dates[6:]], date_order="day_first")["/outer/column"]


def test_only_the_outer_loop_decides_the_statistics(embedded):
    ids = [embedded.upload(visits(120, seed), target="y")["id"] for seed in (1, 2)]
    entries = [{"dataset": ids[0], "outer": {"repeats": 2}}, {"dataset": ids[1], "outer": IN_TIME | {"folds": 2}}]
    experiment = embedded.run(datasets=entries, methods=[TUNED, DUMMY], inner=IN_TIME | {"folds": 2})
    folds = [item for item in experiment.items("splits") if item["fold"] is not None]
    assert [item["train_period"][1] < item["test_period"][0] for item in folds] == [True] * 8
    assert [row["ci_low"] is None for row in experiment.items("summary", method="tuned")] == [False, True]
    assert "drift" not in experiment.items("rank-tests")[0]["verdict"]


def test_datasets_split_in_time_name_no_winner_between_them(embedded):
    ids = [embedded.upload(visits(120, seed), target="y")["id"] for seed in range(6)]
    experiment = embedded.run(datasets=ids, methods=[{"estimator": "lda"}, DUMMY], outer=IN_TIME | {"folds": 2})
    (pair,) = experiment.items("rank-tests")
    assert (pair["p"], pair["winner"]) == (pytest.approx(2 / 64), None)
    assert "share their drift" in pair["verdict"]
    assert "drift" in experiment.get("plots/critical-difference.svg").text
