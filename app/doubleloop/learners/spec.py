"""A pipeline, as a user asks for it."""

from typing import Annotated, Literal

from pydantic import Field

from doubleloop.spec.base import Name, Params, Request, name_stands_for


class StepSpec(Request):
    """A preprocessing step, by its name in /v1/steps, with its fixed parameters."""

    step: Name
    params: Params = {}


class Calibration(Request):
    """How a method's scores are turned into probabilities, on folds of its training rows."""

    method: Literal["sigmoid", "isotonic"] = "sigmoid"
    folds: Annotated[int, Field(ge=2, le=100)] | None = None
    probabilities_only: bool = Field(
        False, description="Whether the classes and the ranking stay those of the method without calibration."
    )


class Threshold(Request):
    """The metric for which the decision threshold between two classes is tuned, on folds of the training rows."""

    metric: Name = "balanced_accuracy"
    folds: Annotated[int, Field(ge=2, le=100)] | None = None


class PipelineSpec(Request):
    """Steps, an estimator and what wraps them, with their fixed parameters."""

    estimator: Name
    params: Params = {}
    preprocess: Annotated[list[Annotated[StepSpec, name_stands_for("step", StepSpec)]], Field(max_length=20)] | None = (
        None
    )
    calibration: Annotated[Calibration, name_stands_for("method", Calibration)] | None = None
    threshold: Annotated[Threshold, name_stands_for("metric", Threshold)] | None = None
    scale_target: bool = Field(False, description="Regression: fit to the standardised target.")
