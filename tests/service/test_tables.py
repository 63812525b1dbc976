import io
import warnings
from functools import cache
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

from doubleloop.client import Client
from support.api import ok, refusal
from support.data import blobs

ODD = "=1+1 $x^$ <b>"


@pytest.fixture
def experiment(api):
    return run_once(api)


@cache
def run_once(api):
    id = api.upload(blobs(rows=100), name="tables", target="y")["id"]
    return api.run(
        datasets=[{"dataset": id, "name": "all"}, {"dataset": id, "name": "fewer", "exclude": ["x0"]}],
        methods=[
            {"name": ODD, "estimator": "lda"},
            {"estimator": "svm", "grid": {"sigma": [0.1, 1], "C": [1, 10]}},
            {"estimator": "knn", "grid": {"n_neighbors": [1, 5]}},
        ],
        outer={"repeats": 4},
        inner={"folds": 3},
        metrics=["accuracy", "roc_auc"],
    )


@pytest.mark.parametrize(
    ("table", "count"),
    [("scores", 48), ("best-params", 16), ("cv-scores", 144), ("summary", 12), ("splits", 32), ("predictions", 720)],
)
def test_pages_and_csv_hold_the_same_rows(experiment, table, count):
    items = experiment.items(table)
    assert len(items) == count
    assert experiment.items(table, limit=count // 4 - 1) == items
    response = experiment.get(table, format="csv", limit=1)
    # Older pandas parses the last digit wrongly.
    frame = pd.read_csv(io.StringIO(response.text), dtype=str)
    assert (len(frame), response.headers["x-complete"]) == (count, "true")
    for column in {"split", "value", "mean", "inner_score", "row"} & set(frame):
        assert list(map(float, frame[column])) == [item[column] for item in items]


def test_wide_layouts_load_in_pandas(experiment):
    def wide(table, **params):
        return pd.DataFrame.from_dict(ok(experiment.get(table, layout="wide", **params)), orient="tight")

    assert wide("scores")["fewer", "svm"].tolist() == experiment.values(
        dataset="fewer", method="svm", metric="accuracy"
    )
    assert wide("scores", metric="roc_auc")["all", ODD].tolist() == experiment.values(
        dataset="all", method=ODD, metric="roc_auc"
    )
    chosen = experiment.items("best-params", dataset="all", method="svm")
    assert wide("best-params")["all", "svm", "sigma"].tolist() == [item["params"]["sigma"] for item in chosen]
    cells = wide("cv-scores", method="svm")
    assert (cells.index.names, cells.columns.names) == (["split", "fold"], ["dataset", "method", "C", "sigma"])
    for item in experiment.items("cv-scores", method="svm", dataset="all", split=2):
        assert cells.loc[(2, item["fold"]), ("all", "svm", *item["params"].values())] == item["value"]
    assert wide("cv-scores").shape == (12, 12)
    assert wide("summary").loc["all", "knn"] == experiment.items("summary", dataset="all", method="knn")[0]["mean"]
    text = experiment.get("scores", layout="wide", format="csv").text
    np.testing.assert_allclose(pd.read_csv(io.StringIO(text), header=[0, 1], index_col=0), wide("scores"))


def test_the_interval_is_corrected_for_overlap(experiment):
    where = {"dataset": "all", "method": "svm", "metric": "roc_auc"}
    values, (row,) = experiment.values(**where), experiment.items("summary", **where)
    half = stats.t.ppf(0.975, 3) * np.sqrt((1 / 4 + 3 / 7) * np.var(values, ddof=1))
    mean = np.mean(values)
    interval = special.expit(special.logit(mean) + np.array([-half, half]) / (mean * (1 - mean)))
    expected = [mean, np.std(values, ddof=1), *interval, 4]
    assert [row[name] for name in ("mean", "sd", "ci_low", "ci_high", "splits")] == pytest.approx(expected)


def test_names_stay_text(experiment):
    assert f"'{ODD}" in experiment.get("scores", format="csv").text
    for suffix, magic in (("png", b"\x89PNG"), ("svg", b"<?xml"), ("pdf", b"%PDF")):
        response = experiment.get(f"plots/boxplot.{suffix}", title=ODD)
        assert response.content.startswith(magic)
        assert suffix in response.headers["content-type"]
    assert "<b>" not in experiment.get("plots/boxplot.svg").text


def test_a_misspelt_filter_is_refused_rather_than_ignored(experiment):
    assert "Did you mean 'svm'" in refusal(experiment.get("scores", method="svn"))["/method"]
    assert "Did you mean 'method'" in refusal(experiment.get("scores", methods="svm"))["/methods"]
    for bad in ({"dataset": "x"}, {"metric": "r2"}, {"split": 4}, {"cursor": "x"}, {"limit": 10_001}, {"format": "x"}):
        assert list(refusal(experiment.get("scores", **bad))) == [f"/{next(iter(bad))}"]
    refusal(experiment.get("plots/pie.png"), 404)
    assert "Did you mean 'best-params'" in refusal(experiment.get("best_params"), 404)[None]
    assert "more than once" in refusal(experiment.get("scores", method=["svm", "knn"]))["/method"]
    assert "threshold" in refusal(experiment.get("report.html", dataset="all"))["/dataset"]
    assert "more than once" in refusal(experiment.api.try_upload(blobs(), target="y", origin=["x0", "x1"]))["/origin"]


def test_a_control_character_leaves_an_svg_well_formed(embedded):
    frame = blobs().assign(y=lambda rows: rows.y.map({0: "a\x01b", 1: "c\x1fd\uffff"}))
    experiment = embedded.run(datasets=[embedded.upload(frame, target="y")["id"]], methods=[{"estimator": "lda"}])
    assert ElementTree.fromstring(experiment.get("plots/confusion.svg").content).tag.endswith("svg")


@pytest.mark.slow
def test_the_client_keeps_a_label_as_it_was_written(embedded):
    frame = blobs().assign(y=lambda rows: rows.y.map({0: "01", 1: "02"}))
    with Client(str(embedded.base_url)) as client, warnings.catch_warnings(action="ignore"):
        dataset = client.upload(frame, "zeros in front", target="y")
        experiment = client.submit({"datasets": [dataset["id"]], "methods": [{"estimator": "lda"}]}).wait()
        tested, new = experiment.predictions(), experiment.fit("lda").wait().predict(frame)
    assert tested.truth.tolist() == frame.y[tested.row].tolist()
    assert (set(new.predicted), list(new.scores[0])) == ({"01", "02"}, ["01", "02"])


def test_a_failed_check_of_the_confounds_is_listed(embedded):
    frame = blobs().assign(site=np.nan).assign(site=lambda rows: rows.site.where(rows.index > 0, 1.0))
    method = {"estimator": "lda", "confounds": ["site"]}
    experiment = embedded.run(datasets=[embedded.upload(frame, target="y")["id"]], methods=[method], outer={"folds": 3})
    failures = experiment.items("failures")
    assert len(failures) == experiment.info["failed_cells"] > 0
    assert "confounds_alone" in {row["rival"] for row in failures}


def test_the_characteristics_of_a_wide_table_are_those_of_pandas(embedded):
    frame = blobs(rows=30, columns=700).mask(np.random.RandomState(0).rand(30, 701) < [*[0.1] * 700, 0])
    experiment = embedded.run(datasets=[embedded.upload(frame, target="y")["id"]], methods=[{"estimator": "dummy"}])
    rows = pd.DataFrame(experiment.items("characteristics", limit=800))
    measured = rows[(rows.group == "1") & (rows.variable != "y")]
    expected = frame[frame.y == 1].drop(columns="y").describe().T
    np.testing.assert_allclose(
        measured[["mean", "sd", "q1", "median", "q3"]], expected[["mean", "std", "25%", "50%", "75%"]]
    )
    assert (measured.rows - measured.missing).tolist() == expected["count"].tolist()
