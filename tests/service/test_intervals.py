"""Intervals in the summary: within each metric's range, and from the rows where the splits give none."""

import numpy as np
import pytest
from scipy import stats
from scipy.special import expit, logit

from doubleloop.tasks import TASKS
from support.data import blobs
from support.risks import GIVEN, ends, risks_at

DUMMY = {"estimator": "dummy"}


def wilson(right):
    return tuple(stats.binomtest(int(right.sum()), len(right)).proportion_ci(method="wilson"))


def delong(frame):
    """From every pair of rows."""
    wins = (1 + np.sign(np.subtract.outer(*(frame.a[frame.y == side].to_numpy() for side in (1, 0))))) / 2
    auc, variance = wins.mean(), sum(wins.mean(axis=1 - n).var(ddof=1) / wins.shape[n] for n in (0, 1))
    return tuple(expit(logit(auc) + stats.norm.ppf([0.025, 0.975]) * variance**0.5 / (auc * (1 - auc))))


def by_metric(run, **params):
    return {row["metric"]: row for row in run.items("summary", **params)}


def one_split(rows, tested):
    return {"splits": [{"train": list(range(tested, rows)), "test": list(range(tested))}]}


@pytest.mark.parametrize(("outer", "rows", "tested"), [(one_split(200, 150), 200, 150), ("leave_one_out", 40, 40)])
def test_one_test_set_and_leave_one_out_get_intervals_from_their_rows(embedded, outer, rows, tested):
    frame, metrics = risks_at([rows]).drop(columns="clinic"), ["roc_auc", "accuracy", "recall", "brier_score"]
    outer = {"kind": outer} if isinstance(outer, str) else outer
    dataset = embedded.upload(frame, target="y", positive="1")["id"]
    found = by_metric(embedded.run(datasets=[dataset], methods=GIVEN[:1], metrics=metrics, outer=outer))
    test = frame[:tested]
    right, errors = (test.a >= 0.5) == test.y, (test.a - test.y) ** 2
    assert ends(found["roc_auc"]) == pytest.approx(delong(test))
    assert ends(found["accuracy"]) == pytest.approx(wilson(right))
    assert ends(found["recall"]) == pytest.approx(wilson(right[test.y == 1]))
    assert np.ptp(ends(found["brier_score"])) == pytest.approx(4 * stats.sem(errors), rel=0.1)
    assert [found[name]["ci_method"] for name in metrics] == ["delong", "wilson", "wilson", "bootstrap"]
    assert all("from the test rows" in row["reason"] for row in found.values())


def test_copies_of_a_patients_row_narrow_nothing(embedded):
    once = risks_at([1] * 120)
    widths = []
    for copies in (1, 6):
        frame = once.loc[once.index.repeat(copies)]
        dataset = embedded.upload(frame, target="y", origin="clinic")["id"]
        outer, metrics = one_split(len(frame), 100 * copies), ["accuracy", "roc_auc"]
        rows = embedded.run(datasets=[dataset], methods=GIVEN[:1], metrics=metrics, outer=outer).items("summary")
        widths.append([np.ptp(ends(row)) for row in rows])
    assert [row["ci_method"] for row in rows] == ["bootstrap"] * 2
    assert widths[1] == pytest.approx(widths[0], rel=0.15)


def test_repeats_of_the_same_splits_narrow_no_interval_from_rows(embedded):
    dataset = embedded.upload(risks_at([60] * 3), target="y", origin="clinic", positive="1")["id"]
    spec = {"datasets": [dataset], "methods": GIVEN, "metrics": ["roc_auc", "accuracy", "precision", "log_loss"]}
    once, often = (embedded.run(**spec, outer={"kind": "kfold", "folds": 3, "repeats": n}) for n in (1, 4))
    asked = {"group-scores": {}, "heterogeneity": {}, "calibration": {}, "operating-point": {"threshold": 0.4}}
    for table, params in (asked | {"comparison": {"scope": "these_origins"}}).items():
        one, other = (
            [value for row in run.items(table, **params) for name, value in row.items() if name.endswith("_low")]
            for run in (once, often)
        )
        assert None not in one
        assert other == pytest.approx(one), table


def hard_cases(task):
    """Three small clinics, at one of which all goes wrong: plain intervals would leave the range."""
    frame = blobs(rows=72, classes=3 if task == "classes" else 2, origins=3)
    odd = frame.clinic == "c00"
    if task == "regression":
        return frame.assign(y=frame.x0 + frame.x1 / 9 + 4 * odd * frame.x2), "y"
    frame = frame.assign(x0=frame.x0 + 6 * frame.y * ~odd, x1=frame.x1 * (1 + 3 * odd))
    return (frame.assign(z=(frame.x2 > frame.x2.median()) * 1), ["y", "z"]) if task == "labels" else (frame, "y")


@pytest.mark.parametrize(
    ("task", "metrics"),
    [
        ("binary", ["accuracy", "roc_auc", "mcc", "kappa", "f1", "log_loss", "brier_score"]),
        ("classes", ["balanced_accuracy", "kappa", "brier_score"]),
        ("labels", ["accuracy", "f1_micro", "hamming_loss"]),
        ("regression", ["r2", "mae", "mean_squared_error"]),
    ],
)
def test_every_interval_holds_its_value_and_stays_in_the_metrics_range(embedded, task, metrics):
    frame, target = hard_cases(task)
    entry = {"dataset": embedded.upload(frame, target="y", origin="clinic")["id"], "target": target}
    methods = [{"estimator": "ridge" if task == "regression" else "logistic_regression"}, DUMMY]
    run = embedded.run(
        datasets=[entry | ({"positive": "1"} if task == "binary" else {})], methods=methods, metrics=metrics
    )
    known = {name: metric.range for each in TASKS.values() for name, metric in each.metrics.items()}
    known |= {"brier_score": (0, 1)} if task == "binary" else {}
    for table, value in (("summary", "mean"), ("group-scores", "pooled"), ("heterogeneity", "estimate")):
        rows = run.items(table, method=methods[0]["estimator"])
        found = [(row, ends(row, name)) for row in rows for name in ("ci", "prediction") if row.get(f"{name}_high")]
        assert found, table
        for row, (low, high) in found:
            least, most = known[row["metric"]]
            assert least <= low <= row[value] <= high <= most and low < high, (table, row)
    for scope in ("new_data", "these_origins"):
        for row in run.items("comparison", scope=scope):
            (low, high), width = ends(row), np.ptp(known[row["metric"]])
            assert -width <= low < row["difference"] < high <= width, row
            assert (low < 0 < high) == (row["p"] > 0.05), row


@pytest.mark.parametrize("origin", [{}, {"origin": "clinic"}], ids=["rows", "clinics"])
def test_a_method_that_is_perfect_on_every_split_beats_the_dummy(embedded, origin):
    frame = risks_at([40] * 5).assign(y=np.arange(200) % 2, a=lambda f: 0.4 * f.a + 0.6 * f.y)
    dataset = embedded.upload(frame if origin else frame.drop(columns="clinic"), target="y", **origin)["id"]
    run = embedded.run(
        datasets=[dataset], methods=[GIVEN[0], DUMMY], metrics=["roc_auc", "accuracy", "balanced_accuracy"]
    )
    for row in run.items("comparison"):
        assert (row["difference"], row["winner"]) == (pytest.approx(0.5), "a")
        assert 0 < row["ci_low"] < 0.5 < row["ci_high"] and "not shown" not in row["verdict"]
    for row in run.items("summary", method="a"):
        assert 0.9 < row["ci_low"] < row["ci_high"] == 1
