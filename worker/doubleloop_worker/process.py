"""One trainer process, seen from its supervisor."""

import os
import pickle
import signal
import subprocess
import sys
import threading
from contextlib import suppress
from queue import Empty, SimpleQueue

from doubleloop.settings import environment_without_servers
from doubleloop_worker.wire import Instruction, Report

_ONE_THREAD = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")
# glibc otherwise returns each large array to the system, and every fit pays for the page faults again.
_KEEP_FREED_MEMORY = {"MALLOC_MMAP_THRESHOLD_": str(32 << 20), "MALLOC_TRIM_THRESHOLD_": str(64 << 20)}


class Died(Exception):
    """The trainer process ended unexpectedly. The message says how, as in "exited with status 1"."""


class TrainerProcess:
    """A child process that fits batches, with the pipes to and from it.

    Start it from a thread that lives as long as it should: Linux kills it when that thread ends.
    """

    def __init__(self) -> None:
        # A fresh interpreter, because forking after OpenMP was used hangs. -P keeps the current folder off its path.
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", "doubleloop_worker.trainer", str(os.getpid())],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=_KEEP_FREED_MEMORY | environment_without_servers() | dict.fromkeys(_ONE_THREAD, "1"),
            # Ctrl-C is for the supervisor, which hands the work back. A new session would escape its low priority.
            process_group=0 if os.name == "posix" else None,
        )
        self.pid = self._process.pid
        self._instructions: SimpleQueue[Instruction | None] = SimpleQueue()
        self._reports: SimpleQueue[Report | None] = SimpleQueue()
        self.ready = threading.Event()
        self.holds: dict[str, int] = {}
        # Threads do the reading and writing, so that a frozen trainer cannot block its supervisor.
        for pump in (self._read, self._write):
            threading.Thread(target=pump, daemon=True).start()

    def send(self, instruction: Instruction) -> None:
        """Queue an instruction for the trainer, without blocking."""
        self._instructions.put(instruction)

    def receive(self, timeout: float) -> Report | None:
        """The next report, or None if none comes within `timeout` seconds. Raises Died if the trainer has ended."""
        try:
            report = self._reports.get(timeout=timeout)
        except Empty:
            return None
        if report is None:
            raise Died(self._cause())
        return report

    def is_alive(self) -> bool:
        """Whether the process is still running."""
        return self._process.poll() is None

    def kill(self) -> None:
        """Kill the process, and wait until it is gone."""
        self._process.kill()
        self._process.wait()
        self._instructions.put(None)

    def _cause(self) -> str:
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(timeout=1)
        self.kill()
        code = self._process.returncode
        if -code not in signal.valid_signals():
            return f"exited with status {code}"
        return f"was killed by {signal.Signals(-code).name} ({signal.strsignal(-code)})"

    def _read(self) -> None:
        assert self._process.stdout is not None
        with suppress(Exception), self._process.stdout as reports:
            while True:
                self._reports.put(pickle.load(reports))
                self.ready.set()
        self._reports.put(None)

    def _write(self) -> None:
        assert self._process.stdin is not None
        with suppress(OSError), self._process.stdin as instructions:
            while instruction := self._instructions.get():
                pickle.dump(instruction, instructions, pickle.HIGHEST_PROTOCOL)
                instructions.flush()
                del instruction
