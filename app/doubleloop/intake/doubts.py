"""Warn of what would spoil a result, before any time is spent."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from doubleloop.errors import listed, quoted
from doubleloop.intake.leaks import giving_away
from doubleloop.protocol.arrays import Array, Floats
from doubleloop.protocol.problem import Problem, target_names
from doubleloop.protocol.table import Column, Table
from doubleloop.spec.base import Notice
from doubleloop.spec.experiment import Roles

_TINY_CLASS = 5
_BLOCK_CELLS = 500_000
# Leaks are looked for in a sample of the rows.
_SAMPLE_ROWS = 5000
_ORIGIN_WORDS = re.compile(
    r"(?i:(\w+[ _.-])?(patient|subject|subj|participant|person|individual|donor|speaker|animal|mouse|family|household"
    r"|clinic|hospital|site|cent(er|re)|lab|batch|plate|scanner|study|cohort|school|origin)"
    r"[ _.-]?(id|no\.?|nr\.?|num|number|name|code|#)?|(.*[ _.-])?id)|.*[a-z](Id|ID)"
)


def doubts_about(table: Table, roles: Roles, problem: Problem | None) -> list[Notice]:
    taken = {*target_names(roles), roles.origin, *(roles.exclude or ())}
    free = [column for column in table.columns if column.name not in taken]
    notices = [*_infinite(free), *_of_values(table, free, problem)]
    for column in [column for column in free if column.type == "categorical"][:50]:
        notices += _similar("categories", f"values of {quoted(column.name)}", table.coded(column).levels)
    if roles.origin is None:
        notices += _undeclared_origins(table, free)
    if problem is not None:
        notices += [*_of_labels(problem), *_lone_origins(roles, problem)]
    return notices


def _infinite(columns: Sequence[Column]) -> Iterator[Notice]:
    places = [f"{c.name}, row {c.first_infinite_row}" for c in columns if c.first_infinite_row is not None]
    if places:
        message = f"Infinite values cannot be trained on; the first are in {listed(places)}. Exclude those columns, "
        yield Notice(code="infinite_values", message=message + 'or upload with missing={"*": ["inf", "-inf"]}.')


def _blocks(table: Table, columns: Sequence[Column]) -> Iterator[tuple[Sequence[Column], Floats]]:
    """A few columns at a time, as rows of numbers or codes."""
    step = max(_BLOCK_CELLS // table.rows, 1)
    for start in range(0, len(columns), step):
        block = columns[start : start + step]
        held = table.holding(block)
        yield block, np.array([held.numbers(c) if c.type == "numeric" else held.coded(c).codes for c in block], float)


def _of_values(table: Table, columns: Sequence[Column], problem: Problem | None) -> Iterator[Notice]:
    random = np.random.RandomState(0)
    rows = np.arange(table.rows) if problem is None else problem.rows
    if len(rows) == 0:
        return
    sample = None if problem is None else problem.subset(random.permutation(len(rows))[:_SAMPLE_ROWS])
    constant, leaking, fingerprints = list[str](), list[Column](), np.zeros(table.rows, np.uint64)
    for block, values in _blocks(table, [column for column in columns if column.feature or column.type == "numeric"]):
        used = np.array([column.feature for column in block])
        same = np.fmin.reduce(values, axis=1) == np.fmax.reduce(values, axis=1)
        constant += [column.name for column, flat in zip(block, same & used, strict=True) if flat]
        fingerprints += _mixed(values if used.all() else values[used], random)
        if sample is not None:
            categorical = np.array([column.type != "numeric" for column in block])
            found = giving_away(values[:, sample.rows], categorical, sample, len(columns))
            leaking += [block[index] for index in np.flatnonzero(found).tolist()]
    for feature, advice in (
        (True, "If it is known only once the answer is, exclude it: every score would be too good."),
        (False, "It is already left out of the features. Keep it so."),
    ):
        if names := [column.name for column in leaking if column.feature == feature]:
            yield Notice(code="label_leak", message=f"The column {listed(names)} alone gives the target away. {advice}")
    if constant:
        yield Notice(
            code="constant_columns", message=f"These columns have one value, and tell nothing: {listed(constant)}."
        )
    if any(column.feature for column in columns):
        yield from _duplicates(fingerprints[rows], rows, problem, random)


def _mixed(values: Floats, random: np.random.RandomState) -> Array:
    """A 64-bit hash of each table row."""
    bits = (values + 0.0).view(np.uint64)
    bits ^= bits >> np.uint64(32)
    bits *= random.randint(0, 2**63, (len(values), 1), np.uint64) * np.uint64(2) + np.uint64(1)
    bits ^= bits >> np.uint64(29)
    return np.asarray(bits.sum(axis=0))


def _duplicates(keys: Array, rows: Array, problem: Problem | None, random: np.random.RandomState) -> Iterator[Notice]:
    if problem is not None:
        keys = keys + _mixed(np.array(problem.y.reshape(len(rows), -1).T, float, order="C"), random)
    ordered = np.sort(keys)
    if not (ordered[1:] == ordered[:-1]).any():
        return
    _, first, inverse = np.unique(keys, return_index=True, return_inverse=True)
    original, groups = first[inverse], None if problem is None else problem.groups
    # Copies within one origin stay on one side.
    copies = np.flatnonzero(original != np.arange(len(keys)) if groups is None else groups[original] != groups)
    if len(copies):
        count = "1 row repeats" if len(copies) == 1 else f"{len(copies)} rows repeat"
        yield Notice(
            code="duplicate_rows",
            message=f"{count} an earlier one{'' if groups is None else ' of another origin'}, as row "
            f"{rows[copies[0]]} repeats row {rows[original[copies[0]]]}. If they are copies rather than coincidence, "
            "remove them: a copy in training makes its test row too easy.",
        )


def _undeclared_origins(table: Table, columns: Sequence[Column]) -> Iterator[Notice]:
    named = [column for column in columns if _ORIGIN_WORDS.fullmatch(column.name)]
    worded = [column for column in columns if column.type in ("categorical", "text")]
    found = []
    for column in list(dict.fromkeys(named + worded))[:100]:
        if column.type == "date" or (column.type == "numeric" and np.nansum(table.numbers(column) % 1)):
            continue
        coded = table.labels(column) if column.type == "numeric" else table.coded(column)
        count, present = len(coded.levels), table.rows - column.missing
        in_blocks = count >= 8 and np.count_nonzero(np.diff(coded.codes)) < 1.2 * count and count <= present / 2
        # A "patient" column of yes and no, or a "site" of left and right, is a measurement.
        if in_blocks or (column in named and 3 <= count <= 0.9 * present):
            found.append(
                f"{quoted(column.name)} has {count} values that rows share. If they belong together, give it as origin."
            )
        elif column.type == "text" and (separator := _common_stem(coded.levels)):
            found.append(
                f"Rows share the start of {quoted(column.name)}, as in {listed(coded.levels[:2])}. If those belong "
                f"together, give it as origin, with origin_separator {separator!r}."
            )
    for message in found[:5]:
        yield Notice(code="undeclared_origin", message=f"{message} Otherwise scores may be too good.")


def _lone_origins(roles: Roles, problem: Problem) -> Iterator[Notice]:
    if problem.origins and len(problem.origins.levels) == len(problem.y) > 1:
        separator = _common_stem(problem.origins.levels)
        remedy = f"If its start tells whose row it is, give origin_separator {separator!r}." if separator else ""
        message = f"Every row has its own {quoted(roles.origin)}, so that origin keeps no rows together."
        yield Notice(code="lone_origins", message=f"{message} {remedy or 'If some belong together, name another.'}")


def _common_stem(levels: Sequence[str]) -> str | None:
    for separator in "_-./":
        parts = [level.rpartition(separator) for level in levels[:5000]]
        if (
            all(stem and len(end) <= 8 for stem, _, end in parts)
            and 3 <= len({p[0] for p in parts}) <= len(parts) / 1.8
        ):
            return separator
    return None


def _of_labels(problem: Problem) -> Iterator[Notice]:
    counts = problem.class_counts().tolist()
    if tiny := [f"{label} ({n})" for label, n in zip(problem.classes, counts, strict=True) if n < _TINY_CLASS]:
        message = f"These classes have fewer than {_TINY_CLASS} rows, too few to learn or measure: {listed(tiny)}."
        yield Notice(code="tiny_classes", message=f"{message} Merge or remove them, or read their scores with care.")
    yield from _similar("labels", "labels", problem.classes)
    yield from _similar("origins", "origins", problem.origins.levels if problem.origins else [])


def _similar(kind: str, what: str, names: Sequence[str]) -> Iterator[Notice]:
    alike = defaultdict(list)
    for name in names:
        alike["".join(unicodedata.normalize("NFKC", name).split()).casefold().removesuffix(".")].append(name)
    if groups := [" / ".join(group) for group in alike.values() if len(group) > 1]:
        message = f"These {what} differ only by case or spacing, and are kept apart: {listed(groups)}."
        yield Notice(code=f"similar_{kind}", message=f"{message} If they are the same, correct the file.")
