"""What a supervisor and its trainer say to each other. It is pickled: both ends are this package, on a private pipe."""

from dataclasses import dataclass

from doubleloop.protocol.jobs import CellId, Job, Outcome
from doubleloop.protocol.problem import Features, Problem


@dataclass(frozen=True)
class Order:
    job: Job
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
    outcomes: dict[CellId, Outcome]
    seconds: float
    last: bool
