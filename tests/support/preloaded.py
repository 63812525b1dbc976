"""What the fork server loads, and what its forks then do. Only `support.forking` uses this."""

import multiprocessing
import os
import runpy
import socket
import sys
from importlib import import_module

from doubleloop.cli.main import main
from doubleloop.settings import environment_without_servers
from doubleloop_worker import launching, template, trainer
from doubleloop_worker.versions import versions
from support.forking import Fork

# The commands and the trainers import these when they need them.
LATER = [
    "celery.apps.worker",
    "doubleloop.api.app",
    "doubleloop.cli.serving",
    "doubleloop.client",
    "doubleloop.dashboard.app",
    "doubleloop_worker.cluster",
    "doubleloop_worker.embedded",
    "optuna",
    "psycopg",
    "skops.io",
    "uvicorn",
]
PATH = list(sys.path)

for name in LATER:
    import_module(name)
versions()
trainer.prepare()


def run(arguments, stdout, stderr, environment, folder):
    for descriptor, name in (1, stdout), (2, stderr):
        with open(name, "ab") as file:
            os.dup2(file.fileno(), descriptor)
    os.environ.clear()
    os.environ.update(environment)
    os.chdir(folder)
    sys.path[:] = PATH  # multiprocessing gives it that of pytest.
    if arguments[0].endswith(".py"):
        sys.argv[:] = arguments
        sys.path.insert(0, folder)
        runpy.run_path(arguments[0], run_name="__main__")
        return
    if arguments[0] in ("serve", "worker"):
        _fork_template()
    main(arguments, prog_name="doubleloop")


def _fork_template():
    """Now, while there is one thread. If this template dies, the worker starts the next as it always does."""
    ours, theirs = socket.socketpair()
    with theirs:
        process = multiprocessing.get_context("fork").Process(target=_be_template, args=(theirs, ours), daemon=True)
        launching._TEMPLATE._running = (Fork(process), ours)


def _be_template(channel, other_end):
    other_end.close()
    os.setpgid(0, 0)
    kept = environment_without_servers() | dict.fromkeys(launching._ONE_THREAD, "1")
    os.environ.clear()
    os.environ.update(kept)
    sys.argv[1:] = [str(channel.detach())]
    template.main()
