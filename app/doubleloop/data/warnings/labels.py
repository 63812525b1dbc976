"""Warnings about classes and categories."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from doubleloop.data.table import Column, Table
from doubleloop.data.warnings.subjects import cuts_of
from doubleloop.errors import listed, quoted
from doubleloop.spec.base import Notice
from doubleloop.spec.labels import MOST_INFERRED_CLASSES
from doubleloop.spec.roles import Roles
from doubleloop.tasks.problem import Problem

_TINY_CLASS = 5


def of_categories(table: Table, columns: Sequence[Column]) -> Iterator[Notice]:
    """Warnings of a feature's levels that differ only by case or spacing."""
    for column in [column for column in columns if column.type == "categorical"][:50]:
        yield from _similar("categories", f"values of {quoted(column.name)}", table.coded(column).levels)


def of_labels(roles: Roles, problem: Problem) -> Iterator[Notice]:
    """Warnings of a target with nothing to learn, of tiny classes, and of labels or origins that may be one."""
    if len(problem.y) == 0 or np.all(problem.y == problem.y[0]):
        holds = f"only {quoted(problem.named(problem.y[0]))}" if len(problem.y) else "no value"
        message = f"The target {quoted(roles.target)} holds {holds}, so there is nothing to learn, and an experiment"
        yield Notice(code="one_class", message=f"{message} on it will be of no use. Name another column, or add rows.")
        return
    counts = problem.class_counts().tolist()
    if tiny := [f"{label} ({n})" for label, n in zip(problem.classes, counts, strict=True) if n < _TINY_CLASS]:
        message = f"These classes have fewer than {_TINY_CLASS} rows, too few to learn or measure: {listed(tiny)}."
        advice = "Merge or remove them, or read their scores with care."
        remedy = None
        if len(tiny) > len(counts) / 2 and not roles.target_separator:
            remedy = _class_in_name(problem.classes)
        if remedy:
            advice = "If the class is the start of each name, give target_separator and target_parts."
        yield Notice(code="tiny_classes", message=f"{message} {advice}", remedy=remedy)
    # Where every class has such a twin, as among phonetic symbols, the case is meant.
    yield from _similar("labels", "labels", problem.classes, unless_most=len(counts) > 4 and not tiny)
    yield from _similar("origins", "origins", problem.origins.levels if problem.origins else [])


def _class_in_name(names: Sequence[str]) -> dict[str, Any] | None:
    few = [cut for cut in cuts_of(names) if cut.groups <= min(MOST_INFERRED_CLASSES, len(names) / 3)]
    return {"target_separator": few[-1].separator, "target_parts": few[-1].parts} if few else None


def _similar(kind: str, what: str, names: Sequence[str], *, unless_most: bool = False) -> Iterator[Notice]:
    alike = defaultdict(list)
    for name in names:
        alike["".join(unicodedata.normalize("NFKC", name).split()).casefold().removesuffix(".")].append(name)
    twins = [group for group in alike.values() if len(group) > 1]
    # A slip changes the first letter, or all of them.
    on_purpose = all(len(set(map(len, group))) == 1 and len({name[0] for name in group}) == 1 for group in twins)
    if twins and not (unless_most and on_purpose and sum(map(len, twins)) > len(names) / 2):
        message = f"These {what} differ only by case or spacing, and are kept apart: {listed(map(' / '.join, twins))}."
        yield Notice(code=f"similar_{kind}", message=f"{message} If they are the same, correct the file.")
