"""Warnings about rows that belong together, and are not kept together."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

import numpy as np

from doubleloop.data.table import Coded, Column, Table
from doubleloop.data.warnings.subjects import Cut, cuts_of, find_subjects
from doubleloop.errors import listed, quoted
from doubleloop.spec.base import Notice
from doubleloop.spec.roles import Roles, front_of
from doubleloop.tasks.problem import Problem

_ORIGIN_WORDS = re.compile(
    r"(?i:(\w+[ _.-])?(patient|subject|subj|participant|person|individual|donor|speaker|animal|mouse|family|household"
    r"|clinic|hospital|site|cent(er|re)|lab|batch|plate|scanner|study|cohort|school|origin)"
    r"[ _.-]?(id|no\.?|nr\.?|num|number|name|code|#)?|(.*[ _.-])?id)|.*[a-z](Id|ID)"
)
_MOST_IDENTIFIERS = 5


def of_origins(table: Table, roles: Roles, free: Sequence[Column], problem: Problem | None) -> Iterator[Notice]:
    """Warnings of an origin that is not declared, or is too fine. `free` holds the columns that have no role."""
    features = [column for column in free if column.feature]
    if roles.origin is None:
        yield from islice(_undeclared(table, free, features, problem), 5)
    elif problem is not None:
        yield from _too_fine(table, roles, features, problem)


def _undeclared(
    table: Table, columns: Sequence[Column], features: Sequence[Column], problem: Problem | None
) -> Iterator[Notice]:
    named = [column for column in columns if _ORIGIN_WORDS.fullmatch(column.name)]
    worded = [column for column in columns if column.type in ("categorical", "text")]
    searches = 0
    for column in list(dict.fromkeys(named + worded))[:100]:
        if column.type == "date" or (
            column.feature and column.type == "numeric" and np.nansum(table.numbers(column) % 1)
        ):
            continue
        coded = table.labels(column) if column.type == "numeric" else table.coded(column)
        count = len(coded.levels)
        present = table.rows - column.missing
        subjects = None
        if searches < _MOST_IDENTIFIERS and _are_identifiers(coded):
            searches += 1
            subjects = find_subjects(table, coded, [other for other in features if other != column], problem)
        in_blocks = count >= 8 and np.count_nonzero(np.diff(coded.codes)) < 1.2 * count and count <= present / 2
        # Rows without an origin would be refused.
        remedy: dict[str, Any] | None = None if column.missing else {"origin": column.name}
        if subjects and subjects.cut:
            cause = f"{_described(column.name, coded, subjects.cut)} Give it as origin, with {_fields(subjects.cut)}."
            if remedy:
                remedy |= _remedy(subjects.cut)
        elif column in named and not column.feature and 0.9 * present < count < present:
            repeated = coded.levels[int(np.bincount(coded.codes[coded.codes >= 0]).argmax())]
            cause = (
                f"{quoted(column.name)} repeats in {present - count:,} of its rows, as {quoted(repeated)} does. If "
                "such rows belong together, give it as origin."
            )
        # A "patient" column of yes and no, or a "site" of left and right, is a measurement.
        elif in_blocks or (column in named and 3 <= count <= 0.9 * present) or (subjects and subjects.shares_label):
            cause = (
                f"{quoted(column.name)} has {count} values that rows share. If they belong together, give it as origin."
            )
        else:
            continue
        yield Notice(code="undeclared_origin", message=f"{cause} Otherwise scores may be too good.", remedy=remedy)


def _are_identifiers(names: Coded) -> bool:
    """Whether the names are identifiers, rather than a few categories, or sentences and people's names."""
    sample = names.levels[:200]
    like_identifiers = [name for name in sample if re.search(r"\d", name) or " " not in name]
    return len(sample) >= 8 and len(like_identifiers) > 0.9 * len(sample)


def _too_fine(table: Table, roles: Roles, features: Sequence[Column], problem: Problem) -> Iterator[Notice]:
    assert roles.origin is not None and problem.origins is not None
    column = table.by_name[roles.origin]
    count = len(problem.origins.levels)
    names = table.labels(column)
    is_lone = count == len(problem.y) > 1
    subjects = find_subjects(table, names, features, problem)
    cut = subjects.cut if subjects else None
    if is_lone:
        cut = cut or next(
            (other for other in cuts_of(names.levels[:5000]) if 3 <= other.groups <= len(other.codes) / 1.8), None
        )
        advice = (
            f"If its start tells whose row it is, give {_fields(cut)}."
            if cut
            else "If some belong together, name another."
        )
        message = f"Every row has its own {quoted(roles.origin)}, so that origin keeps no rows together. {advice}"
        yield Notice(code="lone_origins", message=message, remedy=cut and _remedy(cut))
        return
    # Subjects resemble others of their site too, but a site has mixed labels.
    is_subject = subjects and (subjects.shares_label or (roles.origin_separator and not roles.origin_parts))
    if cut and is_subject and len({front_of(name, cut.separator, cut.parts) for name in names.levels}) < count:
        message = f"{_described(column.name, names, cut)} The {count} origins part them, so scores may be too good."
        yield Notice(code="origins_too_fine", message=f"{message} Give {_fields(cut)}.", remedy=_remedy(cut))


def _described(column: str, names: Coded, cut: Cut) -> str:
    fronts = dict.fromkeys(front_of(name, cut.separator, cut.parts) for name in names.levels)
    return (
        f"Rows that share the start of {quoted(column)}, such as {listed(islice(fronts, 2))}, resemble each other, "
        f"and seem to be of {len(fronts)} subjects."
    )


def _fields(cut: Cut) -> str:
    return f"origin_separator {cut.separator!r}" + (f" and origin_parts {cut.parts}" if cut.parts else "")


def _remedy(cut: Cut) -> dict[str, Any]:
    return {"origin_separator": cut.separator} | ({"origin_parts": cut.parts} if cut.parts else {})
