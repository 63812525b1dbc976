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
from doubleloop.processes import die_with_parent
from doubleloop.settings import environment_without_servers


@contextmanager
def local_service() -> Iterator[str]:
    """Run a service in a child process, on a temporary database, and yield its URL."""
    # So that the folder, which holds the user's data, is removed then too.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    with TemporaryDirectory(prefix="doubleloop-") as folder, Path(folder, "log").open("wb") as log:
        command = [sys.executable, "-P", "-m", __name__, str(os.getpid()), "serve", "--port", "0", "--data-dir", folder]
        environment = environment_without_servers()
        with subprocess.Popen(command, env=environment, stdin=subprocess.DEVNULL, stdout=log, stderr=log) as process:
            while not (found := re.search(r"http://127\.0\.0\.1:\d+(?= )", Path(log.name).read_text(errors="replace"))):
                if process.poll() is not None:
                    raise Unavailable(f"The service did not start:\n{Path(log.name).read_text(errors='replace')}")
                time.sleep(0.05)
            try:
                yield found[0]
            finally:
                process.terminate()
                process.wait()


if __name__ == "__main__":
    from doubleloop.cli.main import main

    die_with_parent(int(sys.argv[1]), gracefully=True)
    main(sys.argv[2:])
