"""A trainer fits what its supervisor sends. `python -m doubleloop_worker.trainer PARENT_PID` runs one by itself."""

import gc
import os
import pickle
import sys
import time
from typing import BinaryIO

from doubleloop.processes import die_with_parent
from doubleloop.tasks.problem import Features, Problem
from doubleloop_worker.training.cells import compute
from doubleloop_worker.training.shortcuts.guards import warm_kernels
from doubleloop_worker.wire import Instruction, Report, Reporter


def prepare() -> None:
    """Load the kernels and freeze the heap, so that no fit's time includes that."""
    warm_kernels()
    gc.freeze()


def serve(parent: int, instructions: BinaryIO, reports: BinaryIO) -> None:
    """Fit the instructions and report on them, until they or the parent end."""

    def send(report: Report) -> None:
        pickle.dump(report, reports, pickle.HIGHEST_PROTOCOL)
        reports.flush()

    die_with_parent(parent)
    if hasattr(os, "nice"):
        os.nice(10)  # The API answers promptly while every core trains.
    send(Report({}, 0, last=False, kernels=warm_kernels()))
    held: dict[str, tuple[Problem, Features]] = {}
    while True:
        try:
            instruction: Instruction = pickle.load(instructions)
        except EOFError:
            return
        held = {key: held[key] for key in instruction.keep if key in held}
        if instruction.data is not None:
            held[instruction.problem_key] = instruction.data
        reporter = Reporter(send)
        started = time.perf_counter()
        problem, features = held[instruction.problem_key]
        for cell, outcome, ends_block in compute(
            instruction.batch, problem, features, instruction.memory_bytes, reporter.if_due
        ):
            reporter.outcomes[cell] = outcome
            if ends_block and time.perf_counter() - started > instruction.seconds:
                break
            if instruction.report_every_cell:
                reporter.now()
            else:
                reporter.if_due()
        reporter.now(last=True)


def main() -> None:
    """Serve on standard input and output."""
    # A library that prints must not write into the reports.
    reports = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    prepare()
    serve(int(sys.argv[1]), sys.stdin.buffer, reports)


if __name__ == "__main__":
    main()
