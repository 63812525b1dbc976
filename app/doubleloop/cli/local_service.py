"""A private service on a free port, for commands that need one only while they run."""

import os
import re
import signal
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from doubleloop.errors import Unavailable
from doubleloop.settings import environment_without_servers


@contextmanager
def local_service() -> Iterator[str]:
    """Run a service in a child process, on a temporary database, and yield its URL."""
    # On SIGTERM too, leave the blocks below, so that the folder with the user's data is removed.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    with TemporaryDirectory(prefix="doubleloop-") as folder, Path(folder, "log").open("wb") as log:
        program = [sys.executable, "-P", "-m", "doubleloop.cli.child_service", str(os.getpid())]
        command = [*program, "serve", "--port", "0", "--data-dir", folder]
        environment = environment_without_servers()
        with subprocess.Popen(command, env=environment, stdin=subprocess.DEVNULL, stdout=log, stderr=log) as process:
            url = _wait_for_url(process, Path(log.name))
            try:
                yield url
            finally:
                process.terminate()
                process.wait()


def _wait_for_url(process: subprocess.Popen[bytes], log: Path) -> str:
    """The address that the service logs once it listens. Raises Unavailable if it ends before that."""
    while True:
        if address := re.search(r"http://127\.0\.0\.1:\d+(?= )", log.read_text(errors="replace")):
            return address[0]
        if process.poll() is not None:
            raise Unavailable(f"The service did not start:\n{log.read_text(errors='replace')}")
        time.sleep(0.05)
