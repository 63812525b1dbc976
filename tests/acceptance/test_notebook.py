"""Cheng Soon Ong's notebook on double loop validation, against the figures that it prints."""

import json
import subprocess
import sys

import pandas as pd
import pytest

from support.needs import ROOT, reference


def run_notebook(api):
    spec = json.loads(reference("notebook/experiment.json").read_text())
    for name in spec["datasets"]:
        api.upload(reference(f"notebook/{name}.csv.gz").read_bytes(), f"{name}.csv.gz", target="col1")
    return api.run(**spec, reuse=False)


@pytest.fixture(scope="module")
def from_one_worker(one_worker):
    return run_notebook(one_worker).tables()


def test_published_results_from_two_workers(api, from_one_worker):
    experiment = run_notebook(api)
    splits = pd.read_csv(reference("notebook/published-splits.csv"))
    assert len(splits) == 30
    assert experiment.values(method="svm") == pytest.approx(splits.svm_accuracy.tolist(), abs=1e-6)
    assert [item["params"] for item in experiment.items("best-params")] == splits[["C", "sigma"]].to_dict("records")

    folds = pd.read_csv(reference("notebook/published-folds.csv"))
    cells = {
        (i["dataset"], i["split"], i["fold"], *i["params"].values()): i["value"] for i in experiment.items("cv-scores")
    }
    assert len(folds) == 90
    for *place, accuracy in folds.itertuples(index=False):
        assert cells[tuple(place)] == pytest.approx(accuracy, abs=1e-6)

    # The notebook's forests were not seeded.
    means = {item["dataset"]: item["mean"] for item in experiment.items("summary", method="rf")}
    assert means == pytest.approx(splits.groupby("dataset").rf_accuracy.mean().to_dict(), abs=0.03)
    assert experiment.tables() == from_one_worker


def test_the_example(embedded, tmp_path):
    command = [sys.executable, ROOT / "examples/notebook.py", reference("notebook"), str(embedded.base_url)]
    assert "0.6058" in subprocess.check_output(command, cwd=tmp_path, text=True)
    assert (tmp_path / "boxplot.png").read_bytes().startswith(b"\x89PNG")
