"""Comparisons, plots and what goes in a paper."""

import io
import re
from functools import cache

import numpy as np
import openpyxl
import pandas as pd
import pytest
from scipy import stats

from support.api import ok, refusal, warnings_of
from support.data import blobs, clinics

ODD = "=a_b & 5% $x^$ <i>|"
KINDS = [
    "boxplot",
    "differences",
    "critical-difference",
    "tuning",
    "confusion",
    "roc",
    "precision-recall",
    "calibration",
    "origins",
    "splits",
]


@pytest.fixture
def experiment(api):
    return run_once(api)


@cache
def run_once(api):
    tables = [
        api.upload(blobs(rows=160, seed=n, origins=40), name=f"answers {n}", target="y", origin="clinic")
        for n in range(7)
    ]
    methods = [
        {"name": ODD, "estimator": "lda"},
        {"estimator": "logistic_regression", "grid": {"C": [1e-5, 1e-4]}},
        {"estimator": "dummy"},
    ]
    return api.run(
        datasets=[t["id"] for t in tables], methods=methods, outer={"folds": 5}, metrics=["log_loss", "accuracy"]
    )


def test_a_comparison_follows_the_formula(experiment):
    where = {"dataset": "answers 0", "metric": "log_loss"}
    first, *_ = rows = experiment.items("comparison", rope=0.02, **where)
    assert [(row["a"], row["b"]) for row in rows] == [
        (ODD, "logistic_regression"),
        (ODD, "dummy"),
        ("logistic_regression", "dummy"),
    ]
    gaps = np.subtract(*(experiment.values(method=first[side], **where) for side in "ab"))
    error = np.sqrt((1 / 5 + 1 / 4) * gaps.var(ddof=1))
    assert (first["difference"], first["t"]) == pytest.approx((gaps.mean(), gaps.mean() / error))
    assert first["p"] == pytest.approx(2 * stats.t.sf(abs(first["t"]), 4))
    assert first["p_a_better"] == pytest.approx(stats.t.cdf(-0.02, 4, gaps.mean(), error))
    assert (first["difference"] < 0, first["winner"]) == (True, ODD)
    assert min(row["p_holm"] for row in rows) == pytest.approx(3 * min(row["p"] for row in rows))
    assert experiment.items("comparison", rope=0.02, method="dummy", **where) == rows[1:]
    assert experiment.items("comparison", **where)[0]["p_equivalent"] is None


def test_ranks_and_tuning(experiment):
    assert [row["mean_rank"] for row in experiment.items("ranks")] == [1, 2, 3]
    test = experiment.items("rank-tests")[0]
    assert (test["p"], test["p_holm"], test["winner"]) == (2 / 2**7, 6 / 2**7, ODD)
    assert (test["p_adjusted"], test["better"]) == (2 / 2**7, ODD)
    assert "two or more" in refusal(experiment.get("ranks", dataset="answers 0"))["/dataset"]
    (row,) = experiment.items("tuning", dataset="answers 0")
    assert (row["stability"], row["edges"]) == (
        1,
        [{"parameter": "C", "value": 1e-4, "splits": 5, "add": [0.001, 0.01]}],
    )
    inner = np.mean([item["inner_score"] for item in experiment.items("best-params", dataset="answers 0")])
    assert "inner log loss" in experiment.get("plots/tuning.svg", dataset="answers 0").text
    assert row["optimism"] == pytest.approx(row["test_mean"] - inner)


def test_verdicts_say_what_is_lacking(embedded):
    id = embedded.upload(blobs(origins=4), target="y", origin="clinic")["id"]
    methods = [{"estimator": "knn", "grid": {"n_neighbors": [5, 999]}}, {"estimator": "dummy"}]
    methods.append({"name": "flat", "estimator": "logistic_regression", "params": {"C": 1e-12}})
    outer = {"kind": "kfold", "folds": 2}
    against_dummy, against_flat, _ = embedded.run(datasets=[id], methods=methods, outer=outer).items("comparison")
    assert against_dummy["winner"] is None
    assert all(words in against_dummy["verdict"] for words in ("2 distinct splits are too few", "incomplete"))
    assert "flat does not beat the dummy" in against_flat["verdict"]


def test_files_hold_the_same_numbers_and_names_stay_text(experiment):
    for table in ("summary", "comparison", "best-params"):
        items = pd.DataFrame(experiment.items(table)).select_dtypes(["number", "bool"])
        for format, read in (
            ("xlsx", lambda file: pd.read_excel(file, engine="openpyxl")),
            ("parquet", pd.read_parquet),
        ):
            found = read(io.BytesIO(experiment.get(table, format=format).content))
            pd.testing.assert_frame_equal(found[items.columns], items, check_dtype=False)
    assert pd.read_parquet(io.BytesIO(experiment.get("scores", format="parquet", layout="wide").content)).shape == (
        5,
        22,
    )
    cell = openpyxl.load_workbook(io.BytesIO(experiment.get("summary", format="xlsx").content)).active["B2"]
    assert (cell.value, cell.data_type) == (ODD, "s")
    assert r"=a\_b \& 5\% \$x\textasciicircum{}\$ \textless{}i" in experiment.get("summary", format="latex").text
    assert r"\<i\>\|" in experiment.get("summary", format="markdown").text
    refusal(experiment.get("scores", format="latex"))


@pytest.mark.slow
@pytest.mark.parametrize("api", ["embedded"], indirect=True)
def test_the_report_stands_alone(experiment):
    page = experiment.get("supplement.html").raise_for_status().text
    assert set(re.findall(r'(?:src|href)="(\w+)', page)) == {"data"}
    assert "<i>" not in page
    for words in ("stratified 5-fold", "40 subjects (clinic)", "strength = [1e-05, 0.0001]", "is better than"):
        assert words in page


@pytest.mark.parametrize("api", ["embedded"], indirect=True)
@pytest.mark.parametrize("kind", KINDS)
def test_plots(experiment, kind):
    filters = {} if kind == "critical-difference" else {"dataset": "answers 0"}
    png = (
        experiment.get(f"plots/{kind}.png", width=5, height=4, dpi=60, title=ODD, **filters).raise_for_status().content
    )
    assert np.frombuffer(png[16:24], ">u4").tolist() == [300, 240]


def test_a_plot_that_does_not_apply_says_why(embedded):
    experiment = embedded.run(
        datasets=[embedded.upload(blobs(classes=3), target="y")["id"]], methods=[{"estimator": "svm"}]
    )
    reasons = {"differences": "no datasets with pairs", "critical-difference": "Ranks need", "tuning": "no tuned"}
    for kind, words in (reasons | {"roc": "Name one in label", "origins": "origins"}).items():
        assert words in " ".join(refusal(experiment.get(f"plots/{kind}.svg")).values())
    assert "one method" in refusal(experiment.get("ranks"))["/method"]
    assert "add calibration" in refusal(experiment.get("plots/calibration.svg", label=2))["/kind"]
    assert experiment.get("plots/roc.pdf", label=2).content.startswith(b"%PDF")
    assert ok(experiment.get("comparison"))["items"] == []


def test_noise_does_not_beat_a_dummy_that_leave_one_out_has_ruined(embedded):
    methods = [{"estimator": "lda"}, {"estimator": "dummy"}]
    ids = [embedded.upload(blobs(rows=24, seed=n).assign(y=np.arange(24) % 2), target="y")["id"] for n in range(6)]
    experiment = embedded.run(datasets=ids, methods=methods, outer={"kind": "leave_one_out"})
    for rows in (experiment.items("comparison"), experiment.items("rank-tests")):
        assert (min(row["p"] for row in rows) < 0.05, {row["winner"] for row in rows}) == (True, {None})
    assert "can mislead" in experiment.get("summary", format="markdown").text


def test_one_column_is_not_taken_for_the_default_of_all_columns(embedded):
    id = embedded.upload(blobs().assign(y=np.arange(90) / 7), target="y")["id"]
    methods = [{"estimator": "extra_trees", "params": {"max_features": 1, "n_estimators": 2}}]
    report = embedded.run(datasets=[id], methods=methods, outer={"repeats": 2}).get("supplement.html").text
    assert "randomised trees, with predictors tried at a cut = 1, number of trees = 2." in report


def test_a_table_for_a_paper_states_its_positive_class_and_weights(embedded):
    frame = blobs(origins=15)
    dataset = embedded.upload(
        frame.assign(y=frame.y.map({0: "50%", 1: "b"})), name="stated", target="y", origin="clinic", positive="50%"
    )
    experiment = embedded.run(datasets=[dataset["id"]], methods=[{"estimator": "lda"}], metrics=["f1"])
    latex = experiment.get("summary", format="latex", weight="origin").text
    assert all(words in latex for words in (r"positive class of stated is 50\%.", "Each origin counts once"))
    for table in ("scores", "group-scores"):
        assert experiment.items(table, weight="origin")[0]["weight"] == "origin"
    assert "Each origin counts once" in experiment.get("plots/boxplot.svg", weight="origin").text
    assert all("positive: 50%" in experiment.get(f"plots/{kind}.svg").text for kind in ("boxplot", "origins"))
    assert "weight has no effect" in experiment.get("plots/splits.svg", weight="origin").headers["x-warning"]
    assert "positive class of stated is 50%." in experiment.get("supplement.html").text


def test_the_methods_paragraph_gives_the_splits_that_ran(embedded):
    id = embedded.upload(clinics([[35, 35], [15, 15], [5, 5]]), target="y", origin="clinic")["id"]
    experiment = embedded.run(datasets=[id], methods=[{"estimator": "lda"}], outer={"kind": "holdout"})
    splits = experiment.items("splits")
    shares, distinct = [item["test_fraction"] for item in splits], len({tuple(item["test"]) for item in splits})
    report = experiment.get("supplement.html").text
    assert (
        f"held {min(shares):.0%} to {max(shares):.0%} of the observations. Only {distinct} of the 10 splits" in report
    )
    assert "'c0'" in warnings_of(experiment.info)["origin_not_tested"]


def test_the_diagnosis_of_odd_grids(embedded):
    methods = [{"estimator": "ridge", "grid": {"alpha": [1, 1e200]}}, {"estimator": "knn", "grid": {"p": [1]}}]
    experiment = embedded.run(
        datasets=[embedded.upload(blobs(), target="y")["id"]], methods=methods, outer={"repeats": 2}
    )
    wide, single = experiment.items("tuning")
    assert wide["most_chosen"] == {"alpha": 1}
    assert "only one candidate" in single["verdict"]
