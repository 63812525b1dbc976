import json
import re
import shlex
import signal
import subprocess
import sys

import pytest
from click.testing import CliRunner

from doubleloop.cli.main import main
from support.cluster import all_gone
from support.data import blobs
from support.manuscripts import Manuscript
from support.needs import ROOT
from support.servers import Process, environment, eventually, free_port

pytestmark = pytest.mark.slow

DOUBLELOOP = [sys.executable, "-m", "doubleloop"]


@pytest.fixture
def run(embedded, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    runner = CliRunner(env={"DOUBLELOOP_SERVER": str(embedded.base_url), "DOUBLELOOP_API_KEY": None})
    return lambda *arguments: runner.invoke(main, arguments, catch_exceptions=False)


def test_the_readmes_compare_needs_no_server(tmp_path):
    (line,) = re.findall(r"doubleloop (compare [^`\n]+)", (ROOT / "README.md").read_text())
    blobs(rows=120, origins=4).rename(columns={"y": "disease"}).to_csv(tmp_path / "data.csv", index=False)
    done = subprocess.run(
        [*DOUBLELOOP, *shlex.split(line)], cwd=tmp_path, env=environment(), capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    assert "There is a signal: the predictions beat chance" in done.stdout
    assert "from 4 sites" in Manuscript((tmp_path / "paper.docx").read_bytes()).text
    assert "4 sites (clinic)" in Manuscript((tmp_path / "paper-supplement.docx").read_bytes()).text


def test_a_killed_compare_leaves_no_service_behind(tmp_path):
    blobs().to_csv(tmp_path / "data.csv", index=False)
    options = {"cwd": tmp_path, "env": environment(workers=1) | {"TMPDIR": str(tmp_path)}}
    with Process([*DOUBLELOOP, "compare", "data.csv", "--target", "y"], **options) as compare:
        service_and_trainer = eventually(lambda: len(found := compare.children()) == 3 and found)
        compare.send(signal.SIGKILL)
        assert all_gone(service_and_trainer)


def test_compare_calibrates_where_the_metric_needs_it(run, tmp_path):
    blobs(origins=4).to_csv(tmp_path / "data.csv", index=False)
    roles = ["--target", "y", "--origin", "clinic"]
    done = run("compare", "data.csv", *roles, "--method", "ridge", "--metric", "brier_score", "--json")
    ridge, dummy = json.loads(done.stdout)["summary"]
    assert ridge["mean"] < dummy["mean"]


def test_from_an_upload_to_saved_results(run, tmp_path):
    blobs().to_csv(tmp_path / "from the shell.csv", index=False)
    assert json.loads(run("upload", "from the shell.csv", "--target", "y", "--json").stdout)["rows"] == 90
    (tmp_path / "a.yaml").write_text(
        "datasets: [from the shell]\nmethods: [{estimator: svm, grid: {gamma: [1e-3, 1]}}]"
    )
    id = json.loads(run("run", "a.yaml", "--json").stdout)["experiment"]["id"]
    assert run("results", id, "best-params", "--output", "chosen.csv").exit_code == 0
    assert len((tmp_path / "chosen.csv").read_text().splitlines()) == 11
    assert "ci_low" in run("results", id).stdout
    assert run("results", id, "--option", "format=markdown").stdout.startswith("| Dataset |")
    assert run("results", id, "plots/boxplot.png", "--output", "plot.pdf").exit_code == 0
    assert (tmp_path / "plot.pdf").read_bytes().startswith(b"%PDF")
    assert run("results", id, "report.html", "--output", "report.pdf").exit_code == 2
    refused = run("cancel", id)
    assert (refused.exit_code, "nothing is left" in refused.stderr) == (2, True)

    assert [run(*line).exit_code for line in (["delete", id], ["status", id])] == [0, 2]

    stuck = {
        "datasets": ["from the shell"],
        "methods": [{"estimator": "troublemaker", "params": {"gate": str(tmp_path)}}],
    }
    (tmp_path / "b.json").write_text(json.dumps(stuck))
    id = run("run", "b.json", "--no-wait").stdout.strip()
    assert [run(verb, id).exit_code for verb in ("cancel", "status", "resume", "status", "cancel")] == [0, 1, 0, 0, 0]
    assert "only a part" in run("results", id, "scores", "--json").stderr
    assert run("status", "--server", f"http://127.0.0.1:{free_port()}").exit_code == 3


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["compare", "data.csv", "--target", "y", "--report", "nowhere/report.html"], "does not exist"),
        (["compare", "data.csv", "--target", "yy"], "Did you mean 'y'"),
        (["upload", "data.csv", "--read", "target=y"], "its own option"),
        (["upload", "data.csv", "--read", "decimal=,", "--read", "decimal=."], "more than once"),
        (["status", "--server", "localhost:8000"], "such as http://"),
        (["run", "data.csv"], "not a JSON or YAML object"),
    ],
)
def test_bad_usage_says_what_to_do(run, tmp_path, arguments, words):
    blobs().to_csv(tmp_path / "data.csv", index=False)
    done = run(*arguments)
    assert (done.exit_code, words in done.stderr) == (2, True), done.stderr


def test_warnings_are_printed_once_and_as_they_end(run, tmp_path):
    (frame := blobs(rows=60)).assign(copy=frame.y).to_csv(tmp_path / "leaky.csv", index=False)
    assert run("compare", "leaky.csv", "--target", "y", "--method", "lda").stderr.count("gives the target away") == 1
    assert "gives the target away" in run("upload", "leaky.csv", "--target", "y").stderr
    (tmp_path / "a.yaml").write_text(
        "datasets: [leaky]\nmethods: [{estimator: knn, params: {n_neighbors: 500}}, {estimator: dummy}]"
    )
    done = run("run", "a.yaml")
    assert (done.exit_code, "has no results" in done.stderr, "splits failed" in done.stderr) == (1, True, False)


def test_ctrl_c_says_that_the_experiment_goes_on(embedded, tmp_path):
    methods = [{"estimator": "troublemaker", "params": {"gate": str(tmp_path)}}]
    (tmp_path / "a.json").write_text(
        json.dumps({"datasets": [embedded.upload(blobs(), target="y")["id"]], "methods": methods})
    )
    with Process([*DOUBLELOOP, "run", tmp_path / "a.json"], env=environment(server=embedded.base_url)) as waiting:
        id = eventually(lambda: re.search(r"Submitted (\w+)", waiting.log))[1]
        try:
            eventually(lambda: list(tmp_path.glob("fitting-*")))
            waiting.send(signal.SIGINT)
            assert (waiting.popen.wait(), f"doubleloop cancel {id}" in waiting.log) == (130, True)
        finally:
            embedded.delete(f"/v1/experiments/{id}")


def test_a_bad_setting_is_named(tmp_path):
    done = CliRunner(env={"DOUBLELOOP_DATABASE_URL": "mysql://me:hidden@host/db"}).invoke(main, ["migrate"])
    assert (done.exit_code, "hidden" in done.stderr) == (2, False)
    assert "DOUBLELOOP_DATABASE_URL: Give a URL such as postgresql://" in done.stderr


def test_compare_in_time(run, tmp_path):
    dates = [f"{day}/{month}/2021" for month in range(1, 13) for day in range(1, 13)]
    blobs(144).assign(visit=dates).to_csv(tmp_path / "visits.csv", index=False)
    line = ["compare", "visits.csv", "--target", "y", "--method", "lda", "--in-time", "visit", "--json"]
    assert "day-first or month-first" in run(*line).stderr
    spec = json.loads(run(*line, "--date-order", "day_first").stdout)["experiment"]["spec"]
    assert (spec["outer"]["kind"], spec["inner"]["date_order"]) == ("time_series", "day_first")
