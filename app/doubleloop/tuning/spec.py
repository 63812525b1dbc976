"""A pipeline and the way to tune it, as a user asks for them."""

from typing import Annotated, Any, Literal

from pydantic import Field

from doubleloop.learners.spec import Calibration, StepSpec, Threshold
from doubleloop.spec.base import (
    Name,
    Params,
    Request,
    name_stands_for,
)


class Search(Request):
    """Seeded random search."""

    ranges: Params = Field(min_length=1, description="For each parameter, a list of values or {low, high, log}.")
    candidates: int = Field(20, ge=1, le=100_000)


class Range(Request):
    low: int | float
    high: int | float
    log: bool = False


class Method(Request):
    name: Name | None = Field(None, description="Default: the estimator's name.")
    estimator: Name
    params: Params = {}
    preprocess: Annotated[list[Annotated[StepSpec, name_stands_for("step", StepSpec)]], Field(max_length=20)] | None = (
        None
    )
    grid: Any = Field(None, description='An object of lists of values, a list of such objects, or "default".')
    search: Search | None = None
    select: Literal["best", "one_standard_error"] = "best"
    calibration: Annotated[Calibration, name_stands_for("method", Calibration)] | None = None
    threshold: Annotated[Threshold, name_stands_for("metric", Threshold)] | None = None
    scale_target: bool = Field(False, description="Regression: fit to the standardised target.")
