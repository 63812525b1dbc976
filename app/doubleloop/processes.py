"""Child processes: one watchdog for their time and memory, and one way for them to die with their parent."""

import ctypes
import os
import signal
import sys
import threading
import time
from contextlib import suppress
from typing import Literal

import psutil

_PR_SET_PDEATHSIG = 1
_LONGEST_GAP_SECONDS = 1.0


class Watchdog:
    """Tells when a child process passes a limit on time or memory. Its owner asks often, and kills the child."""

    def __init__(self, pid: int, seconds: float, memory_bytes: int) -> None:
        self._seconds = seconds
        self._memory_bytes = memory_bytes
        self._process: psutil.Process | None = None
        with suppress(psutil.Error):  # It may have ended already.
            self._process = psutil.Process(pid)
        self.restart_clock()

    def restart_clock(self) -> None:
        """Give the child its whole time again, as when it has reported progress."""
        self._elapsed = 0.0
        self._looked_at = time.monotonic()

    def limit_passed(self) -> Literal["time", "memory"] | None:
        """The limit that the child has passed, if any."""
        now = time.monotonic()
        # Capped, because time during which the parent too was frozen is not the child's.
        self._elapsed += min(now - self._looked_at, _LONGEST_GAP_SECONDS)
        self._looked_at = now
        if self._elapsed > self._seconds:
            return "time"
        with suppress(psutil.Error):
            if self._process and self._process.memory_info().rss > self._memory_bytes:
                return "memory"
        return None


def die_with_parent(parent: int, *, gracefully: bool = False) -> None:
    """End this process when `parent` ends, even by kill -9: at once, or by SIGTERM if it has to clean up.

    Linux does so when the *thread* that started this process ends, so that thread must outlive it.
    """
    number = signal.SIGTERM if gracefully or sys.platform == "win32" else signal.SIGKILL
    if sys.platform == "linux":
        # The kernel does this even while the process hangs in C code.
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, number)

    def watch() -> None:
        with suppress(psutil.NoSuchProcess):
            process = psutil.Process(parent)
            while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                time.sleep(1)
        os.kill(os.getpid(), number)

    # The parent may have ended before the kernel was asked, or have started this process through a launcher.
    if sys.platform != "linux" or os.getppid() != parent:
        threading.Thread(target=watch, daemon=True).start()
