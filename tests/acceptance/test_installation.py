import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

from support.data import blobs
from support.needs import ROOT, program

EXTRAS = ("xgboost", "lightgbm", "catboost", "sksurv", "scikit_survival")


@pytest.mark.parametrize("way", ["wheel", "git"])
def test_the_demo_runs_outside_the_checkout_and_without_the_extras(way, tmp_path):
    def run(*command, cwd=tmp_path):
        done = subprocess.run(list(map(str, command)), cwd=cwd, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        assert "DoubleloopWarning" not in done.stderr
        return done.stdout

    source, venv = tmp_path / "source", tmp_path / "venv"
    shutil.copytree(ROOT, source, ignore=shutil.ignore_patterns(".*", "build", "*.egg-info", "doubleloop-data"))
    run(sys.executable, "-m", "venv", "--without-pip", venv)
    # The dependencies are borrowed. The checkout is not, as .pth files in a borrowed folder are not read.
    (borrowed := tmp_path / "borrowed").mkdir()
    for each in Path(sysconfig.get_path("purelib")).iterdir():
        if not each.name.startswith(EXTRAS):
            (borrowed / each.name).symlink_to(each)
    (next(venv.glob("lib/*/site-packages")) / "borrowed.pth").write_text(str(borrowed))
    pip, offline = [venv / "bin/python", "-m", "pip"], ["--no-deps", "--no-build-isolation", "--no-index"]
    if way == "wheel":
        run(*pip, "wheel", *offline, source)
        package = next(tmp_path.glob("*.whl"))
    else:
        git = [program("git"), "-c", "user.name=test", "-c", "user.email=test@example.org"]
        for arguments in (["init"], ["add", "."], ["commit", "-m", "Snapshot"]):
            run(*git, *arguments, cwd=source)
        package = f"git+{source.as_uri()}"
    run(*pip, "install", "--ignore-installed", *offline, package)
    shutil.rmtree(source)

    assert str(venv) in run(venv / "bin/python", "-c", "import doubleloop_worker as w; print(w.__file__)")
    printed = run(venv / "bin/doubleloop", "demo")
    assert all(words in printed for words in ("random forest", "Chosen hyperparameters", "95% interval"))
    assert (tmp_path / "boxplot.png").read_bytes().startswith(b"\x89PNG")
    if way == "wheel":
        blobs().assign(days=range(90)).to_csv(tmp_path / "rows.csv", index=False)
        for option, extra in ("--method=xgboost", "boosting"), ("--time=days", "survival"):
            command = [venv / "bin/doubleloop", "compare", "rows.csv", "--target=y", option]
            done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
            assert f'pip install "doubleloop[{extra}]"' in done.stderr
