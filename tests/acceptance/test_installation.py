import shutil
import subprocess
import sys
import sysconfig

import pytest

from support.needs import ROOT, program


@pytest.mark.parametrize("way", ["wheel", "git"])
def test_the_demo_runs_outside_the_checkout(way, tmp_path):
    def run(*command, cwd=tmp_path):
        done = subprocess.run(list(map(str, command)), cwd=cwd, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        assert "DoubleloopWarning" not in done.stderr
        return done.stdout

    source, venv = tmp_path / "source", tmp_path / "venv"
    shutil.copytree(ROOT, source, ignore=shutil.ignore_patterns(".*", "build", "*.egg-info", "doubleloop-data"))
    run(sys.executable, "-m", "venv", "--without-pip", venv)
    # The dependencies are borrowed. The checkout is not, as .pth files in a borrowed folder are not read.
    (next(venv.glob("lib/*/site-packages")) / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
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
