"""What every kind of resampling must provide."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Annotated, Any, ClassVar, Self

from pydantic import ConfigDict, Field

from doubleloop.arrays import Array, Ints
from doubleloop.data.table import Table
from doubleloop.errors import Invalid, listed
from doubleloop.resampling.splits import Draw, SplitFacts
from doubleloop.spec.base import Notice, Position, Request
from doubleloop.tasks.problem import Problem

INNER_FOLDS = 5

# The fields that a user gave, by name. None of them is None.
Asked = dict[str, Any]
# The seed of each repeat.
Seeds = Callable[[int], int | list[int]]


@dataclass(frozen=True)
class TrainingSet:
    """The training rows of an outer split, which the inner loop divides."""

    split: int
    problem: Problem
    # False if no method is tuned, or `only` leaves the split out.
    needs_folds: bool


@dataclass(frozen=True)
class Loop:
    """What a kind may look at to choose its defaults."""

    problem: Problem
    table: Table | None
    # For the inner loop. There is a training set for every outer split, so that running only some changes none.
    outer: "Resampling | None" = None
    training_sets: Callable[[], Iterable[TrainingSet]] = tuple
    # A kind adds its warnings about the defaults that it chose.
    notices: list[Notice] = field(default_factory=list)

    @property
    def is_inner(self) -> bool:
        """Whether this is the loop that tunes."""
        return self.outer is not None


@dataclass(frozen=True)
class Periods:
    """Where a split lies in time. A period is its first and last time, as the table spells them."""

    train: list[str]
    test: list[str]
    # Rows of the training period that are not trained on, because their origin is tested.
    left_out: int


class Resampling(Request, ABC):
    """A way to split rows, with every default filled in. Its fields are those that a spec may give it."""

    model_config = ConfigDict(frozen=True)

    kind: ClassVar[str]
    # Fields that choose this kind where a spec names none.
    implied_by: ClassVar[set[str]] = set()
    tests_single_rows: ClassVar[bool] = False
    # Whether only making the inner folds shows that they can be used, so that they are never left to the workers.
    is_checked_by_building: ClassVar[bool] = False
    # What to use where many test sets hold one class.
    for_mixed_test_sets: ClassVar[str] = 'stratified k-fold ("kind": "kfold") with few folds'
    # A clause on why no winner may be named on one dataset.
    why_no_winner: ClassVar[str | None] = None
    # A sentence on why the splits give no interval and no p-value.
    why_no_interval: ClassVar[str | None] = None
    # A clause on why no winner may be named across datasets, if two or more are split so.
    why_no_winner_across_datasets: ClassVar[str | None] = None

    only: Annotated[list[Position], Field(min_length=1)] | None = None

    @classmethod
    def resolve(cls, asked: Asked, loop: Loop) -> Self:
        """The resampling with these fields and its defaults. Raises Invalid if they do not suit the problem."""
        return cls.of(asked)

    @classmethod
    def of(cls, fields: Asked) -> Self:
        """The resampling with those of these fields that it has."""
        return cls(**{name: value for name, value in fields.items() if name in cls.model_fields})

    @abstractmethod
    def count(self, problem: Problem, table: Table | None) -> int:
        """The number of splits, without making them."""

    @abstractmethod
    def draws(self, problem: Problem, table: Table | None, seeds: Seeds, *, inner: bool) -> Iterator[Draw]:
        """The divisions of the rows, from which the splits follow."""

    @abstractmethod
    def describe(self, problem: Problem) -> str:
        """Words to follow "performance was measured by" in the methods paragraph."""

    def for_fewer_rows(self, training: Problem) -> Self:
        """This inner loop, with fewer folds if a shrunken training set cannot fill them."""
        return self

    def describe_splits(self, problem: Problem, table: Table, splits: Sequence[SplitFacts]) -> str:
        """Sentences for the methods paragraph on how the outer splits turned out, each followed by a space."""
        return ""

    def inner_defaults(self, asked: Asked) -> Asked:
        """Fields, `kind` among them, that this outer loop passes on to an inner loop that was asked for so."""
        return {}

    def inner_notices(self, inner: "Resampling") -> list[Notice]:
        """Warnings about tuning by that resampling within this one."""
        return []

    def check_feasible(self, problem: Problem, table: Table | None, subject: str) -> None:
        """Raises Invalid if these rows, which `subject` names, are too few to be split so."""
        if (count := problem.independent_count()) < 2:
            remedy = 'Add origins, or set "origin": null.' if problem.origins else "Add rows."
            raise Invalid.at((), f"{subject} has only {count} {unit_of(problem)}, which cannot be split. {remedy}")

    def check_split(self, name: str, problem: Problem, train: Ints, test: Ints) -> None:
        """Raises Invalid if this split cannot be used."""
        if len(train) == 0:
            raise Invalid.at((), f"{name} has no rows to train on. Use a column with two or more values.")

    def advise_on_one_class(self, problem: Problem, test: Ints, *, inner: bool) -> str:
        """How the refusal of a training set of one class ends, after "would train on the class ... alone"."""
        if held := problem.origin_names(test):
            return (
                f", as the origin {listed(held)} is held out. Add origins of the other classes, or split another way."
            )
        return ". Add rows of the other classes, or split another way."

    def notices(self, problem: Problem, fractions: Sequence[float], tested: Array, *, inner: bool) -> list[Notice]:
        """This kind's own warnings, from each split's test fraction and a mask of the rows that any split tests."""
        return []

    def final_model_notices(self, problem: Problem, splits: Iterable[tuple[Ints, Ints]]) -> list[Notice]:
        """Warnings for a model that is fitted on all rows, and whose performance these outer splits measured."""
        return []

    def periods(self, problem: Problem, table: Table | None) -> list[Periods]:
        """The periods of each split, or none if the splits do not follow time."""
        return []

    @property
    def tests_rows_again(self) -> bool:
        """Whether it draws its splits more than once, so that a row may be in several test sets."""
        return bool(getattr(self, "repeats", 1) > 1)

    def variance_ratio(self, splits: Sequence[SplitFacts]) -> float:
        """What Nadeau and Bengio's correction adds to 1/J for the overlap of these splits' training sets."""
        return sum(facts.test_rows for facts in splits) / sum(facts.train_rows for facts in splits)


def unit_of(problem: Problem) -> str:
    """The word for what a split places: "row" or "origin"."""
    return "row" if problem.origins is None else "origin"


def repeated(values: Iterable[object]) -> list[object]:
    """The values that occur more than once."""
    return [value for value, count in Counter(values).items() if count > 1]


def refuse_repeated(name: str, values: Iterable[object]) -> None:
    """Raises Invalid if the field of this name lists a value twice."""
    if repeats := repeated(values):
        raise Invalid.at(name, f"{name} lists {listed(repeats)} more than once. List each once.")


def fewer_inner_folds(folds: int, cause: str) -> list[Notice]:
    """A warning if the default number of inner folds had to be lowered."""
    message = f"The inner loop has {folds} folds, not {INNER_FOLDS}: {cause}."
    return [Notice(code="inner_folds_reduced", message=message)] if folds < INNER_FOLDS else []
