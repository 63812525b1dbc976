"""One dataset as one experiment uses it: its table, its problem and its splits."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from copy import copy
from functools import cached_property
from typing import Self, cast

from doubleloop.data.deriving.history import DerivedFrom
from doubleloop.data.sample_ids import sample_ids
from doubleloop.data.table import Coded, Table
from doubleloop.experiment.spec import DatasetEntry
from doubleloop.methods.columns import as_seen_by, as_seen_by_any
from doubleloop.methods.members import member_positions
from doubleloop.methods.spec import ResolvedMethod
from doubleloop.resampling.base import Resampling
from doubleloop.resampling.checks import holds_one_class, too_many_of_one_class
from doubleloop.resampling.spec import SplitSpec, load
from doubleloop.resampling.splits import SplitFacts, Splits
from doubleloop.resampling.splitters import inner_folds
from doubleloop.spec.base import Notice
from doubleloop.stages.track import Track, tracks_of
from doubleloop.tasks import TASKS
from doubleloop.tasks.problem import Problem


class Entry(ABC):
    """One dataset of an experiment. A subclass says where its parts come from, and each is loaded when first needed."""

    def __init__(self, index: int, spec: DatasetEntry, methods: Sequence[ResolvedMethod], seed: int) -> None:
        """`spec` is resolved: it has its task, its metrics and both its loops."""
        assert spec.task is not None
        self.index = index
        self.spec = spec
        self.methods = methods
        self.seed = seed
        self.name = spec.name or ""
        self.task = TASKS[spec.task]
        self.metrics = spec.metrics or []
        self.outer = spec.outer or SplitSpec()
        self.inner = spec.inner or SplitSpec()
        self._by_method: dict[int, Self] = {}
        # Copies with other columns keep this, so that any of them can tell what another method sees.
        self._with_all_columns = self

    @abstractmethod
    def _load_table(self) -> Table: ...

    @abstractmethod
    def _load_problem(self) -> Problem: ...

    @abstractmethod
    def _load_splits(self) -> Splits: ...

    @abstractmethod
    def _load_facts(self) -> list[SplitFacts]: ...

    @property
    @abstractmethod
    def content_hash(self) -> str:
        """A hash that is equal for tables with the same values."""

    @property
    def reading_warnings(self) -> list[Notice]:
        """What the upload of its table warned of."""
        return []

    @property
    def derived_from(self) -> DerivedFrom | None:
        """How its table was made from an uploaded one, unless it is that."""
        return None

    @cached_property
    def table(self) -> Table:
        """The dataset's typed table."""
        return self._load_table()

    @cached_property
    def problem(self) -> Problem:
        """The rows in use, with their target, features and origins."""
        return self._load_problem()

    @cached_property
    def splits(self) -> Splits:
        """The outer splits."""
        return self._load_splits()

    @cached_property
    def facts(self) -> list[SplitFacts]:
        """The number and the sizes of each outer split that is run."""
        return self._load_facts()

    def folds(self, split: int) -> Splits:
        """The inner folds of a split, as positions within its training rows."""
        train, _ = self.splits[split]
        return inner_folds(self.problem.subset(train), self.inner, self.seed, split, self.table)

    @cached_property
    def resampling(self) -> Resampling:
        """The outer loop's way of dividing the rows, which knows what may be claimed from its splits."""
        return load(self.outer)

    @cached_property
    def tracks(self) -> list[Track]:
        """A track for each method."""
        return tracks_of(self.methods, self.task, self.metrics, self.seed, self.facts)

    @cached_property
    def sample_ids(self) -> Coded | None:
        """The lab's identifier of each row of the table, if it has named their column."""
        return None if self.spec.sample_id is None else sample_ids(self.table, self.spec.sample_id)

    @property
    def origin_count(self) -> int | None:
        """The number of origins, or None without an origin column."""
        return len(self.problem.origins.levels) if self.problem.origins else None

    @property
    def positive(self) -> str | None:
        """The positive class, or None where there is none."""
        return self.problem.positive_label

    @cached_property
    def categories(self) -> dict[str, list[str]]:
        """The levels of each categorical feature among the rows in use."""
        rows = self.problem.rows
        return {column.name: self.table.coded(column).take(rows).levels for column in self.problem.categorical}

    @cached_property
    def levels(self) -> list[list[str]]:
        """The levels of each categorical feature in the whole table, as the matrix of features numbers them."""
        return [self.table.coded(column).levels for column in self.problem.categorical]

    @cached_property
    def has_one_class_tests(self) -> bool:
        """Whether too many of the test sets hold only one class."""
        of_one_class = sum(holds_one_class(self.problem, self.splits[facts.split][1]) for facts in self.facts)
        return too_many_of_one_class(len(self.facts), of_one_class)

    def seen_by(self, method: int) -> Self:
        """This entry with only the columns that the method at this position may use."""
        if method not in self._by_method:
            whole = cast(Self, self._with_all_columns)
            members = [self.methods[position] for position in member_positions(self.methods[method], self.methods)]
            if members:
                problem = as_seen_by_any(members, whole.problem, whole.table)
            else:
                problem = as_seen_by(self.methods[method], whole.problem, whole.table)
            self._by_method[method] = whole if problem is whole.problem else whole.posing(problem)
        return self._by_method[method]

    def posing(self, problem: Problem) -> Self:
        """This entry with a problem that differs in its columns."""
        other = copy(self)
        for depends_on_columns in ("categories", "levels", "problem_key"):
            vars(other).pop(depends_on_columns, None)
        other.problem = problem
        return other
