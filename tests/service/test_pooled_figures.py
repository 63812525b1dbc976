"""Plots and tables tell the verdict's story, though different fits score on different scales."""

import re

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

from doubleloop.client import Client, DoubleloopWarning
from support.api import ok, refusal
from support.data import blobs, clinics


@pytest.fixture(scope="module")
def frame():
    table = clinics([[50, 10], [10, 50], [30, 30], [20, 45]])
    return table.assign(x=table.x + 1.5 * (table.y == "b") + (table.clinic == "c0"), sex=np.arange(len(table)) % 2)


@pytest.fixture(scope="module")
def experiment(embedded, frame):
    id = embedded.upload(frame, target="y", origin="clinic", positive="b")["id"]
    methods = [{"estimator": "lda"}, {"estimator": "knn"}]
    return embedded.run(datasets=[id], methods=methods, metrics=["roc_auc", "average_precision", "brier_score"])


def legend(experiment, kind, **options):
    svg = experiment.get(f"plots/{kind}.svg", **options).raise_for_status().text
    return re.findall(r"(?:AUC|AP|Brier) (\d\.\d{3})", svg)


def predictions(experiment):
    found = pd.DataFrame(experiment.items("predictions", method="lda"))
    return found.assign(p=[scores["b"] for scores in found.scores], ill=found.truth == "b")


@pytest.mark.parametrize(
    ("kind", "metric"), [("roc", "roc_auc"), ("precision-recall", "average_precision"), ("calibration", "brier_score")]
)
def test_a_legend_gives_the_summarys_mean(experiment, kind, metric):
    assert legend(experiment, kind) == [f"{row['mean']:.3f}" for row in experiment.items("summary", metric=metric)]


def test_curves_by_clinic(experiment):
    expected = [metrics.brier_score_loss(own.ill, own.p) for _, own in predictions(experiment).groupby("origin")]
    assert legend(experiment, "calibration", by="clinic", method="lda") == [f"{value:.3f}" for value in expected]


def test_a_pooled_ranking_is_flagged(experiment):
    row = experiment.items("summary")[0]
    assert abs(row["pooled"] - row["mean"]) > 0.01
    assert "need not share a scale" in row["pooled_reason"]


def test_a_group_is_scored_split_by_split(experiment, frame):
    found = predictions(experiment)
    women = found[frame.sex.to_numpy()[found.row] == 0]
    row = experiment.items("group-scores", by="sex")[0]
    expected = np.mean([metrics.roc_auc_score(own.ill, own.p) for _, own in women.groupby("split")])
    assert (row["mean"], row["splits"]) == (pytest.approx(expected), 4)
    assert "need not share a scale" in row["reason"]
    assert "mean test AUC" in experiment.get("plots/origins.svg", by="sex").text


def test_test_sets_of_one_class(embedded):
    spec = {"methods": [{"estimator": "lda"}], "metrics": ["roc_auc"]}
    id = embedded.upload(blobs(rows=30).assign(sex=np.arange(30) % 2), target="y")["id"]
    singles = embedded.run(datasets=[id], outer={"kind": "leave_one_out"}, **spec)
    assert f"pooled AUC {singles.items('summary')[0]['pooled']:.3f}" in singles.get("plots/roc.svg").text
    assert "on all test predictions" in singles.get("plots/calibration.svg").text
    assert "fits pooled" in singles.get("plots/origins.svg", by="sex").text
    id = embedded.upload(clinics([[9, 9], [9, 9], [0, 9]]), target="y", origin="clinic")["id"]
    some = embedded.run(datasets=[id], **spec)
    assert f"mean AUC {some.items('summary')[0]['mean']:.3f}, 2 of 3 splits" in some.get("plots/roc.svg").text


def test_a_confusion_matrix_counts_people(experiment):
    found = predictions(experiment)
    weights = 1 / found.groupby("origin").origin.transform("size")
    (row,) = experiment.items("confusion", method="lda", weight="origin")
    np.testing.assert_allclose(
        row["matrix"], metrics.confusion_matrix(found.truth, found.predicted, sample_weight=weights), atol=1e-8
    )
    assert (row["counts"], row["distinct_origins"], np.sum(row["matrix"])) == ("origins", 4, pytest.approx(4))
    assert experiment.items("confusion")[0]["counts"] == "predictions"
    assert "Counts origins" in experiment.get("plots/confusion.svg", weight="origin").text


@pytest.mark.parametrize(
    ("kind", "option", "value"),
    [
        ("calibration", "by", "nonsense"),
        ("roc", "label", "nonsense"),
        ("tuning", "metric", "brier_score"),
        ("differences", "split", 0),
    ],
)
def test_a_plot_and_its_link_refuse_an_option_that_cannot_be_met(experiment, kind, option, value):
    assert list(refusal(experiment.get(f"plots/{kind}.png", **{option: value}))) == [f"/{option}"]
    link = experiment.api.post(f"{experiment.url}/plot-links", json={"kind": kind, option: value})
    assert list(refusal(link)) == [f"/{option}"]


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        ("boxplot", {"by": "clinic", "label": "a"}),
        ("confusion", {"label": "a"}),
        ("roc", {"rope": 0, "metric": "brier_score", "weight": "origin"}),
        ("splits", {"method": "lda"}),
    ],
)
def test_an_idle_option_changes_no_plot_and_is_named(experiment, kind, options):
    plain, asked = experiment.get(f"plots/{kind}.svg"), experiment.get(f"plots/{kind}.svg", **options)
    assert (asked.content, "x-warning" in plain.headers) == (plain.content, False)
    assert all(f"{option} has no effect" in asked.headers["x-warning"] for option in options)
    link = ok(experiment.api.post(f"{experiment.url}/plot-links", json={"kind": kind, **options}))
    assert len(link["warnings"]) == len(options)


def test_other_idle_options(experiment):
    for table in ("confusion", "predictions", "splits", "failures"):
        page = ok(experiment.get(table, metric="roc_auc"))
        assert page["items"] == ok(experiment.get(table))["items"]
        assert [warning["code"] for warning in page["warnings"]] == ["option_without_effect"]
    with Client(str(experiment.api.base_url)) as client, pytest.warns(DoubleloopWarning, match="metric has no effect"):
        client.experiment(experiment.id).confusion(metric="roc_auc")
    whole = experiment.get("scores", format="csv", cursor="1.0")
    assert (whole.text, "cursor" in whole.headers["x-warning"]) == (experiment.get("scores", format="csv").text, True)
    assert list(refusal(experiment.get("plots/boxplot.png", width=40, height=40, dpi=1200))) == ["/dpi"]
    link = ok(experiment.api.post(f"{experiment.url}/plot-links", json={"kind": "roc", "by": "sex", "format": "svg"}))
    assert "sex = 1" in experiment.api.get(link["url"]).text
