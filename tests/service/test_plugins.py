"""Plug-ins come, change and go, while experiments stay."""

import io
import re
import shutil
import subprocess
import sys
import zipfile
from importlib.metadata import version

import pytest
from sklearn.tree import DecisionTreeClassifier

from support.api import refusal, warnings_of
from support.by_hand import SMALL, assert_cells
from support.data import blobs
from support.needs import ROOT
from support.servers import Server, environment, eventually

pytestmark = pytest.mark.slow


def install_example(folder):
    source = shutil.copytree(ROOT / "examples/plugin", folder / "source")
    pip = [sys.executable, "-m", "pip", "install", "--no-deps", "--no-build-isolation", "--no-index"]
    subprocess.run([*pip, "--target", folder / "site", source], check=True, capture_output=True)
    return folder / "site"


def upgrade_troublemaker(folder):
    (found := folder / "upgrade/troublemaker-2.0.dist-info").mkdir(parents=True)
    (found / "METADATA").write_text("Metadata-Version: 2.1\nName: troublemaker\nVersion: 2.0\n")
    (found / "entry_points.txt").write_text("[doubleloop.estimators]\ntroublemaker = troublemaker:Troublemaker\n")
    return found.parent


def test_the_example_passes_the_estimator_checks_as_the_docs_run_them(tmp_path):
    script = re.findall(r"```python\n(.*?)```", (ROOT / "docs/plugins.md").read_text(), re.DOTALL)[1]
    installed = environment(pythonpath=[install_example(tmp_path)])
    printed = subprocess.check_output([sys.executable, "-c", script], env=installed, text=True).splitlines()
    assert {
        "classification class_names passed",
        "multilabel shifted_column passed",
        "classification category exempt",
    } < set(printed)


def test_a_plug_in_is_used_and_then_upgraded_or_removed(tmp_path):
    step, lda = {"step": "winsorize", "params": {"tail": 0.1}}, {"estimator": "lda"}
    method = {"estimator": "nearest_median", "preprocess": [step]}
    with Server(data_dir=tmp_path, workers=1, pythonpath=[install_example(tmp_path)]) as old:
        spec = {"datasets": [old.api.upload(blobs(), target="y")["id"]]}
        bad = old.api.post("/v1/experiments", json=spec | {"methods": [method | {"params": {"power": 0}}]})
        assert "/methods/0/params/power" in refusal(bad)

        plain = old.api.run(**spec, methods=[lda])
        requirements = zipfile.ZipFile(io.BytesIO(plain.get("bundle.zip").content)).read("requirements.txt").decode()
        assert [line.partition("==")[0] for line in requirements.split()] == ["scikit-learn", "numpy", "scipy"]
        finished = old.api.run(**spec, methods=[method | {"grid": "default"}, lda])
        assert finished.items("summary")[0]["mean"] > 0.7
        assert (finished.info["versions"]["doubleloop-example-plugin"], finished.info["reused_cells"]) == ("1.0", 10)
        tables = finished.tables()

        slow = {"estimator": "troublemaker", "params": {"seconds": 0.3}}
        begun = old.api.submit(**spec, methods=[slow])
        eventually(lambda: begun.done)
        waiting = old.api.submit(**spec, methods=[method, slow], seed=1)

    with Server(data_dir=tmp_path, workers=1, lease_seconds=1, pythonpath=[upgrade_troublemaker(tmp_path)]) as new:
        finished.api = begun.api = waiting.api = new.api
        info = begun.wait().info
        assert (info["versions"]["troublemaker"], info["reused_cells"], info["progress"]["done"]) == ("2.0", 0, 10)
        assert "started_over" in warnings_of(info)
        assert "doubleloop-example-plugin" in warnings_of(waiting.info)["no_workers"]
        assert new.api.run(**spec, methods=[lda]).info["reused_cells"] == 10

        assert finished.tables() == tables
        assert "It was a nearest_median model" in finished.get("supplement.html").text
        new.api.get(f"/experiments/{finished.id}").raise_for_status()
        assert "Install it again" in refusal(finished.get("bundle.zip"), 409)[None]
        assert new.tracebacks == []


def test_a_plug_in_takes_free_keywords_and_names_its_libraries(embedded):
    frame, method = blobs(), {"estimator": "open_ended", "params": {"criterion": "entropy"}}
    spec = {"datasets": [embedded.upload(frame, target="y")["id"]], "metrics": ["accuracy"], **SMALL}
    experiment = embedded.run(**spec, methods=[method | {"grid": {"max_depth": [1, 5]}}])

    def score(params, train, test):
        tree = DecisionTreeClassifier(random_state=0, criterion="entropy", **params)
        return tree.fit(train.drop(columns="y"), train.y).score(test.drop(columns="y"), test.y)

    assert_cells(experiment, "open_ended", frame, score)
    assert experiment.info["versions"]["tqdm"] == version("tqdm")
    found = refusal(embedded.post("/v1/experiments", json=spec | {"methods": [{"estimator": "lacking"}]}))
    assert "pip install no-such-library" in found["/methods/0/estimator"]
