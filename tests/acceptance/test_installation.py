import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

import doubleloop_worker
from support.data import blobs
from support.needs import ROOT, program

EXTRAS = ("xgboost", "lightgbm", "catboost", "sksurv", "scikit_survival")
# In these, pip notes where a package came from and where it went.
OF_ONE_INSTALLATION = ("direct_url.json", "RECORD")
NOT_LENT = "logistic_kernel"


def run(*command, cwd):
    done = subprocess.run(list(map(str, command)), cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "DoubleloopWarning" not in done.stderr
    return done.stdout


def install(way, folder):
    """A new environment with the package, from a wheel or from git, and without the extras."""
    source, venv = folder / "source", folder / "venv"
    shutil.copytree(
        ROOT, source, ignore=shutil.ignore_patterns(".*", "build", "*.egg-info", "doubleloop-data", "__pycache__")
    )
    run(sys.executable, "-m", "venv", "--without-pip", venv, cwd=folder)
    # The dependencies are borrowed. The checkout is not, as .pth files in a borrowed folder are not read.
    (borrowed := folder / "borrowed").mkdir()
    for each in Path(sysconfig.get_path("purelib")).iterdir():
        if not each.name.startswith(EXTRAS):
            (borrowed / each.name).symlink_to(each)
    (next(venv.glob("lib/*/site-packages")) / "borrowed.pth").write_text(str(borrowed))
    pip, offline = [venv / "bin/python", "-m", "pip"], ["--no-deps", "--no-build-isolation", "--no-index"]
    if way == "wheel":
        run(*pip, "wheel", *offline, source, cwd=folder)
        package = next(folder.glob("*.whl"))
    else:
        git = [program("git"), "-c", "user.name=test", "-c", "user.email=test@example.org"]
        for arguments in (["init"], ["add", "."], ["commit", "-m", "Snapshot"]):
            run(*git, *arguments, cwd=source)
        package = f"git+{source.as_uri()}"
    run(*pip, "install", "--ignore-installed", *offline, package, cwd=folder)
    shutil.rmtree(source)
    assert str(venv) in run(venv / "bin/python", "-c", "import doubleloop_worker as w; print(w.__file__)", cwd=folder)
    return venv


def installed_files(venv):
    """The content of each file of the packages, by its path."""
    site = next(venv.glob("lib/*/site-packages"))
    paths = [path for path in site.glob("doubleloop*/**/*") if path.is_file() and "__pycache__" not in path.parts]
    return {path.relative_to(site): path.read_bytes() for path in paths if path.name not in OF_ONE_INSTALLATION}


def lend_kernels(venv):
    """The checkout's compiled kernels, as compiling all takes a minute. One is left for the first start to compile."""
    ours, theirs = Path(doubleloop_worker.__file__).parent, next(venv.glob("lib/*/site-packages/doubleloop_worker"))
    for cached in ours.rglob("*.nb[ci]"):
        if not cached.name.startswith(NOT_LENT):
            shutil.copy(cached, theirs / cached.relative_to(ours))
    # numba goes by the times of the sources.
    for source in theirs.rglob("*.py"):
        shutil.copystat(ours / source.relative_to(theirs), source)


@pytest.fixture(scope="module")
def from_a_wheel(tmp_path_factory):
    venv = install("wheel", tmp_path_factory.mktemp("wheel"))
    lend_kernels(venv)
    return venv


def test_the_demo_runs_outside_the_checkout_and_without_the_extras(from_a_wheel, tmp_path):
    printed = run(from_a_wheel / "bin/doubleloop", "demo", cwd=tmp_path)
    assert all(words in printed for words in ("random forest", "Chosen hyperparameters", "95% interval"))
    assert (tmp_path / "boxplot.png").read_bytes().startswith(b"\x89PNG")
    assert list(from_a_wheel.rglob(f"{NOT_LENT}.*.nbi"))
    blobs().assign(days=range(90)).to_csv(tmp_path / "rows.csv", index=False)
    for option, extra in ("--method=xgboost", "boosting"), ("--time=days", "survival"):
        command = [from_a_wheel / "bin/doubleloop", "compare", "rows.csv", "--target=y", option]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert f'pip install "doubleloop[{extra}]"' in done.stderr


def test_git_installs_the_same_files_as_a_wheel(from_a_wheel, tmp_path):
    """So the demo need not run twice."""
    from_git = install("git", tmp_path)
    expected = installed_files(from_a_wheel)
    assert Path("doubleloop/cli/demo.py") in expected
    assert installed_files(from_git) == expected
    assert "demo" in run(from_git / "bin/doubleloop", "--help", cwd=tmp_path)
