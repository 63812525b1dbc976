"""Call a function in a process of its own, which may crash, hang or swell without harm to the service.

That process is `python -m doubleloop.apart PARENT_PID FOLDER`. Only it and its parent write and read the pickles, in
a private folder.
"""

import gc
import os
import pickle
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TypeVar, cast

from doubleloop.errors import NO_ROOM, DoubleloopError, TooLarge, Unavailable
from doubleloop.processes import Watchdog, die_with_parent

T = TypeVar("T")


class Crashed(Exception):
    """The process ended without an answer."""


def call_apart(function: Callable[[], T], seconds: float, memory_bytes: int, remedy: str) -> T:
    """The result of a function that reads a file and can be pickled. Past a limit, raises TooLarge with the remedy."""
    with TemporaryDirectory(prefix="doubleloop-") as folder:
        Path(folder, "request").write_bytes(pickle.dumps(function))
        command = [sys.executable, "-P", "-m", "doubleloop.apart", str(os.getpid()), folder]
        with subprocess.Popen(command, stdin=subprocess.DEVNULL) as process:
            try:
                _watch(process, seconds, memory_bytes, remedy)
            finally:
                process.kill()
        if process.returncode != 0:
            raise Crashed
        answer = pickle.loads(Path(folder, "answer").read_bytes())
    if isinstance(answer, MemoryError):
        raise TooLarge(f"Reading the file takes more memory than there is. {remedy}")
    if isinstance(answer, DoubleloopError):
        raise answer
    return cast(T, answer)


def _watch(process: subprocess.Popen[bytes], seconds: float, memory_bytes: int, remedy: str) -> None:
    watchdog = Watchdog(process.pid, seconds, memory_bytes)
    while process.poll() is None:
        passed = watchdog.limit_passed()
        if passed == "memory":
            raise TooLarge(f"Reading the file takes over {memory_bytes >> 20} MB. {remedy}")
        if passed == "time":
            raise TooLarge(f"Reading the file takes over {seconds:g} s. {remedy}")
        time.sleep(0.02)


def _answer(folder: Path) -> None:
    try:
        # Unpickling imports the libraries, which make many objects and little garbage.
        gc.disable()
        function = pickle.loads((folder / "request").read_bytes())
        gc.freeze()
        gc.enable()
        answer = function()
    except DoubleloopError as error:
        answer = error
    except MemoryError:
        answer = MemoryError()
    except OSError as error:
        if error.errno not in NO_ROOM:
            raise
        answer = Unavailable("The service's disk is full, and nothing was stored. Try again later.")
    (folder / "answer").write_bytes(pickle.dumps(answer))


if __name__ == "__main__":
    die_with_parent(int(sys.argv[1]))
    _answer(Path(sys.argv[2]))
