"""Start a trainer: on Linux as a fork of the template process, and elsewhere as a fresh interpreter."""

import os
import signal
import socket
import subprocess
import sys
import threading
from contextlib import suppress
from typing import Any

from doubleloop.settings import environment_without_servers

_ONE_THREAD = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")
# glibc otherwise returns each large array to the system, and every fit pays for the page faults again.
_KEEP_FREED_MEMORY = {"MALLOC_MMAP_THRESHOLD_": str(32 << 20), "MALLOC_TRIM_THRESHOLD_": str(64 << 20)}


def _interpreter(module: str, argument: int, *flags: str, **options: Any) -> subprocess.Popen[bytes]:
    # -P keeps the current folder off its path.
    return subprocess.Popen(
        [sys.executable, "-P", "-m", f"doubleloop_worker.{module}", str(argument), *flags],
        env=_KEEP_FREED_MEMORY | environment_without_servers() | dict.fromkeys(_ONE_THREAD, "1"),
        # Ctrl-C is for the supervisor, which hands the work back. A new session would escape its low priority.
        process_group=0 if os.name == "posix" else None,
        **options,
    )


class _Template:
    """The template process of this worker, which is started when it is first needed, and again if it has died."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._running: tuple[subprocess.Popen[bytes], socket.socket] | None = None
        self._flags: list[str] = []

    def fork(self, pipes: list[int]) -> None:
        """Ask for a trainer on these pipes. If the template dies first, they just close."""
        with self._lock:
            if self._running is None or self._running[0].poll() is not None:
                # Beyond imports it runs only the kernels' checks, so a crash there means a damaged kernel.
                crashes = (signal.SIGSEGV, signal.SIGILL, signal.SIGBUS, signal.SIGABRT, signal.SIGFPE, signal.SIGTRAP)
                if self._running is not None and -self._running[0].returncode in crashes:
                    self._flags = ["--no-kernels"]
                ours, theirs = socket.socketpair()
                with theirs:
                    # A library that prints must do so into the log.
                    streams = {"stdin": subprocess.DEVNULL, "stdout": 2}
                    channel = theirs.fileno()
                    process = _interpreter("template", channel, *self._flags, pass_fds=[channel], **streams)
                    self._running = (process, ours)
            with suppress(ConnectionError):
                socket.send_fds(self._running[1], [b"!"], pipes)


_TEMPLATE = _Template()


class Forked:
    """A trainer that the template forks, with as much of `Popen` as its supervisor needs."""

    def __init__(self) -> None:
        instructions, stdin = os.pipe()
        stdout, reports = os.pipe()
        # On this pipe the template writes the trainer's process id, and later its exit code.
        fate, fate_writer = os.pipe()
        self.stdin = os.fdopen(stdin, "wb")
        self.stdout = os.fdopen(stdout, "rb")
        self.returncode: int | None = None
        self._pid: int | None = None
        self._is_unwanted = False
        self._began = threading.Event()
        self._ended = threading.Event()
        trainer_ends = [instructions, reports, fate_writer]
        _TEMPLATE.fork(trainer_ends)
        for pipe in trainer_ends:
            os.close(pipe)
        threading.Thread(target=self._follow, args=(fate,), daemon=True).start()

    @property
    def pid(self) -> int:
        """The trainer's process id. This waits until the template has forked it."""
        self._began.wait()
        assert self._pid is not None
        return self._pid

    def poll(self) -> int | None:
        """Its exit code, or None while it lives."""
        return self.returncode

    def wait(self, timeout: float | None = None) -> None:
        """Wait until the trainer has ended. This returns at once if it has not begun."""
        if self._began.is_set():
            self._ended.wait(timeout)

    def kill(self) -> None:
        """Kill the trainer now, or as soon as it has begun."""
        self._is_unwanted = True
        if self._pid is not None and self.returncode is None:
            with suppress(ProcessLookupError):
                os.kill(self._pid, signal.SIGKILL)

    def _follow(self, fate: int) -> None:
        with os.fdopen(fate) as lines:
            self._pid = int(lines.readline() or 0) or None
            self._began.set()
            if self._is_unwanted:
                self.kill()
            # The kernel kills a trainer whose template has died.
            self.returncode = int(lines.readline() or -signal.SIGKILL)
        self._ended.set()


def launch() -> Forked | subprocess.Popen[bytes]:
    """A trainer that reads instructions from its `stdin` and reports on its `stdout`."""
    if sys.platform == "linux":
        return Forked()
    return _interpreter("trainer", os.getpid(), stdin=subprocess.PIPE, stdout=subprocess.PIPE)
