"""`make test-image`: the Dockerfile is built on a stand-in base, and the compose file's commands run from the image.

With IMAGE_FOLDER naming a folder, the base and the layers are kept there for the next run. They take over 10 GB.
"""

import io
import os
import shutil
import subprocess
from contextlib import ExitStack
from pathlib import Path

import docx
import pytest

from support.api import Api, ok
from support.compose import configured_services, on_loopback
from support.data import patients
from support.images import Buildah, Container
from support.models import FinalModel
from support.needs import ROOT, lacking
from support.servers import Process, Redis, eventually, free_port

IMAGE = "localhost/doubleloop"
LOOPS = {"outer": {"kind": "kfold", "folds": 3}, "inner": {"folds": 2}}


@pytest.fixture(scope="module")
def buildah(tmp_path_factory):
    if os.geteuid() != 0:
        lacking("debootstrap needs root")
    kept = os.environ.get("IMAGE_FOLDER")
    folder = Path(kept).resolve() if kept else tmp_path_factory.mktemp("image")
    try:
        buildah = Buildah(folder)
        buildah.make_base()
        buildah.build(ROOT, IMAGE)
        print(f"\nThe layers have {[round(size / 1e6) for _, size in buildah.layers(IMAGE)]} MB.")
        yield buildah
    finally:
        if not kept:
            shutil.rmtree(folder)


def kernels_in(container):
    """When each file of numba's caches was written, wherever it is."""
    return {path: path.stat().st_mtime_ns for path in container.root.rglob("*.nb[ci]")}


def run_a_study(api):
    """It uses every extra, as the image has had files removed from among them."""
    frame = patients(200).drop(columns=["amount", "w"])
    api.upload(frame, name="ill", target="y", origin="clinic", exclude=["days", "died"])
    api.upload(frame.to_parquet(), "died.parquet", target="died", time="days", horizon=20, exclude=["y", "clinic"])
    boosters = [{"estimator": name} for name in ("xgboost", "lightgbm", "catboost")]
    tuned = [
        {"estimator": "svm", "grid": {"C": [0.1, 1]}},
        {"estimator": "random_forest", "grid": {"n_estimators": [10, 20]}},
        {"estimator": "logistic_regression", "grid": {"C": [0.1, 1]}},
    ]
    ill = api.run(datasets=["ill"], methods=[*tuned, *boosters], **LOOPS)
    died = api.run(datasets=["died"], methods=[{"estimator": "cox"}, {"estimator": "random_forest"}], **LOOPS)
    for experiment in (ill, died):
        assert experiment.info["failed_cells"] == 0
        manuscript = docx.Document(io.BytesIO(experiment.get("report.docx").raise_for_status().content))
        assert {"Methods", "Results"} <= {paragraph.text for paragraph in manuscript.paragraphs}
        assert manuscript.tables and manuscript.inline_shapes
    rows = frame.dropna().head(2).to_dict("records")
    model = FinalModel(ill, "random_forest")
    explained = ok(api.post(f"{model.url}/predictions?explain=true", json={"rows": rows}))["items"]
    assert all(item["contributions"] for item in explained)


def test_the_compose_files_commands_lead_to_a_manuscript_and_compile_nothing(buildah, postgres):
    postgres.new_database("doubleloop")
    with ExitStack() as stack:
        redis, port = stack.enter_context(Redis()), free_port()
        services = on_loopback(configured_services(), postgres_port=postgres.port, redis_port=redis.port, api_port=port)
        containers = {
            name: stack.enter_context(Container(buildah, IMAGE, services[name]["environment"]))
            for name in ("api", "worker")
        }

        def is_healthy(name):
            check = containers[name].command(*services[name]["healthcheck"]["test"][1:])
            return subprocess.run(check, capture_output=True).returncode == 0

        kernels = kernels_in(containers["worker"])
        assert kernels
        assert containers["worker"].run("id", "--user", "--name") == "doubleloop"
        key = containers["api"].run("doubleloop", "keys", "create", "admin", "--role", "admin")
        processes = []
        for name, container in containers.items():
            assert not is_healthy(name)
            processes.append(stack.enter_context(Process(container.command(*services[name]["command"]))))
            processes[-1].wait_for(lambda name=name: is_healthy(name))

        api = Api(f"http://127.0.0.1:{port}", headers={"Authorization": f"Bearer {key}"})
        run_a_study(api)
        assert "<html" in api.get("/", follow_redirects=True).text
        (worker,) = api.items("/v1/workers")
        assert worker["kernels"] and all(worker["kernels"].values())
        assert kernels_in(containers["worker"]) == kernels
        assert [process.tracebacks for process in processes] == [[], []]
        processes[-1].stop()
        eventually(lambda: not is_healthy("worker"))


def test_a_change_of_source_reuses_the_layer_of_dependencies(buildah, tmp_path):
    source = shutil.copytree(ROOT, tmp_path / "source", ignore=shutil.ignore_patterns(".*", "__pycache__"))
    (source / "app/doubleloop/changed.py").write_text("print('changed')\n")
    with (source / "pyproject.toml").open("a") as file:
        file.write("# Changed, but not in its dependencies.\n")
    printed = buildah.build(source, "localhost/changed")
    assert "Collecting numpy" not in printed
    before, after = buildah.layers(IMAGE), buildah.layers("localhost/changed")
    assert sum(size for digest, size in after if (digest, size) not in before) < 50e6
    with Container(buildah, "localhost/changed", {}) as container:
        assert container.run("python", "-m", "doubleloop.changed") == "changed"
