"""Pair the rows of two tables by their identifiers."""

import re
from dataclasses import dataclass

import numpy as np

from doubleloop.arrays import Ints
from doubleloop.data.table import Column, Table
from doubleloop.errors import Invalid, listed, quoted
from doubleloop.spec.base import Notice

_EXAMPLES = 3


@dataclass(frozen=True)
class Keys:
    """The row of each identifier in one table. A row without one is matched with none."""

    dataset: str
    table_rows: int
    rows: dict[str, int]

    @classmethod
    def of(cls, dataset: str, table: Table, column: Column, asked_at: str, *, loosely: bool) -> "Keys":
        """The column's identifiers. Raises Invalid if one is repeated."""
        identifiers = table.distinct(column)
        if loosely:
            identifiers = identifiers.relabel(plainest_spelling)
        known = np.flatnonzero(identifiers.codes >= 0)
        repeated = np.flatnonzero(np.bincount(identifiers.codes[known]) > 1)
        if len(repeated):
            places = table.lines.place(np.flatnonzero(identifiers.codes == repeated[0]))
            raise Invalid.at(
                asked_at,
                f"In {quoted(dataset)}, {quoted(column.name)} repeats {quoted(identifiers.levels[repeated[0]])}, in "
                f"{places}. A join needs one row for each identifier. Remove the repeats, or join on another column.",
            )
        keys = (identifiers.levels[code] for code in identifiers.codes[known].tolist())
        return cls(dataset, table.rows, dict(zip(keys, known.tolist(), strict=True)))

    def lacking_in(self, other: "Keys") -> list[str]:
        """Those of these identifiers that the other table does not have."""
        return [key for key in self.rows if key not in other.rows]


def plainest_spelling(key: str) -> str:
    """An identifier without what typing and spreadsheets change: its case, its spaces and its leading zeros."""
    return re.sub(r"(?<![\d.])0+(?=\d)", "", "".join(key.casefold().split()))


def paired(first: Keys, other: Keys) -> tuple[Ints, Ints, list[Notice]]:
    """The rows of both tables that share an identifier, in the first one's order, and the warnings on the rest.

    Raises Invalid if there are none.
    """
    shared = [key for key in first.rows if key in other.rows]
    near_misses = _near_misses(first, other)
    if not shared:
        examples = " and ".join(f"{quoted(each.dataset)} has {listed(each.rows, _EXAMPLES)}" for each in (first, other))
        remedy = near_misses[0].message if near_misses else "Name the columns of identifiers in on and other_on."
        raise Invalid.at("on", f"No identifier is in both tables: {examples}. {remedy}")
    unmatched = [*_unmatched(first, other, len(shared)), *_unmatched(other, first, len(shared))]
    first_rows = np.array([first.rows[key] for key in shared])
    other_rows = np.array([other.rows[key] for key in shared])
    return first_rows, other_rows, near_misses + unmatched


def _unmatched(keys: Keys, other: Keys, matched: int) -> list[Notice]:
    if keys.table_rows == matched:
        return []
    lacking = keys.lacking_in(other)
    causes = [listed(lacking, _EXAMPLES)] if lacking else []
    if without_key := keys.table_rows - len(keys.rows):
        causes.append(f"{without_key:,} without an identifier")
    message = (
        f"Left out for lack of a match in {quoted(other.dataset)}, {keys.table_rows - matched:,} of the "
        f"{keys.table_rows:,} rows of {quoted(keys.dataset)}: {', and '.join(causes)}."
    )
    return [Notice(code="unmatched_rows", message=message)]


def _near_misses(first: Keys, other: Keys) -> list[Notice]:
    by_plainest = {plainest_spelling(key): key for key in other.lacking_in(first)}
    pairs = [
        (key, by_plainest[plainest_spelling(key)])
        for key in first.lacking_in(other)
        if plainest_spelling(key) in by_plainest
    ]
    if not pairs:
        return []
    examples = "; ".join(f"{quoted(key)} and {quoted(twin)}" for key, twin in pairs[:_EXAMPLES])
    message = (
        f"Identifiers that differ only in case, spaces or leading zeros were not matched, {len(pairs):,} in all: "
        f"{examples}. If they name the same samples, join with ignore_spelling."
    )
    return [Notice(code="keys_nearly_match", message=message)]
