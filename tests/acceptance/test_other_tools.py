"""With the lab's other tools themselves: R, MLflow, LaTeX and fonts."""

import json
import subprocess
import warnings
from io import BytesIO

import matplotlib
from matplotlib.figure import Figure

from doubleloop.rendering import figures
from support.api import ok
from support.data import blobs
from support.needs import ROOT, lacking, libraries, program
from support.r import answers_of_r
from support.servers import command


def test_the_r_example_reads_a_verdict(embedded):
    answers_of_r("identity", [1], ["httr2", "glmnet", "MASS"])
    script = [program("Rscript"), ROOT / "examples/glmnet.R", str(embedded.base_url).rstrip("/")]
    done = subprocess.run(script, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "glmnet has the best mean roc_auc, 0.8" in " ".join(done.stdout.split())
    (info,) = embedded.items("/v1/experiments", search="GLMNET and", dataset="pima women")
    assert (info["status"], info["awaiting"]) == ("succeeded", [])


def test_mlflow_gets_each_run_once(embedded, tmp_path, monkeypatch):
    libraries("mlflow-skinny")
    monkeypatch.setenv("MLFLOW_DISABLE_TELEMETRY", "true")
    from mlflow import MlflowClient

    methods = [{"estimator": "knn", "grid": {"n_neighbors": [3, 5]}}, {"name": "it's ours", "estimator": "external"}]
    id = embedded.upload(blobs(), name="for mlflow", target="y")["id"]
    methods.append({"name": "failing", "estimator": "knn", "params": {"n_neighbors": 900}})
    experiment = embedded.run(datasets=[id], methods=methods, outer={"folds": 3}, metadata={"notes": "n" * 9000})
    uri = f"sqlite:///{tmp_path}/mlflow.db"

    def run(*arguments):
        return json.loads(command(*arguments, "--json", "--server", embedded.base_url, cwd=tmp_path).stdout)

    first = run("export", "mlflow", experiment.id, "--tracking-uri", uri)
    (tmp_path / "ours.csv").write_bytes(experiment.get("predictions", method="knn", format="csv").content)
    assert run("send", experiment.id, "ours.csv")["awaiting"] == []
    second, store = run("export", "mlflow", experiment.id, "--tracking-uri", uri), MlflowClient(uri)
    assert (second["run"], second["children"][0]) == (first["run"], first["children"][0])
    runs = store.search_runs([store.get_experiment_by_name("doubleloop").experiment_id])
    assert sorted(each.info.run_id for each in runs) == sorted([second["run"], *second["children"]])
    statuses = [store.get_run(child).info.status for child in second["children"]]
    assert statuses == ["FINISHED", "FINISHED", "FAILED"]
    assert "cut to fit" in store.get_run(second["run"]).data.tags["doubleloop.metadata"]
    for child in second["children"][:2]:
        data, history = store.get_run(child).data, store.get_metric_history(child, "accuracy_by_split")
        assert sorted((each.step, each.value) for each in history) == list(enumerate(experiment.values(method="knn")))
        assert (data.tags["mlflow.parentRunId"], data.params["dataset"]) == (second["run"], "for mlflow")
        assert data.metrics["accuracy"] == data.metrics["accuracy_mean"] == experiment.items("summary")[0]["mean"]
        assert "roc.png" in [each.path for each in store.list_artifacts(child)]
    assert {"report.html", "boxplot.png"} <= {each.path for each in store.list_artifacts(second["run"])}


def test_latex_compiles_whatever_the_names(embedded, tmp_path):
    names = [
        "A\u03b242",
        "\u03bd-SVM",
        "\u0394 \u2265 5 \u00b5m\u00b2 CO\u2082",
        "Dvo\u0159\u00e1k \u0105 \u00fe",
        "\u5fc3 \u0416 50% _x_",
    ]
    methods = [{"name": name, "estimator": "dummy"} for name in names]
    experiment = embedded.run(datasets=[embedded.upload(blobs(), target="y")["id"]], methods=methods)
    table = experiment.get("summary", format="latex").text
    assert "A$\\beta$42" in table and "$\\nu$-SVM" in table
    # booktabs only draws the rules, and is not in the smallest installation.
    rules = "".join(f"\\def\\{name}{{\\hline}}" for name in ("toprule", "midrule", "bottomrule", "addlinespace"))
    (tmp_path / "paper.tex").write_text(
        f"\\documentclass{{article}}{rules}\\begin{{document}}\n{table}\\end{{document}}"
    )
    done = subprocess.run(
        [program("pdflatex"), "-halt-on-error", "paper.tex"], cwd=tmp_path, capture_output=True, input=b""
    )
    assert done.returncode == 0, done.stdout[-800:]


def test_plots_have_glyphs_for_east_asian_names():
    if len(fonts := figures._fonts()) == 1:
        lacking("No font for Chinese, Japanese and Korean is installed")
    with matplotlib.rc_context({"font.family": fonts, "pdf.fonttype": 42}), warnings.catch_warnings(action="error"):
        (figure := Figure()).suptitle("\u5fc3\u810f \u3057\u3093\u305e\u3046 \uc2ec\uc7a5")
        figure.savefig(file := BytesIO(), format="pdf")
    assert file.getvalue().count(b"/FontFile") == 2


def test_downloads_are_named_after_their_experiment(embedded):
    spec = {"datasets": [embedded.upload(blobs(), target="y")["id"]], "methods": [{"estimator": "dummy"}]}
    experiment = embedded.run(name='Caf\u00e9 "one"; \u5fc3', **spec)
    for route, options in {"scores": {"format": "csv"}, "bundle.zip": {}, "plots/boxplot.svg": {}}.items():
        name = route.rpartition("/")[2] + ".csv" * bool(options)
        assert (
            experiment.get(route, **options)
            .headers["content-disposition"]
            .endswith(f'"cafe-one-{experiment.id[:11]}-{name}"')
        )
    assert (
        ok(embedded.get("/v1/experiments", params={"search": experiment.id[3:12]}))["items"][0]["id"] == experiment.id
    )
