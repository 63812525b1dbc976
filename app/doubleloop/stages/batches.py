"""What a trainer is asked to do, and what it answers."""

from collections.abc import Container, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from doubleloop.arrays import Ints
from doubleloop.data.table import Table
from doubleloop.learners.recipes import Recipe
from doubleloop.tasks.metrics.base import Score
from doubleloop.tasks.outputs import Output

# An index into a batch's groups, and a candidate number.
CellId = tuple[int, int]
# What a cell leaves behind. A fit leaves its scores alone, its test predictions and its terms too, those predictions
# alone, the fitted model, or what the loss of each column costs. Two are the scores of a search with its winner's fit:
# on one split, or on several. One is such a fit's prediction for every row. An evaluation fits nothing.
Product = Literal[
    "scores",
    "predictions",
    "out_of_fold",
    "model",
    "importance",
    "tuned_score",
    "permuted_score",
    "refitted_predictions",
    "evaluation",
]

# How much of its inner cells' outputs a batch may send back, and a worker may hold.
MOST_SPARE_BYTES = 64 << 20


class ReversedRanking(UserWarning):
    """A calibration gives the lower probabilities to the rows that its model ranks higher."""


@dataclass(frozen=True)
class FitGroup:
    """Candidates to fit on the same rows, block by block, with the recipe of each."""

    train: Ints
    test: Ints
    blocks: list[list[int]]
    recipes: dict[int, Recipe]
    # By cell, what else sets it apart, for the products that need more than a recipe. It is JSON.
    details: dict[int, dict[str, Any]] = field(default_factory=dict)


@dataclass(frozen=True)
class Batch:
    """The fits of one unit."""

    groups: list[FitGroup]
    product: Product
    metrics: Sequence[str]
    seed: int
    shortcuts: bool
    # What this product needs besides.
    options: dict[str, Any] = field(default_factory=dict)
    # For a product whose trainer makes splits: the columns that those follow.
    table: Table | None = None
    # Data that `options` only name, such as a fitted model.
    inputs: object = None
    # Whether inner cells should leave their outputs too.
    wants_spare_outputs: bool = False

    def cells(self) -> list[CellId]:
        """The ids of its cells, in the order in which they are fitted."""
        return [(index, cell) for index, group in enumerate(self.groups) for block in group.blocks for cell in block]

    def without(self, finished: Container[CellId]) -> "Batch":
        """The rest of the batch. Its cells keep their ids."""
        groups = []
        for index, group in enumerate(self.groups):
            blocks = ([cell for cell in block if (index, cell) not in finished] for block in group.blocks)
            groups.append(replace(group, blocks=[block for block in blocks if block]))
        return replace(self, groups=groups)


@dataclass(frozen=True)
class Outcome:
    """What came of one cell: its scores and product, or an error."""

    scores: tuple[Score, ...] = ()
    error: str | None = None
    # What the fit warned of.
    notes: tuple[str, ...] = ()
    output: bytes | None = None
    # The columns that the fit kept, and their coefficients.
    terms: bytes | None = None
    # Whatever else its stage stores, by column.
    columns: dict[str, Any] = field(default_factory=dict)
    # An inner cell's output, which is not stored but may spare an out-of-fold cell its fit.
    spare: Output | None = field(default=None, compare=False)
