"""What decides whether a cell may be reused."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import doubleloop_worker
from doubleloop.stages.versions import relevant
from support.servers import environment


def versions_with(folder):
    script = "import json; from doubleloop_worker.versions import versions; print(json.dumps(versions()))"
    return json.loads(subprocess.check_output([sys.executable, "-c", script], env=environment(pythonpath=[folder])))


def install(folder, name, version, requires=(), **files):
    (info := folder / f"{name}-{version}.dist-info").mkdir()
    lines = [
        "Metadata-Version: 2.1",
        f"Name: {name}",
        f"Version: {version}",
        *(f"Requires-Dist: {r}" for r in requires),
    ]
    (info / "METADATA").write_text("\n".join(lines))
    for stem, text in files.items():
        (info / f"{stem}.txt").write_text(text)


@pytest.mark.slow
def test_the_libraries_that_a_plug_in_wraps_count_only_for_its_cells(tmp_path):
    (tmp_path / "boosted.py").write_text("from sklearn.naive_bayes import GaussianNB\nclass Model(GaussianNB): pass")
    points = "[doubleloop.estimators]\nboosted = boosted:Model"
    install(tmp_path, "glue", "1", ["doubleloop", "engine>=2", "absent; extra == 'gpu'"], entry_points=points)
    install(tmp_path, "engine", "2", ["core", "pytest; extra == 'test'"])
    install(tmp_path, "core", "3")
    install(tmp_path, "holder", "4", top_level="boosted")
    installed = versions_with(tmp_path)
    own = relevant(installed, ["glue"]).items() - relevant(installed, []).items()
    assert dict(own) == {"glue": "1", "engine": "2", "core": "3", "holder": "4"}


@pytest.mark.slow
def test_source_in_any_folder_counts(tmp_path):
    copy = shutil.copytree(Path(doubleloop_worker.__file__).parent, tmp_path / "doubleloop_worker")
    before = versions_with(tmp_path)["training_code"]
    (copy / "renamed").mkdir()
    (copy / "renamed/fitting.py").write_text("CHANGED = True")
    assert versions_with(tmp_path)["training_code"] != before
