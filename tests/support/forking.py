"""Run `doubleloop` as a fork of a process that has loaded it, which spares each start some seconds of imports."""

import multiprocessing
import os
import subprocess
import sys
from pathlib import Path
from unittest.mock import patch

from doubleloop_worker import launching

PLUGINS = Path(__file__).parent / "plugins"

_FORK_SERVER = multiprocessing.get_context("forkserver")
_FORK_SERVER.set_forkserver_preload(["support.preloaded"])


class Fork:
    """A process of `multiprocessing`, started, with as much of `Popen` as is needed."""

    def __init__(self, process):
        process.start()
        self._process, self.pid = process, process.pid

    @property
    def returncode(self):
        return self._process.exitcode

    def poll(self):
        return self.returncode

    def wait(self, timeout=None):
        self._process.join(timeout)
        if self.returncode is None:
            raise subprocess.TimeoutExpired(self._process.name, timeout)
        return self.returncode

    def send_signal(self, number):
        if self.returncode is None:
            os.kill(self.pid, number)

    def kill(self):
        self._process.kill()


def fork(arguments, *, stdout, stderr, env, cwd="."):
    """Like `Popen` of `doubleloop` or a script with these arguments. It appends to the files `stdout` and `stderr`."""
    if sys.platform != "linux":  # Elsewhere, the system's libraries may not survive a fork.
        module = [] if arguments[0].endswith(".py") else ["-m", "doubleloop"]
        return subprocess.Popen([sys.executable, *module, *arguments], stdout=stdout, stderr=stderr, env=env, cwd=cwd)
    details = (list(map(str, arguments)), stdout.name, stderr.name, env, os.path.abspath(cwd))
    # The first fork starts the server, which takes this environment.
    path = os.pathsep.join(map(str, [Path(__file__).parents[1], PLUGINS]))
    as_for_trainers = launching._KEEP_FREED_MEMORY | dict.fromkeys(launching._ONE_THREAD, "1")
    with patch.dict(os.environ, as_for_trainers, PYTHONPATH=path):
        return Fork(_FORK_SERVER.Process(target=_run, args=details))


def _run(*details):
    from support.preloaded import run

    run(*details)
