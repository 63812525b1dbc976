"""A pipeline, as a user asks for it."""

from typing import Annotated, Literal

from pydantic import Field

from doubleloop.spec.base import ColumnName, Name, Params, Request, name_stands_for

Columns = Annotated[list[ColumnName], Field(min_length=1)]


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


class Imputation(Request):
    """How missing numbers are filled in, from the training rows."""

    strategy: Literal["median", "mean", "knn", "iterative", "none"] = "median"
    indicator: bool = Field(False, description="Whether each column with gaps gets a 0/1 column that marks them.")


class PipelineSpec(Request):
    """Steps, an estimator and what wraps them, with their fixed parameters."""

    estimator: Name
    params: Params = {}
    preprocess: Annotated[list[Annotated[StepSpec, name_stands_for("step", StepSpec)]], Field(max_length=20)] | None = (
        None
    )
    impute: Annotated[Imputation, name_stands_for("strategy", Imputation)] | None = Field(
        None, description='Default: "median"; but "none" for XGBoost, LightGBM and CatBoost where no step needs it.'
    )
    calibration: Annotated[Calibration, name_stands_for("method", Calibration)] | None = None
    threshold: Annotated[Threshold, name_stands_for("metric", Threshold)] | None = None
    scale_target: bool = Field(
        False, description="Regression: fit to the standardised target. XGBoost does unless this is given."
    )
    confounds: Columns | None = Field(None, description="Columns that are regressed out of the others, in each fit.")
