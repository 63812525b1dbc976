"""A private service on a free port, for commands that need one only while they run."""

import os
import re
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from doubleloop.errors import Unavailable


@contextmanager
def local_service() -> Iterator[str]:
    """Its URL."""
    shared = ("DOUBLELOOP_DATABASE_URL", "DOUBLELOOP_BROKER_URL")
    environment = {name: value for name, value in os.environ.items() if name not in shared}
    with TemporaryDirectory(prefix="doubleloop-") as folder, Path(folder, "log").open("wb") as log:
        command = [sys.executable, "-P", "-m", "doubleloop", "serve", "--port", "0", "--data-dir", folder]
        process = subprocess.Popen(command, env=environment, stdout=log, stderr=log)
        try:
            while not (found := re.search(r"http://127\.0\.0\.1:\d+(?= )", Path(log.name).read_text(errors="replace"))):
                if process.poll() is not None:
                    raise Unavailable(f"The service did not start:\n{Path(log.name).read_text(errors='replace')}")
                time.sleep(0.05)
            yield found[0]
        finally:
            process.terminate()
            process.wait()
