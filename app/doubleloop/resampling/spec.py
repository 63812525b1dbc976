"""One loop's splits, as a user asks for them."""

from typing import Annotated, Literal

from pydantic import Field

from doubleloop.spec.base import ColumnName, FoldCount, Position, Repeats, Request, SpelledLabel

SplitKind = Literal["holdout", "kfold", "leave_one_origin_out", "leave_one_out", "predefined"]


class GivenSplit(Request):
    train: list[Position] = Field(min_length=1)
    test: list[Position] = Field(min_length=1)


class SplitSpec(Request):
    """How one loop divides its rows."""

    kind: SplitKind | None = None
    folds: FoldCount | None = None
    repeats: Repeats | None = None
    test_fraction: Annotated[float, Field(gt=0, lt=1)] | None = None
    stratify: bool | None = None
    column: ColumnName | None = None
    test: Annotated[list[SpelledLabel], Field(min_length=1)] | None = None
    splits: Annotated[list[GivenSplit], Field(min_length=1, max_length=10_000)] | None = None
    only: Annotated[list[Position], Field(min_length=1)] | None = None
