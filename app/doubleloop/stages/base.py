"""What a stage is, and what it may ask of the database."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Protocol

from doubleloop.arrays import Ints
from doubleloop.data.table import Table
from doubleloop.learners import catalogue
from doubleloop.resampling.spec import SplitSpec
from doubleloop.resampling.splits import Splits
from doubleloop.stages.batches import CellId, FitGroup, Outcome, Product, ReversedRanking
from doubleloop.stages.track import Track
from doubleloop.tasks.problem import Problem
from doubleloop.tuning.base import Round
from doubleloop.tuning.selection import InnerScores


class SearchRecords(Protocol):
    """What a search needs to know and to keep, for one track."""

    @property
    def problem(self) -> Problem:
        """The dataset's rows and targets."""

    def sides(self, split: int) -> tuple[Ints, Ints]:
        """The training and the test positions of a split."""

    def folds(self, split: int) -> Splits:
        """A split's inner folds, as positions within its training rows."""

    def inner_scores(self, split: int, candidates: range, folds: int) -> InnerScores:
        """The finished inner cells of these candidates."""

    def rounds(self, split: int) -> list[Round]:
        """The rounds that an adaptive tuner has proposed for a split."""

    def store_round(self, split: int, number: int, proposed: Round) -> Round:
        """Gives the stored round, which is another worker's if that one was first."""


class Records(SearchRecords, Protocol):
    """What is stored about one track of one job."""

    def of_method(self, position: int) -> "Records":
        """The records of another method on the same dataset."""

    def outer_outcome(self, split: int) -> Outcome:
        """A split's finished outer cell, with `inner_score` and `params` among its columns."""

    def out_of_fold(self, split: int) -> list[Outcome]:
        """A split's finished out-of-fold cells, in the order of the folds."""

    def missing_codes(self) -> dict[str, list[str]]:
        """What stands for a missing value in each feature."""

    def loops(self) -> tuple[SplitSpec, SplitSpec, Table]:
        """The outer and the inner loop, and a table in memory with only the columns that they split by."""

    def validation(self, dataset: str) -> object:
        """What a trainer needs to score this track's final model on the dataset with this id. Raises NotFound."""


@dataclass
class Work:
    """The fits of a range of cells."""

    metrics: Sequence[str]
    groups: list[FitGroup] = field(default_factory=list)
    # For each group, the columns that say where its cells belong.
    places: list[dict[str, Any]] = field(default_factory=list)
    # Cells that need no fit, such as those without a winner.
    outcomes: dict[CellId, Outcome] = field(default_factory=dict)
    # What else the trainer needs. It is JSON, and part of what makes two cells the same.
    options: dict[str, Any] = field(default_factory=dict)
    table: Table | None = None
    # Data that `options` only name, such as a fitted model.
    inputs: object = None
    # Whether a later stage will want some of these fits' outputs.
    wants_spare_outputs: bool = False


class Stage(ABC):
    """One kind of cell of a track: which exist, when they are ready, what one computes, and how it is stored.

    The cells have a fixed order, and a *position* counts along it. The stage is done when all are committed.
    """

    name: ClassVar[str]
    product: ClassVar[Product]
    # The SQL table of its cells, and those of its columns that `outcome_in` reads.
    table: ClassVar[str]
    outcome_columns: ClassVar[tuple[str, ...]]
    # False if its cells only put others together, which takes no time to speak of.
    fits: ClassVar[bool] = True

    def __init__(self, track: Track, options: Mapping[str, Any] | None = None) -> None:
        """The stage of one track. `options` are those of an analysis."""
        self.track = track
        self.options = options or {}

    @property
    @abstractmethod
    def cells(self) -> int:
        """How many cells it has."""

    @abstractmethod
    def ready(self, finished: Mapping[str, int]) -> int:
        """How many cells can be computed, given how many are committed at the front of each of the track's stages."""

    def followed_methods(self) -> list[int]:
        """The positions of the methods whose tracks `ready` is asked about, in place of its own. The least counts."""
        return []

    @abstractmethod
    def work(self, start: int, stop: int, records: Records) -> Work:
        """What it takes to compute a range of ready cells."""

    @abstractmethod
    def row_of(self, candidate: int, outcome: Outcome) -> dict[str, Any]:
        """The columns that store a cell's outcome."""

    @abstractmethod
    def outcome_in(self, row: Mapping[Any, Any]) -> Outcome:
        """The outcome of a stored cell that did not fail, for reuse."""

    def distributions(self) -> set[str]:
        """The distributions whose version can change a cell, beyond the ones that every cell needs."""
        return catalogue.distributions_of(self.track.method, self.track.task)

    def group_size(self, position: int) -> int:
        """How many cells there are fitted on the same rows."""
        return 1

    def boundary(self, position: int, *, whole_group: bool) -> int:
        """The first position from this one on where a unit may end."""
        return position

    def warnings(self, outcome: Outcome) -> Iterator[tuple[str, str]]:
        """The code and the message of each thing about a cell that the user should know."""
        for note in outcome.notes:
            category, _, message = note.partition(": ")
            if category == ReversedRanking.__name__:
                yield "calibration_reversed_ranking", message
            else:
                yield "fit_warning", note
        for score in dict.fromkeys(outcome.scores):
            if score.reason and score.value is not None:
                yield "score_by_convention", score.reason
