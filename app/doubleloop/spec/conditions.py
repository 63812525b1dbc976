"""Conditions on a table's rows, such as the criteria of eligibility."""

import re
from collections.abc import Callable
from datetime import date
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, ConfigDict, Field, model_validator

from doubleloop.errors import quoted
from doubleloop.spec.base import ColumnName, Request, SpelledLabel
from doubleloop.spec.labels import is_number, label_of

_LONGEST_TEXT = 2000
_COMPARISON = re.compile(r"(?P<column>.+?)\s*(?P<sign>>=|<=|!=|==?|>|<)\s*(?P<value>.+)")
_PRESENCE = re.compile(r"(?P<column>.+?)\s+is\s+(?P<state>missing|known)")
_HOW_TO_WRITE = "Put a semicolon between two, as in: age >= 18; age <= 90; sex = f; clinic != a, b; chol is known"


def _bound(given: object) -> object:
    """A number, or a day in its ISO spelling."""
    if not isinstance(given, str):
        return given
    if is_number(given):
        return float(given)
    try:
        return date.fromisoformat(given).isoformat()
    except ValueError:
        raise ValueError(f"{quoted(given)} is no number or date. Write it as 18.5, or as 2021-03-25.") from None


Bound = Annotated[float | str, BeforeValidator(_bound)]
Values = Annotated[list[SpelledLabel], Field(min_length=1, max_length=100_000)]


class Condition(Request):
    """What one column's value must meet. A missing value meets no `min`, `max` or `in`, and does meet `not_in`."""

    model_config = ConfigDict(serialize_by_alias=True)

    min: Bound | None = Field(None, description="Inclusive: a number, or a date such as 2021-03-25.")
    max: Bound | None = Field(None, description="Inclusive. A date stands for its whole day.")
    among: Values | None = Field(None, alias="in")
    not_in: Values | None = None
    missing: bool | None = Field(None, description="Whether the value must be missing, or must be known.")
    date_order: Literal["day_first", "month_first", "year_first"] | None = Field(
        None, description="How to read the column's dates, where they are such as 03/04/2021."
    )

    @model_validator(mode="after")
    def _says_something(self) -> Self:
        if not self.model_dump(exclude_none=True, exclude={"date_order"}):
            raise ValueError("This asks nothing. Give min, max, in, not_in or missing.")
        return self

    def in_words(self, column: str, name_of_value: Callable[[str], str] = str) -> str:
        """The condition for a reader, as in "age at least 18"."""
        parts = []
        if self.min is not None and self.max is not None:
            parts.append(f"from {label_of(self.min)} to {label_of(self.max)}")
        elif self.min is not None:
            parts.append(f"on or after {self.min}" if isinstance(self.min, str) else f"at least {label_of(self.min)}")
        elif self.max is not None:
            parts.append(f"on or before {self.max}" if isinstance(self.max, str) else f"at most {label_of(self.max)}")
        if self.among:
            parts.append(_alternatives(self.among, name_of_value))
        if self.not_in:
            parts.append(f"other than {_alternatives(self.not_in, name_of_value)}")
        if self.missing is not None:
            parts.append("missing" if self.missing else "known")
        return f"{column} {' and '.join(parts)}"


def _alternatives(values: list[str], name_of_value: Callable[[str], str], most: int = 8) -> str:
    if len(values) > most:
        return f"one of {len(values):,} listed values"
    return " or ".join(f"\u201c{name_of_value(value)}\u201d" for value in values)


def _from_text(given: object) -> object:
    """Conditions as a person types them, with a semicolon between two, as the object that they stand for."""
    if not isinstance(given, str):
        return given
    conditions: dict[str, dict[str, Any]] = {}
    if len(given) > _LONGEST_TEXT:
        raise ValueError(f"This has over {_LONGEST_TEXT:,} characters. Give the conditions as an object.")
    for clause in filter(None, map(str.strip, given.split(";"))):
        column, field, value = _read_clause(clause)
        if field in conditions.setdefault(column, {}):
            raise ValueError(f"{quoted(column)} has two such conditions. Keep one, with commas between its values.")
        conditions[column][field] = value
    return conditions


def _read_clause(clause: str) -> tuple[str, str, object]:
    """The column, the field of its condition, and that field's value."""
    if presence := _PRESENCE.fullmatch(clause):
        return presence["column"], "missing", presence["state"] == "missing"
    comparison = _COMPARISON.fullmatch(clause.replace("\u2265", ">=").replace("\u2264", "<="))
    if comparison is None:
        raise ValueError(f"{quoted(clause)} is not understood. {_HOW_TO_WRITE}")
    column, sign, value = comparison.group("column", "sign", "value")
    # As in "a >= 1 and b <= 2", or "a => 1". A value such as "<5" can stand in quotes.
    if re.search(r"[<>=]", re.sub(r'"[^"]*"', "", value)):
        raise ValueError(f"{quoted(clause)} is not one condition. {_HOW_TO_WRITE}")
    if sign in (">", "<"):
        raise ValueError(f"In {quoted(clause)}, write {sign}= and the nearest value to keep, as a limit is inclusive.")
    if sign in (">=", "<="):
        return column, "min" if sign == ">=" else "max", value
    return column, "not_in" if sign == "!=" else "in", [each.strip().strip('"') for each in value.split(",")]


Conditions = dict[ColumnName, Condition]
Where = Annotated[
    Conditions,
    Field(min_length=1, max_length=100),
    BeforeValidator(_from_text, json_schema_input_type=Conditions | Annotated[str, Field(max_length=_LONGEST_TEXT)]),
]
WHERE_HELP = 'Conditions that must all hold, by column; or the same as text, as in "age >= 18; clinic != va".'
