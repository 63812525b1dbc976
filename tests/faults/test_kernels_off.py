"""A service whose kernels fail trains all the same, and says which are off."""

import shutil
import signal
import sys
from pathlib import Path

import pytest

import doubleloop_worker
from doubleloop_worker.training.shortcuts.guards import warm_kernels
from support.data import blobs
from support.servers import Server, eventually


def kernels_of(api):
    return eventually(lambda: api.items("/v1/workers")[0]["kernels"])


def scores_of(api):
    dataset = api.upload(blobs(), target="y")["id"]
    return api.run(datasets=[dataset], methods=[{"estimator": "logistic_regression", "grid": {"C": [1, 9]}}]).values()


def test_every_kernel_is_on_in_every_worker(api):
    all_on = dict.fromkeys(warm_kernels(), True)
    eventually(lambda: all(worker["kernels"] for worker in api.items("/v1/workers")))
    for worker in api.items("/v1/workers"):
        assert worker["kernels"] == all_on
        assert [name for name in worker["versions"] if "kernel" in name] == []


def test_an_empty_cache_file_turns_only_its_kernel_off(embedded, tmp_path):
    warm_kernels()
    copy = shutil.copytree(Path(doubleloop_worker.__file__).parent, tmp_path / "doubleloop_worker")
    for index in copy.rglob("logistic_kernel.*.nbi"):
        index.write_bytes(b"")
    with Server(data_dir=tmp_path / "data", workers=2, pythonpath=[tmp_path]) as server:
        assert [name for name, is_on in kernels_of(server.api).items() if not is_on] == ["logistic", "platt"]
        assert scores_of(server.api) == scores_of(embedded)
        assert server.log.count("The kernel logistic is off") == 1


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux has a template process.")
def test_a_crash_of_the_process_that_loads_them_turns_all_off(embedded, tmp_path):
    with Server(data_dir=tmp_path, workers=1, cold=True) as server:
        assert all(kernels_of(server.api).values())
        children = [child for child in server.children() if child.ppid() == server.popen.pid]
        (template,) = [child for child in children if "doubleloop_worker.template" in child.cmdline()]
        template.send_signal(signal.SIGSEGV)
        eventually(lambda: not any(kernels_of(server.api).values()))
        assert scores_of(server.api) == scores_of(embedded)
