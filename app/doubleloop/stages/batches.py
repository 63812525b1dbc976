"""What a trainer is asked to do, and what it answers."""

from dataclasses import dataclass, field, replace

from doubleloop.arrays import Ints
from doubleloop.learners.recipes import Recipe
from doubleloop.tasks.metrics.base import Score

# An index into a batch's groups, and a candidate number.
CellId = tuple[int, int]


class ReversedRanking(UserWarning):
    """A calibration gives the lower probabilities to the rows that its model ranks higher."""


@dataclass(frozen=True)
class FitGroup:
    """Candidates to fit on the same rows, block by block."""

    train: Ints
    test: Ints
    blocks: list[list[int]]


@dataclass(frozen=True)
class Batch:
    groups: list[FitGroup]
    recipes: dict[int, Recipe]
    metrics: list[str]
    seed: int
    # Outer cells keep their predictions.
    outer: bool
    shortcuts: bool
    # The cell's output is the fitted model itself, and nothing is scored.
    final: bool = False
    # For a final model, which reads raw tables: what stands for a missing value in each feature.
    missing_codes: dict[str, list[str]] = field(default_factory=dict)

    def cells(self) -> list[CellId]:
        return [(index, cell) for index, group in enumerate(self.groups) for block in group.blocks for cell in block]

    def without(self, finished: "set[CellId] | dict[CellId, Outcome]") -> "Batch":
        groups = []
        for index, group in enumerate(self.groups):
            blocks = ([cell for cell in block if (index, cell) not in finished] for block in group.blocks)
            groups.append(FitGroup(group.train, group.test, [block for block in blocks if block]))
        return replace(self, groups=groups)


@dataclass(frozen=True)
class Outcome:
    scores: tuple[Score, ...] = ()
    error: str | None = None
    # What the fit warned of.
    notes: tuple[str, ...] = ()
    output: bytes | None = None
