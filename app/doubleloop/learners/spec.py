"""A pipeline, as a user asks for it."""

from typing import Annotated, Literal

from pydantic import Field

from doubleloop.spec.base import Name, Params, Request


class StepSpec(Request):
    step: Name
    params: Params = {}


class Calibration(Request):
    method: Literal["sigmoid", "isotonic"] = "sigmoid"
    folds: Annotated[int, Field(ge=2, le=100)] | None = None
    probabilities_only: bool = Field(
        False, description="Whether the classes and the ranking stay those of the method without calibration."
    )


class Threshold(Request):
    metric: Name = "balanced_accuracy"
    folds: Annotated[int, Field(ge=2, le=100)] | None = None
