"""Find the subject at the front of longer identifiers, such as sub-06 in sub-06_task-rest_run-1.

Each cut is judged by the data: the rows of one subject resemble each other, and often share a label.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from doubleloop.arrays import Floats, Ints
from doubleloop.data.table import Coded, Column, Table
from doubleloop.spec.roles import front_of
from doubleloop.tasks.problem import Problem

_MOST_ROWS = 3000
_MOST_FEATURES = 50
_MOST_PARTS = 10
_SHUFFLES = 100
# In standard deviations of the shuffles.
_BEYOND_CHANCE = 3.5
_LEAST_LIKENESS = 0.1


@dataclass(frozen=True)
class Cut:
    """One way to group identifiers: by their first so many parts, or with None by all but the last."""

    separator: str
    parts: int | None
    # The group of each identifier.
    codes: Ints

    @property
    def groups(self) -> int:
        """The number of groups that the rows fall into."""
        return int(self.codes.max()) + 1


@dataclass(frozen=True)
class _Evidence:
    cut: Cut | None
    # The share of the variance that lies between groups, beyond chance; or 0 where chance explains it.
    likeness: float
    shares_label: bool


@dataclass(frozen=True)
class Subjects:
    """The grouping that the data support. `cut` is None where it is the identifiers as they stand."""

    cut: Cut | None
    shares_label: bool


def cuts_of(names: Sequence[str]) -> list[Cut]:
    """Each distinct grouping into two or more, from the finest to the coarsest."""
    sample = names[:: max(len(names) // 200, 1)]
    names_with = Counter(character for name in sample for character in set(name))
    separators = []
    for character, count in names_with.items():
        if count < len(sample) / 2 or not character.isprintable() or character.isdigit():
            continue
        if not character.isalpha() or len({name.count(character) for name in names[:500]}) == 1:
            separators.append(character)
    by_grouping: dict[bytes, list[Cut]] = defaultdict(list)
    # A letter can part them too, as in P01V2, but punctuation is the plainer way to say the same.
    separators.sort(key=lambda character: (character.isalpha(), character))
    for separator in separators[:12]:
        most_parts = min(max(name.count(separator) for name in names), _MOST_PARTS)
        for parts in [*range(1, most_parts + 1), None]:
            numbers: dict[str, int] = {}
            codes = np.array([numbers.setdefault(front_of(name, separator, parts), len(numbers)) for name in names])
            if "" not in numbers and 2 <= len(numbers) < len(names):
                by_grouping[codes.tobytes()].append(Cut(separator, parts, codes))

    def plainness(cut: Cut) -> tuple[bool, int]:
        return cut.separator.isalpha(), len(front_of(names[0], cut.separator, cut.parts))

    return sorted((min(same, key=plainness) for same in by_grouping.values()), key=lambda cut: -cut.groups)


def find_subjects(table: Table, names: Coded, features: Sequence[Column], problem: Problem | None) -> Subjects | None:
    """The grouping of the identifiers that the data support, if any. `names` holds one for each table row."""
    rows = np.arange(table.rows) if problem is None else problem.rows
    # The first in the order of the names, so that subjects stay whole.
    positions = np.argsort(names.codes[rows], kind="stable")
    positions = positions[names.codes[rows[positions]] >= 0][:_MOST_ROWS]
    names = names.take(rows[positions])
    y = None if problem is None else np.unique(problem.y[positions], axis=0, return_inverse=True)[1].ravel()
    classes = len(problem.classes) if problem is not None and problem.row_classes is not None else 0
    cuts = [cut for cut in cuts_of(names.levels) if max(3, 2 * classes) <= cut.groups <= len(positions) / 1.3]
    if not cuts:
        return None
    x = _ranks(table, features, rows[positions])
    if classes and y is not None:
        x -= _means(x, y)[y]  # Rows of one class resemble each other anyway.

    units: Ints = np.arange(len(positions))
    supported: list[_Evidence] = []
    candidates: list[Cut | None] = list(cuts)
    if len(names.levels) <= len(positions) / 1.3:
        candidates.insert(0, None)  # The identifiers as they stand.
    for cut in candidates:
        groups = names.codes if cut is None else cut.codes[names.codes]
        if len(np.unique(units * len(groups) + groups)) > units.max() + 1:
            continue  # It would part rows that are known to belong together.
        evidence = _Evidence(cut, _likeness(x, units, groups), y is not None and _shares_label(y, units, groups))
        if evidence.likeness or evidence.shares_label:
            units = groups
            supported.append(evidence)
    if not supported:
        return None
    # Sessions lie within a subject, and subjects within a site. The coarsest level that is about as clear as any wins.
    both = [level for level in supported if level.likeness and level.shares_label] or supported
    clearest = max(level.likeness for level in both)
    best = [level for level in both if level.likeness >= clearest / 2][-1]
    return Subjects(best.cut, best.shares_label)


def _ranks(table: Table, columns: Sequence[Column], rows: Ints) -> Floats:
    """The standardised ranks, rows by columns. They give every column the same say, whatever its outliers."""
    ranks = [np.zeros(len(rows))]
    for column in columns[:: max(len(columns) // _MOST_FEATURES, 1)]:
        values = (table.numbers(column) if column.type == "numeric" else table.coded(column).codes)[rows]
        _, inverse, counts = np.unique(values, return_inverse=True, return_counts=True)
        midranks = (np.cumsum(counts) - counts / 2)[inverse]
        ranks.append((midranks - midranks.mean()) / (midranks.std() or 1))
    return np.column_stack(ranks)


def _means(x: Floats, groups: Ints) -> Floats:
    return np.column_stack([np.bincount(groups, column) / np.bincount(groups) for column in x.T])


def _likeness(x: Floats, units: Ints, groups: Ints) -> float:
    """How much the units of one group resemble each other. Rows of one unit are known to, and so count as one."""
    group_of_unit = np.empty(units.max() + 1, int)
    group_of_unit[units] = groups
    points = _means(x, units)
    points -= points.mean(axis=0)
    total = float(np.square(points).sum())
    if total < 1e-9 or group_of_unit.max() + 1 == len(group_of_unit):
        return 0.0
    sizes = np.bincount(group_of_unit)
    random = np.random.RandomState(0)

    def share_between(grouping: Ints) -> float:
        return float(sizes @ np.square(_means(points, grouping)).sum(axis=1)) / total

    observed = share_between(group_of_unit)
    shuffled = [share_between(random.permutation(group_of_unit)) for _ in range(_SHUFFLES)]
    chance = float(np.mean(shuffled))
    likeness = (observed - chance) / (1 - chance)
    clear = observed - chance > _BEYOND_CHANCE * np.std(shuffled) and likeness >= _LEAST_LIKENESS
    return likeness if clear else 0.0


def _shares_label(y: Ints, units: Ints, groups: Ints) -> bool:
    """Whether nearly every group has one label, which units that were drawn by chance would not give."""
    count = groups.max() + 1
    mixed = len(np.unique(groups * (y.max() + 1) + y)) - count
    shares = np.bincount(y) / len(y)
    sizes = np.bincount(np.unique(np.column_stack([groups, units]), axis=0)[:, 0])
    by_chance = sum(
        times * np.log((shares**size).sum() + 1e-300)
        for size, times in zip(*np.unique(sizes, return_counts=True), strict=True)
    )
    return bool(mixed <= count // 10 and by_chance + 3 * mixed < np.log(0.01))
