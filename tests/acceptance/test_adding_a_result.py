"""A table with a plot takes two files, and is then found by every way in."""

import io
import re
import shutil
import subprocess
import sys
import zipfile

import pandas as pd

from doubleloop.client import Client
from support.api import ok
from support.data import blobs
from support.needs import ROOT
from support.servers import Server, environment


def test_the_example_of_the_architecture_page(tmp_path):
    page = (ROOT / "docs/architecture.md").read_text()
    example = next(code for code in re.findall(r"```python\n(.*?)```", page, re.DOTALL) if "ResultTable(" in code)
    source = tmp_path / "source"
    shutil.copytree(ROOT / "app/doubleloop", source / "doubleloop")
    (source / "doubleloop/results/predictions/mistakes.py").write_text(example)
    registry = source / "doubleloop/results/__init__.py"
    listed = re.sub(r"(_TABLES: .* = \[)", r"\1MISTAKES,", registry.read_text())
    listed = re.sub(r"(_PLOTS: .* = \[)", r"\1MISTAKES_PLOT,", listed)
    imported = "from doubleloop.results.predictions.mistakes import MISTAKES, MISTAKES_PLOT\n_TABLES:"
    registry.write_text(listed.replace("_TABLES:", imported, 1))

    with Server(data_dir=tmp_path / "data", workers=1, pythonpath=[source]) as server, Client(server.url) as client:
        dataset = server.api.upload(blobs(), target="y")["id"]
        experiment = server.api.run(datasets=[dataset], methods=[{"estimator": "lda"}], outer={"kind": "kfold"})
        wrong = sum(row["truth"] != row["predicted"] for row in experiment.items("predictions"))
        assert wrong > 0
        (row,) = experiment.items("mistakes")
        assert row["mistakes"] == wrong
        assert experiment.get("plots/mistakes.png").content.startswith(b"\x89PNG")
        assert "/v1/experiments/{id}/mistakes" in ok(server.api.get("/openapi.json"))["paths"]

        assert client.experiment(experiment.id).table("mistakes").mistakes.tolist() == [wrong]
        assert client.experiment(experiment.id).plot("mistakes", "pdf").content.startswith(b"%PDF")
        evaluation = (
            client.experiment(experiment.id)
            .fit("lda")
            .wait()
            .evaluate(client.upload(blobs().assign(x0=lambda frame: frame.x0 + 0.01), "new"))
        )
        assert len(evaluation.table("mistakes")) == 1

        command = [sys.executable, "-m", "doubleloop", "results", experiment.id, "mistakes", "--server", server.url]
        assert re.search(rf"lda +{wrong}", subprocess.check_output(command, env=environment(), text=True))

        result_page = server.api.get(f"/experiments/{experiment.id}").text
        assert "/tables/mistakes" in result_page and "/plots/mistakes" in result_page
        assert f">{wrong}<" in server.api.get(f"/experiments/{experiment.id}/tables/mistakes").text
        assert "plots/mistakes.svg" in server.api.get(f"/experiments/{experiment.id}/plots/mistakes").text

        bundle = zipfile.ZipFile(io.BytesIO(experiment.get("bundle.zip").content))
        assert pd.read_csv(bundle.open("results/mistakes.csv")).mistakes.tolist() == [wrong]
        assert {"results/answer.csv", f"evaluations/{evaluation.id}/mistakes.csv"} <= set(bundle.namelist())
