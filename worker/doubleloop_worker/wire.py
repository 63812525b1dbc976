"""What a supervisor and its trainer say to each other. It is pickled: both ends are this package, on a private pipe."""

from dataclasses import dataclass

from doubleloop.stages.batches import Batch, CellId, Outcome
from doubleloop.tasks.problem import Features, Problem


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
