"""The watchdog, and children that die with their parent."""

import os
import signal
import subprocess
import sys
import time
from contextlib import nullcontext, suppress
from types import SimpleNamespace

import psutil
import pytest

from doubleloop.processes import Watchdog
from doubleloop_worker import launching
from doubleloop_worker.process import Died, TrainerProcess
from support.servers import eventually

PARENT = """
import os, subprocess, sys, time
child = subprocess.Popen([sys.executable, *sys.argv[1:3], str(os.getpid()), *sys.argv[3:]])
print(child.pid, flush=True)
time.sleep(60)
"""


def is_gone(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


def test_the_watchdog_names_the_limit_that_is_passed():
    assert Watchdog(os.getpid(), 60, 1).limit_passed() == "memory"
    watchdog = Watchdog(os.getpid(), 0.5, 2**50)
    assert watchdog.limit_passed() is None
    time.sleep(0.6)
    assert watchdog.limit_passed() == "time"
    watchdog.restart_clock()
    assert watchdog.limit_passed() is None


def test_time_during_which_the_parent_was_frozen_is_not_the_childs():
    watchdog = Watchdog(os.getpid(), 1.1, 2**50)
    time.sleep(1.2)
    assert watchdog.limit_passed() is None


@pytest.mark.parametrize("begun", [False, True], ids=["as it starts", "as it reads"])
def test_the_reading_process_dies_with_its_parent(tmp_path, begun):
    os.mkfifo(request := tmp_path / "request")  # Reading it never ends.
    command = [sys.executable, "-c", PARENT, "-m", "doubleloop.apart", tmp_path]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as parent:
        reader = psutil.Process(int(parent.stdout.readline()))
        try:
            # Opening one end waits until the reader opens the other.
            with request.open("wb") if begun else nullcontext():
                parent.kill()
                assert eventually(lambda: is_gone(reader), 30)
        finally:
            with suppress(psutil.NoSuchProcess):
                reader.kill()


@pytest.mark.slow
@pytest.mark.parametrize("platform", ["linux", "darwin"], ids=["forked", "by itself"])
def test_a_trainer_gets_ready_and_tells_how_it_died(platform, monkeypatch):
    monkeypatch.setattr(launching, "sys", SimpleNamespace(platform=platform, executable=sys.executable))
    unwanted, trainer = TrainerProcess(), TrainerProcess()
    unwanted.kill()
    assert trainer.ready.wait(120)
    assert eventually(lambda: not unwanted.is_alive())
    assert trainer.receive(1).outcomes == {}
    os.kill(trainer.pid, signal.SIGTERM)
    with pytest.raises(Died, match="SIGTERM"):
        trainer.receive(60)


@pytest.mark.slow
def test_the_process_that_reads_a_file_starts_without_the_slowest_imports():
    script = "import sys, doubleloop.apart, doubleloop.data.inspection; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert {"scipy.stats", "sklearn"} & set(loaded) == set()
