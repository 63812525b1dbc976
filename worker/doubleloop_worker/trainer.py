"""The trainer process: `python -m doubleloop_worker.trainer PARENT_PID`. It fits what its supervisor sends."""

import gc
import os
import pickle
import sys
import time
from typing import BinaryIO

from doubleloop.processes import die_with_parent

# Reports are batched, so that millisecond fits do not keep the supervisor busy.
_REPORT_SECONDS = 0.1


def _serve(instructions: BinaryIO, reports: BinaryIO) -> None:
    from doubleloop.stages.batches import CellId, Outcome
    from doubleloop.tasks.problem import Features, Problem
    from doubleloop_worker.training.cells import compute
    from doubleloop_worker.wire import Instruction, Report

    def send(report: Report) -> None:
        pickle.dump(report, reports, pickle.HIGHEST_PROTOCOL)
        reports.flush()

    gc.freeze()
    if hasattr(os, "nice"):
        os.nice(10)  # The API answers promptly while every core trains.
    send(Report({}, 0, last=False))
    held: dict[str, tuple[Problem, Features]] = {}
    while True:
        try:
            instruction: Instruction = pickle.load(instructions)
        except EOFError:
            return
        held = {key: held[key] for key in instruction.keep if key in held}
        if instruction.data is not None:
            held[instruction.problem_key] = instruction.data
        batch: dict[CellId, Outcome] = {}
        started = reported = time.perf_counter()
        for cell, outcome, ends_block in compute(
            instruction.batch, *held[instruction.problem_key], instruction.memory_bytes
        ):
            batch[cell], now = outcome, time.perf_counter()
            if ends_block and now - started > instruction.seconds:
                break
            if instruction.report_every_cell or now - reported > _REPORT_SECONDS:
                send(Report(batch, now - reported, last=False))
                batch, reported = {}, now
        send(Report(batch, time.perf_counter() - reported, last=True))


def main() -> None:
    """Fit the instructions from standard input and report on standard output, until the input or the parent ends."""
    die_with_parent(int(sys.argv[1]))
    # A library that prints must not write into the reports.
    reports = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    _serve(sys.stdin.buffer, reports)


if __name__ == "__main__":
    main()
