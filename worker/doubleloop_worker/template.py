"""The process that trainers are forked from: `python -m doubleloop_worker.template CHANNEL [--no-kernels]`.

It imports the libraries and loads the kernels once, so a trainer starts at once, and all share that memory. It fits
nothing else itself and has one thread, which keeps forking safe. It ends when its channel closes, and its trainers
with it.
"""

import gc
import os
import signal
import socket
import sys
import traceback
from contextlib import suppress
from typing import NoReturn

# The pipe on which each trainer's id, and later its exit code, is told.
_fates: dict[int, int] = {}


def _write_number(pipe: int, number: int) -> None:
    with suppress(BrokenPipeError):
        os.write(pipe, b"%d\n" % number)


def _reap(*_: object) -> None:
    with suppress(ChildProcessError):
        while True:
            child, status = os.waitpid(-1, os.WNOHANG)
            if child == 0:
                break
            if (pipe := _fates.pop(child, None)) is not None:
                _write_number(pipe, os.waitstatus_to_exitcode(status))
                os.close(pipe)


def _load(*, with_kernels: bool) -> None:
    # The imports make many objects and little garbage, so collecting meanwhile only slows the start.
    gc.disable()
    from doubleloop_worker import trainer
    from doubleloop_worker.training.shortcuts.guards import distrust_kernels

    if not with_kernels:
        distrust_kernels()
    trainer.prepare()
    gc.enable()


def _become_trainer(parent: int, instructions: int, reports: int, others: list[int]) -> NoReturn:
    from doubleloop_worker import trainer

    try:
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGCHLD])
        for descriptor in others:
            os.close(descriptor)
        trainer.serve(parent, os.fdopen(instructions, "rb"), os.fdopen(reports, "wb"))
    except BrokenPipeError:  # The service stopped while this trainer was starting.
        os._exit(1)
    except Exception:
        traceback.print_exc()
        os._exit(1)
    except SystemExit as exit:
        os._exit(exit.code if isinstance(exit.code, int) else 1)
    os._exit(0)


def main() -> None:
    """Fork a trainer for each message on the channel, which brings its three pipes."""
    channel = socket.socket(fileno=int(sys.argv[1]))
    template_pid = os.getpid()
    _load(with_kernels="--no-kernels" not in sys.argv)
    signal.signal(signal.SIGCHLD, _reap)
    while pipes := socket.recv_fds(channel, 1, 3)[1]:
        instructions, reports, fate = pipes
        # Until the child is on record.
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGCHLD])
        if (child := os.fork()) == 0:
            _become_trainer(template_pid, instructions, reports, [channel.detach(), fate, *_fates.values()])
        os.close(instructions)
        os.close(reports)
        _write_number(fate, child)
        _fates[child] = fate
        signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGCHLD])
    os._exit(0)


if __name__ == "__main__":
    main()
