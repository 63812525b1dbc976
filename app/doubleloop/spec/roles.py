"""What the columns of a table are for, as a user says it."""

from typing import Annotated

from pydantic import BeforeValidator, Field

from doubleloop.spec.base import ColumnName, Request, SpelledLabel, TaskName

Separator = Annotated[str, Field(min_length=1, max_length=10)]

PartCount = Annotated[int, Field(ge=1, le=100)]

# One value may stand for a list of one.
Labels = Annotated[
    list[SpelledLabel],
    BeforeValidator(
        lambda given: given if isinstance(given, list) else [given],
        json_schema_input_type=list[SpelledLabel] | SpelledLabel,
    ),
]
# The roles that name one column each, beside the target.
COLUMN_ROLES = ("time", "entry", "origin", "row_weight", "sample_id")
COMPETING_HELP = "Survival: the target's values that are competing events, after which the event cannot happen."


class Roles(Request):
    """What the columns of a table are for."""

    target: ColumnName | Annotated[list[ColumnName], Field(min_length=1)] | None = None
    origin: ColumnName | None = None
    origin_separator: Separator | None = Field(
        None, description="The origin is the column's text up to the last occurrence of this."
    )
    origin_parts: PartCount | None = Field(None, description="With a separator: the origin is the first so many parts.")
    target_separator: Separator | None = Field(None, description="As for the origin: `tumour.12` is class `tumour`.")
    target_parts: PartCount | None = None
    exclude: list[ColumnName] | None = None
    positive: SpelledLabel | None = None
    task: TaskName | None = None
    time: ColumnName | None = Field(None, description="Survival: the time to the event, or to the end of follow-up.")
    horizon: float | None = Field(None, gt=0, description="Survival: the time up to which predictions are judged.")
    competing: Labels | None = Field(None, description=COMPETING_HELP)
    entry: ColumnName | None = Field(None, description="Survival: the time at which each row came under observation.")
    row_weight: ColumnName | None = Field(None, description="How much each row counts, in fitting and in scoring.")
    sample_id: ColumnName | None = Field(
        None, description="The lab's own identifier of each row, for exports to carry."
    )


def target_names(roles: Roles) -> list[str]:
    """The names of the target columns, as a list even for one or none."""
    return [roles.target] if isinstance(roles.target, str) else roles.target or []


def outcome_names(roles: Roles) -> list[str]:
    """The columns that the encoded target is made of: the targets, and then any time."""
    return [*target_names(roles), *filter(None, [roles.time])]


def role_names(roles: Roles) -> list[str]:
    """The columns that have a role, and so are no features."""
    return [*target_names(roles), *columns_beside_target(roles)]


def columns_beside_target(roles: Roles) -> list[str]:
    """The columns that have one of the other roles."""
    return [column for role in COLUMN_ROLES if (column := getattr(roles, role))]


def front_of(name: str, separator: str, parts: int | None) -> str:
    """The first so many parts of an identifier, or else all but the last."""
    return name.rpartition(separator)[0] if parts is None else separator.join(name.split(separator)[:parts])
