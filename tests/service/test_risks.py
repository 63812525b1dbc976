"""The clinical results of real fits: where little has worked, for each task, and in pages and files."""

import io
from functools import partial

import numpy as np
import pandas as pd
import pytest

from support.api import ok, refusal
from support.data import blobs
from support.risks import GIVEN, risks_at
from support.servers import eventually

TABLES = {
    "group-scores": {},
    "heterogeneity": {},
    "comparison": {"scope": "these_origins"},
    "calibration": {},
    "decision-curve": {},
    "operating-point": {"threshold": 0.3},
}
OF_RISKS = ("calibration", "decision-curve", "operating-point")
PLOTS = ("forest", "calibration", "decision-curve")
FAILING = {"name": "failing", "estimator": "troublemaker", "params": {"act": "raise"}}
FRAME = risks_at([50, 40, 60]).assign(y=lambda frame: frame.y.map({0: "ill", 1: "well"}))


@pytest.fixture(scope="module")
def dataset(embedded):
    """Its positive class sorts first."""
    return embedded.upload(FRAME, target="y", origin="clinic", positive="ill")["id"]


@pytest.fixture(scope="module")
def mixed(embedded, dataset):
    others = [{"estimator": name} for name in ("svm", "dummy", "decision_tree")]
    return embedded.run(datasets=[dataset], methods=[GIVEN[0], *others, FAILING], metrics=["roc_auc", "accuracy"])


def test_a_threshold_must_be_given_and_be_a_risk(mixed):
    for wrong in ({}, {"threshold": 1.5}, {"threshold": "nan"}):
        assert "/threshold" in refusal(mixed.get("operating-point", **wrong))


@pytest.mark.parametrize(("method", "why"), [("svm", "no probabilities"), ("failing", "No split has predictions")])
def test_a_method_without_risks_says_why(mixed, method, why):
    for table, figure in zip(OF_RISKS, ("slope", "net_benefit", "ppv"), strict=True):
        rows = mixed.items(table, method=method, **TABLES[table])
        assert {(row[figure], why in row["reason"]) for row in rows} == {(None, True)}
    for plot in PLOTS[1:]:
        assert "No method has a curve" in refusal(mixed.get(f"plots/{plot}.svg", method=method))["/kind"]


def test_constant_risks_and_certain_ones_get_no_slope(mixed):
    for method, why in (("dummy", "do not vary"), ("decision_tree", "exactly 0 or 1")):
        for row in mixed.items("calibration", method=method):
            assert (row["slope"], why in row["reason"]) == (None, True)
            assert row["observed_expected_low"] < row["observed_expected"] < row["observed_expected_high"]


def test_a_failed_method_is_compared_with_none_and_the_plots_say_what_they_lack(mixed):
    rows = mixed.items("comparison", scope="these_origins", method="failing")
    assert {(row["difference"], row["splits"], "Cells failed" in row["verdict"]) for row in rows} == {(None, 0, True)}
    assert {(row["groups"], row["estimate"]) for row in mixed.items("heterogeneity", method="failing")} == {(0, None)}
    assert "Left out, for lack of intervals" in mixed.get("plots/forest.svg").text
    for plot in PLOTS[1:]:
        drawn = mixed.get(f"plots/{plot}.svg").text
        assert "SVM: no probabilities" in drawn and "failing: no results" in drawn


@pytest.mark.parametrize("table", TABLES)
def test_small_pages_and_files_hold_the_same_rows(mixed, table):
    rows = mixed.items(table, **TABLES[table])
    limit = {"decision-curve": 70, "comparison": 3}.get(table, 1)
    assert mixed.items(table, **TABLES[table], limit=limit) == rows
    expected = pd.DataFrame(rows).fillna(np.nan).infer_objects()
    for format, read in (
        ("csv", pd.read_csv),
        ("parquet", pd.read_parquet),
        ("xlsx", partial(pd.read_excel, engine="openpyxl")),
    ):
        file = read(io.BytesIO(mixed.get(table, **TABLES[table], format=format).raise_for_status().content))
        file = file.fillna(np.nan).infer_objects()
        pd.testing.assert_frame_equal(file, expected, check_like=True, check_dtype=False)


def test_an_unfinished_experiment_answers_as_far_as_it_has_come(embedded, dataset, tmp_path):
    waiting = {"name": "waiting", "estimator": "troublemaker", "params": {"gate": str(tmp_path)}}
    run = embedded.submit(datasets=[dataset], methods=[GIVEN[0], waiting], reuse=False)
    try:
        eventually(lambda: run.done)
        for table, params in TABLES.items():
            page = ok(run.get(table, **params))
            assert page["items"] and page["complete"] is False
        assert "cannot be compared" in run.items("comparison", scope="these_origins")[0]["verdict"]
        assert all("INCOMPLETE" in run.get(f"plots/{plot}.svg").text for plot in PLOTS)
    finally:
        (tmp_path / "open").touch()
    run.wait()


@pytest.mark.parametrize(("target", "label"), [("y", "2"), (["p", "q"], "q")], ids=["classes", "labels"])
def test_of_several_classes_one_is_judged_against_the_rest(embedded, target, label):
    frame = blobs(classes=3, origins=3)
    frame = frame if target == "y" else frame.assign(p=(frame.y == 0) * 1, q=(frame.y == 2) * 1).drop(columns="y")
    entry = {"dataset": embedded.upload(frame, origin="clinic")["id"], "target": target}
    run = embedded.run(datasets=[entry], methods=[{"estimator": "logistic_regression"}])
    for table in OF_RISKS:
        assert "Name one in label" in refusal(run.get(table, **TABLES[table]))["/label"]
    risk = pd.Series({row["row"]: row["scores"][label] for row in run.items("predictions")}).sort_index()
    has = blobs(classes=3).y == 2
    assert run.items("calibration", label=label)[0]["observed_expected"] == pytest.approx(30 / risk.sum(), 1e-4)
    assert run.items("operating-point", label=label, threshold=0.3)[0]["ppv"] == pytest.approx(has[risk >= 0.3].mean())
    assert all(f"class {label}" in run.get(f"plots/{plot}.svg", label=label).text for plot in PLOTS[1:])


def test_a_regression_has_a_forest_plot_and_no_risks(embedded):
    dataset = embedded.upload(blobs(origins=3), target="x0", origin="clinic")["id"]
    run = embedded.run(datasets=[dataset], methods=[{"estimator": "ridge"}], metrics=["mae"])
    for table in OF_RISKS:
        assert "risks of classes, and there are none" in refusal(run.get(table, **TABLES[table]))["/dataset"]
    assert all("classes" in refusal(run.get(f"plots/{plot}.svg"))["/kind"] for plot in PLOTS[1:])
    assert "lower is better" in run.get("plots/forest.svg").text
