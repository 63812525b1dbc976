"""What a supervisor and its trainer say to each other. It is pickled: both ends are this package, on a private pipe."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field

from doubleloop.stages.batches import Batch, CellId, Outcome
from doubleloop.tasks.problem import Features, Problem

_REPORT_SECONDS = 0.1


@dataclass(frozen=True)
class Instruction:
    """A supervisor's message to its trainer: a batch to fit, with its data and limits."""

    batch: Batch
    problem_key: str
    # Sent only if the trainer does not hold it.
    data: tuple[Problem, Features] | None
    # The problems that the trainer goes on holding.
    keep: list[str]
    # After this long it stops at the end of a block.
    seconds: float
    report_every_cell: bool
    memory_bytes: int


@dataclass(frozen=True)
class Report:
    """A trainer's message to its supervisor: the cells finished since the last, their time, and whether it is done."""

    outcomes: dict[CellId, Outcome]
    seconds: float
    last: bool
    # Only in the first report, which says that the trainer is ready: whether each kernel is on.
    kernels: dict[str, bool] = field(default_factory=dict)


class Reporter:
    """Gathers a trainer's outcomes, so that millisecond fits do not keep the supervisor busy."""

    def __init__(self, send: Callable[[Report], None]) -> None:
        self._send = send
        self._sent_at = time.perf_counter()
        self.outcomes: dict[CellId, Outcome] = {}

    def now(self, *, last: bool = False) -> None:
        """Send what has been gathered. Even an empty report shows that no single fit is stuck."""
        outcomes = self.outcomes
        self.outcomes = {}
        now = time.perf_counter()
        self._send(Report(outcomes, now - self._sent_at, last))
        self._sent_at = now

    def if_due(self) -> None:
        """Send a report, unless one has just gone."""
        if time.perf_counter() - self._sent_at > _REPORT_SECONDS:
            self.now()
