"""One trainer process, seen from its supervisor."""

import pickle
import signal
import subprocess
import threading
from contextlib import suppress
from queue import Empty, SimpleQueue

from doubleloop_worker.launching import launch
from doubleloop_worker.wire import Instruction, Report


class Died(Exception):
    """The trainer process ended unexpectedly. The message says how, as in "exited with status 1"."""


class TrainerProcess:
    """A child process that fits batches, with the pipes to and from it."""

    def __init__(self) -> None:
        self._process = launch()
        self._instructions: SimpleQueue[Instruction | None] = SimpleQueue()
        self._reports: SimpleQueue[Report | None] = SimpleQueue()
        self.ready = threading.Event()
        self.kernels: dict[str, bool] = {}
        self.holds: dict[str, int] = {}
        # Threads do the reading and writing, so that a frozen trainer cannot block its supervisor.
        for pump in (self._read, self._write):
            threading.Thread(target=pump, daemon=True).start()

    @property
    def pid(self) -> int:
        """Its process id, once it is ready."""
        return self._process.pid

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
        code = self._process.returncode or 0
        if -code not in signal.valid_signals():
            return f"exited with status {code}"
        return f"was killed by {signal.Signals(-code).name} ({signal.strsignal(-code)})"

    def _read(self) -> None:
        assert self._process.stdout is not None
        with suppress(Exception), self._process.stdout as reports:
            while True:
                report: Report = pickle.load(reports)
                self.kernels = report.kernels or self.kernels
                self._reports.put(report)
                self.ready.set()
        self._reports.put(None)

    def _write(self) -> None:
        assert self._process.stdin is not None
        with suppress(OSError), self._process.stdin as instructions:
            while instruction := self._instructions.get():
                pickle.dump(instruction, instructions, pickle.HIGHEST_PROTOCOL)
                instructions.flush()
                del instruction
