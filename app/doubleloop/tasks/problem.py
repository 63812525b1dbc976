"""A learning problem: the targets, origins and features of the rows that have a target."""

import hashlib
import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Literal, TypeVar, cast

import numpy as np

from doubleloop.arrays import Array, Bools, Floats, Ints
from doubleloop.data.table import Coded, Column, Table
from doubleloop.portable.follow_up import entry_times
from doubleloop.spec.base import Notice

if TYPE_CHECKING:
    from doubleloop.tasks.base import Task

T = TypeVar("T")
Aggregate = Literal["mean", "vote"]


@dataclass(frozen=True)
class Problem:
    """The targets, origins and feature columns of a table's rows that have a target.

    A *position* indexes the arrays here, and `rows` maps it back to the table.
    """

    task: "Task"
    # The targets, as the task encodes them.
    y: Array
    classes: list[str]
    rows: Ints
    positive: int | None = None
    origins: Coded | None = None
    features: list[Column] = field(default_factory=list)
    notices: list[Notice] = field(default_factory=list)
    # Set where each origin gets one prediction before it is scored.
    aggregate: Aggregate | None = None
    # The features, by name, that are only regressed out of the others.
    confounds: frozenset[str] = frozenset()
    # The feature, by name, that only says which baseline hazard a row has.
    stratum: str | None = None
    # The features, by name, that no step drops or mixes with others, and that some estimators do not penalise.
    keep: frozenset[str] = frozenset()
    # The columns of each block that the experiment names.
    blocks: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    # How much each row counts, if they differ. All are above 0.
    weights: Floats | None = None
    # For a target with times: the time up to which predictions are judged.
    horizon: float | None = None
    # For a target with times: its value that marks an event.
    event: str | None = None
    # For a target with times: its values that mark a competing event.
    competing: tuple[str, ...] = ()
    # The table's rows that have a target, but left observation as they entered it.
    never_at_risk: tuple[int, ...] = ()
    _answers: dict[object, object] = field(default_factory=dict, init=False, compare=False, repr=False)

    @property
    def positive_label(self) -> str | None:
        """The name of the positive class, if there is one."""
        return None if self.positive is None else self.classes[self.positive]

    @property
    def shown_class(self) -> int:
        """The code of the class that risks are of, where there are two: the positive one, or else the second."""
        return 1 if self.positive is None else self.positive

    @property
    def risk_names(self) -> list[str]:
        """What a model can give risks of: each class or label, or the event by the horizon."""
        return self.classes if self.horizon is None else [self.event or ""]

    @property
    def shown_risk(self) -> int | None:
        """The place among `risk_names` of the one risk that matters, where there is one such."""
        if self.horizon is not None:
            return 0
        return self.shown_class if self.is_binary else None

    @property
    def is_binary(self) -> bool:
        """Whether each row has one of two classes."""
        return self.row_classes is not None and len(self.classes) == 2

    @property
    def row_classes(self) -> Ints | None:
        """Each row's class code, or None unless each row has exactly one class."""
        return self.task.row_classes(self.y)

    @property
    def labels(self) -> list[str]:
        """The labels of a multi-label target, each of which is predicted by itself. Other targets have none."""
        return self.classes if self.row_classes is None else []

    @property
    def times(self) -> Floats | None:
        """Each row's time to its event or its censoring, or None if the target has no times."""
        return self.task.truth_and_times(self.y)[1]

    @property
    def entries(self) -> Floats | None:
        """When each row came under observation, or None unless some rows enter late."""
        return None if self.times is None else entry_times(self.y)

    @property
    def takes_shortcuts(self) -> bool:
        """Whether the estimators' shortcuts suit its targets. They know of one kind of event, and no late entry."""
        return self.task.takes_shortcuts and not self.competing and self.entries is None

    @property
    def event_count(self) -> int | None:
        """How many rows had the event, or None if the target has no times."""
        events, times = self.task.truth_and_times(self.y)
        return None if times is None else int(np.count_nonzero(events == 1))

    @property
    def groups(self) -> Ints | None:
        """The code of each row's origin, or None without origins."""
        return None if self.origins is None else self.origins.codes

    @property
    def numeric(self) -> list[Column]:
        """The feature columns that hold numbers."""
        return [column for column in self.features if column.type == "numeric"]

    @property
    def categorical(self) -> list[Column]:
        """The feature columns that hold categories."""
        return [column for column in self.features if column.type != "numeric"]

    @property
    def columns(self) -> list[Column]:
        """The features in the order of the matrix."""
        return self.numeric + self.categorical

    @property
    def set_aside(self) -> frozenset[str]:
        """The features, by name, that are no predictors: the confounds, and the column of strata."""
        return self.confounds.union(filter(None, [self.stratum]))

    @property
    def places_of_keep(self) -> tuple[int, ...]:
        """The places of the kept columns among those that the encoder takes, which are all but that of the strata."""
        if not self.keep:
            return ()
        encoded = (column.name for column in self.columns if column.name != self.stratum)
        return tuple(place for place, name in enumerate(encoded) if name in self.keep)

    def columns_in(self, names: Sequence[str] | None) -> list[str]:
        """The names, with each block's replaced by those of its columns."""
        return [column for name in names or () for column in self.blocks.get(name, (name,))]

    def remembered(self, function: Callable[["Problem"], T]) -> T:
        """The function's value for this very problem, worked out only once."""
        if function not in self._answers:
            self._answers[function] = function(self)
        return cast(T, self._answers[function])

    def fingerprint(self) -> str:
        """A hash of all that gives stored positions and class codes their meaning."""
        names: list[object] = [self.task.name, self.classes, self.positive, self.origins and self.origins.levels]
        # Only where it is set, so that the fingerprints of earlier releases stand.
        names += filter(None, [self.aggregate, self.horizon])
        hasher = hashlib.sha256(json.dumps([*names, [column.name for column in self.features]]).encode())
        for array in (self.rows, self.y, self.groups, self.weights):
            hasher.update(b"" if array is None else array.astype("<f8").tobytes())
        return hasher.hexdigest()

    def named(self, value: Any) -> str | float | list[str]:
        """One row's target, true or predicted, as results show it."""
        return self.task.named(self.classes, value)

    def subset(self, positions: Ints) -> "Problem":
        """The problem of only the rows at these positions. Class and origin codes keep their meaning."""
        origins = self.origins and Coded(self.origins.codes[positions], self.origins.levels)
        weights = self.weights_at(positions)
        return replace(self, y=self.y[positions], rows=self.rows[positions], origins=origins, weights=weights)

    def weights_at(self, positions: Ints, *, origins_once: bool = False) -> Floats | None:
        """The weights of these rows, or None if all count alike. With `origins_once`, each origin's sum to 1."""
        weights = None if self.weights is None else self.weights[positions]
        if not origins_once or self.groups is None:
            return weights
        origin = np.unique(self.groups[positions], return_inverse=True)[1]
        return np.asarray((1 if weights is None else weights) / np.bincount(origin, weights)[origin])

    def cases(self, code: int, positions: Ints | slice = slice(None)) -> Bools:
        """Whether each of the rows at these positions has the class or label with this code."""
        y = self.y[positions]
        members, codes = self.task.memberships(y)
        is_case = np.zeros(len(y), dtype=bool)
        is_case[members[codes == code]] = True
        return is_case

    def class_counts(self, positions: Ints | slice = slice(None)) -> Ints:
        """For each class or label, the number of rows at these positions that have it."""
        return np.bincount(self.task.memberships(self.y[positions])[1], minlength=len(self.classes))

    def origin_names(self, positions: Ints | slice = slice(None)) -> list[str]:
        """The distinct origins of the rows at these positions; none without origins."""
        if self.origins is None:
            return []
        return [self.origins.levels[code] for code in np.unique(self.origins.codes[positions])]

    def independent_count(self) -> int:
        """The number of things that a split can place: origins, or else rows."""
        return len(self.y) if self.groups is None else len(np.unique(self.groups))

    def independent_class_counts(self) -> Ints:
        """For each class or label, the number of origins that have it; or of rows, without origins."""
        if self.groups is None or not self.classes:
            return self.class_counts()
        rows, classes = self.task.memberships(self.y)
        pairs = np.unique(self.groups[rows].astype(np.int64) * len(self.classes) + classes)
        return np.bincount(pairs % len(self.classes), minlength=len(self.classes))


@dataclass(frozen=True)
class Features:
    """A problem's feature matrix: numeric columns, and then the codes of categorical ones. NaN is missing in both."""

    matrix: Floats
    numeric: int
    needs_imputing: bool
    levels: list[list[str]] = field(default_factory=list)
    # The columns of the matrix that are only regressed out of the others.
    confounds: tuple[int, ...] = ()
    # The column of the matrix that holds the strata.
    stratum: int | None = None

    @property
    def encoded_columns(self) -> Ints:
        """The columns that the encoder takes: all but that of the strata."""
        return np.array([column for column in range(self.matrix.shape[1]) if column != self.stratum], np.intp)

    def only(self, columns: Sequence[int]) -> "Features":
        """These columns, in rising order, with none of them as a confound or as the strata."""
        levels = [self.levels[column - self.numeric] for column in columns if column >= self.numeric]
        return Features(self.matrix[:, columns], len(columns) - len(levels), self.needs_imputing, levels)


def features_of(table: Table, problem: Problem) -> Features:
    """Load the feature matrix of a problem's rows from its table."""
    table = table.holding(problem.features)
    numeric = problem.numeric
    categorical = [table.coded(column) for column in problem.categorical]
    matrix = np.empty((len(problem.rows), len(problem.features)))
    for index, column in enumerate(numeric):
        matrix[:, index] = table.numbers(column)[problem.rows]
    for index, coded in enumerate(categorical, len(numeric)):
        matrix[:, index] = coded.as_numbers()[problem.rows]
    confounds = tuple(index for index, column in enumerate(problem.columns) if column.name in problem.confounds)
    levels = [coded.levels for coded in categorical]
    has_gaps = any(column.missing for column in numeric)
    return Features(matrix, len(numeric), has_gaps, levels, confounds, place_of_stratum(problem))


def place_of_stratum(problem: Problem) -> int | None:
    """Which column of the problem's matrix holds its strata, if one does."""
    return next((index for index, column in enumerate(problem.columns) if column.name == problem.stratum), None)
