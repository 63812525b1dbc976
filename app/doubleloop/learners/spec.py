"""A pipeline, as a user asks for it."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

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


def optional(description: str, **limits: Any) -> Any:
    """A field that the stored spec holds only where it is given."""
    return Field(None, description=description, exclude_if=lambda value: value is None, **limits)


class Threshold(Request):
    """How the decision threshold between two classes is set. All but `risk` are chosen on folds of each fit's rows."""

    metric: Name | None = optional("The metric to make best. Default: balanced_accuracy, if nothing else is given.")
    risk: float | None = optional("The risk from which a row counts as positive.", gt=0, lt=1)
    sensitivity: float | None = optional("The share of the positive rows to find.", gt=0, lt=1)
    specificity: float | None = optional("The share of the other rows to clear.", gt=0, lt=1)
    folds: Annotated[int, Field(ge=2, le=100)] | None = None

    @model_validator(mode="after")
    def _has_one_rule(self) -> Self:
        if len(self.purpose) + bool(self.metric) > 1:
            raise ValueError("One threshold serves one purpose. Keep one of metric, risk, sensitivity and specificity.")
        if not self.purpose:
            self.metric = self.metric or "balanced_accuracy"
        return self

    @property
    def purpose(self) -> dict[str, float]:
        """Its risk, sensitivity or specificity, by name. It is empty where a metric is tuned."""
        return self.model_dump(include={"risk", "sensitivity", "specificity"})

    @property
    def is_learned(self) -> bool:
        """Whether it takes fits on folds of the training rows."""
        return self.risk is None


def _short_threshold(value: object) -> object:
    if isinstance(value, str):
        return {"metric": value}
    return {"risk": value} if isinstance(value, int | float) else value


WrittenThreshold = Annotated[
    Threshold, BeforeValidator(_short_threshold, json_schema_input_type=str | float | Threshold)
]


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
    threshold: WrittenThreshold | None = None
    scale_target: bool = Field(
        False, description="Regression: fit to the standardised target. XGBoost does unless this is given."
    )
    confounds: Columns | None = Field(None, description="Columns that are regressed out of the others, in each fit.")
    strata: ColumnName | None = optional("For cox: a column, each of whose values has its own baseline hazard.")
