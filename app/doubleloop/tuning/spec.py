"""A pipeline and the way to tune it, as a user asks for them."""

from typing import Any, Literal

from pydantic import Field

from doubleloop.learners.spec import PipelineSpec
from doubleloop.spec.base import (
    Name,
    Params,
    Request,
)


class Search(Request):
    """Seeded random search."""

    ranges: Params = Field(min_length=1, description="For each parameter, a list of values or {low, high, log}.")
    candidates: int = Field(20, ge=1, le=100_000)


class Range(Request):
    low: int | float
    high: int | float
    log: bool = False


class Method(PipelineSpec):
    """A pipeline, and how to tune it."""

    name: Name | None = Field(None, description="Default: the estimator's name.")
    grid: Any = Field(None, description='An object of lists of values, a list of such objects, or "default".')
    search: Search | None = None
    select: Literal["best", "one_standard_error"] = "best"
