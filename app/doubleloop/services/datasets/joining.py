"""Join another dataset to a derivation: its rows by identifier, and its roles and ways of reading."""

from dataclasses import replace
from typing import Any

from pydantic import Field

from doubleloop.data.deriving.copying import are_equal
from doubleloop.data.deriving.history import Step
from doubleloop.data.deriving.joining import Keys, paired
from doubleloop.data.table import Column
from doubleloop.data.values.missing import MissingCodes
from doubleloop.errors import Invalid, listed, quoted, unknown
from doubleloop.services.datasets.derivation import Derivation, Part
from doubleloop.spec.base import ColumnName, Name, Notice, Request
from doubleloop.spec.roles import Roles, role_names

# A dataset takes the other's roles a group at a time, where it has none of that group itself.
_ROLE_GROUPS = (
    ("target", "target_separator", "target_parts", "positive", "task", "time", "horizon", "competing", "entry"),
    ("origin", "origin_separator", "origin_parts"),
    ("row_weight",),
)


class Join(Request):
    """Another dataset, whose columns are added to the rows that have the same identifier. The rest are left out."""

    dataset: Name = Field(description="Its id or its name.")
    on: ColumnName = Field(description="The column of identifiers.")
    other_on: ColumnName | None = Field(
        None, description="The other table's. Default: that of the same name, or else its sample_id."
    )
    ignore_spelling: bool = Field(
        False, description="Whether to match identifiers that differ only in case, spaces or leading zeros."
    )


def joined(parent: Part, other: Part, join: Join) -> Derivation:
    """The derivation with the columns of both, and only the rows that both have. Raises Invalid."""
    other_on = join.other_on or (join.on if join.on in other.table.by_name else other.roles.sample_id or join.on)
    parent_rows, other_rows, notices = paired(
        _keys(parent, join.on, "on", loosely=join.ignore_spelling),
        _keys(other, other_on, "other_on", loosely=join.ignore_spelling),
    )
    parent = replace(parent, rows=parent_rows)
    other = replace(other, rows=other_rows)
    set_aside = _set_aside(parent, other, other_on)
    other = replace(other, set_aside=set_aside)
    if renamed := [name for name in set_aside.values() if name]:
        message = "Both tables have columns of one name with different values. The second table's are no features, as"
        notices.append(Notice(code="columns_differ", message=f"{message} {listed(renamed)}. Check which is right."))
    step = Step(
        kind="unmatched",
        removed=parent.table.rows - len(parent_rows),
        joined=other.dataset.name,
        other_unmatched=other.table.rows - len(other_rows),
    )
    of_other = [notice.about(f"In {quoted(other.dataset.name)}") for notice in other.reading_notices(other_on)]
    return Derivation(
        [parent, other],
        _roles(parent, other, join.on),
        _read_as(parent, other),
        [*notices, *parent.reading_notices(join.on), *of_other],
        [step],
    )


def _keys(part: Part, name: str, field: str, *, loosely: bool) -> Keys:
    dataset = part.dataset.name or ""
    column = part.table.by_name.get(name)
    if column is None:
        raise Invalid.at(field, f"In {quoted(dataset)}: {_where_to_look(part, name, field)}")
    return Keys.of(dataset, part.table, column, field, loosely=loosely)


def _where_to_look(part: Part, name: str, field: str) -> str:
    if part.dataset.description["read_as"].get("row_names"):
        cause = f"There is no column {quoted(name)}. The first column had no heading, and was dropped as row names."
        return f"{cause} If those are the identifiers, upload it with row_names=false, and give col1 as {field}."
    # Among thousands of genes, the identifiers are the column that is no feature.
    unused: list[Column] = [column for column in part.table.columns if not column.feature]
    if unused:
        return f"There is no column {quoted(name)}. Give {field}, such as {listed((c.name for c in unused), 3)}."
    return unknown("column", name, part.table.by_name)


def _set_aside(parent: Part, other: Part, other_on: str) -> dict[str, str | None]:
    """The other's identifiers are left out, and so is a column that says the same in both. One that differs stays."""
    set_aside: dict[str, str | None] = {other_on: None}
    taken = {*parent.table.by_name, *other.table.by_name}
    for name in other.table.by_name:
        if name not in parent.table.by_name or name == other_on:
            continue
        set_aside[name] = None
        if not are_equal([parent.table, other.table], name, [parent.rows, other.rows]):
            new_name = f"{name} ({other.dataset.name})"
            while new_name in taken:
                new_name += "'"
            set_aside[name] = new_name
    return set_aside


def _roles(parent: Part, other: Part, key: str) -> Roles:
    """The parent's roles, and the other's where it has none. What was no feature in either stays so."""
    roles = parent.roles
    of_other = other.roles
    # Its identifiers live on in the parent's column.
    other_key = next(iter(other.set_aside))
    for group in _ROLE_GROUPS:
        if getattr(roles, group[0]) is None:
            given = {role: getattr(of_other, role) for role in group}
            roles = roles.model_copy(update=given | ({group[0]: key} if given[group[0]] == other_key else {}))
    if roles.sample_id is None and key not in role_names(roles):
        roles.sample_id = key
    unused = [*(roles.exclude or ()), key]
    unused += [name for name in (*role_names(of_other), *(of_other.exclude or ())) if name != other_key]
    roles.exclude = [name for name in dict.fromkeys(unused) if name not in role_names(roles)] or None
    return roles


def _read_as(parent: Part, other: Part) -> dict[str, Any]:
    """The parent's reading, with what the other's says of single columns, so that new rows are read as both were."""
    readings: list[dict[str, Any]] = [part.dataset.description["read_as"] for part in (parent, other)]
    read_as = dict(readings[0])
    for option in ("types", "fill_from", "elapsed_since", "divide"):
        if option in readings[1]:
            read_as[option] = readings[1][option] | readings[0].get(option, {})
    if "censored" in readings[1]:
        read_as.setdefault("censored", readings[1]["censored"])
    # A code for every column of one table may be a real value in the other.
    missing: dict[str, list[str]] = {}
    for part, reading in ((other, readings[1]), (parent, readings[0])):
        codes = MissingCodes.of_reading(reading)
        missing |= {name: codes.of(name) for name in part.table.by_name if codes.of(name)}
    return read_as | ({"missing": missing} if missing else {})
