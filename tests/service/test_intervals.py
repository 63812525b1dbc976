"""Intervals stay within each metric's range, for every task."""

import numpy as np
import pytest

from doubleloop.tasks import TASKS
from support.data import blobs
from support.risks import ends

DUMMY = {"estimator": "dummy"}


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
