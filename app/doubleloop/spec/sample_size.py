"""What a calculation of the sample size takes, and what it gives."""

from typing import Annotated, Literal

from pydantic import BaseModel, Field
from typing_extensions import TypedDict

from doubleloop.spec.base import Request, TaskName

Share = Annotated[float, Field(ge=1e-9, lt=1)]
Positive = Annotated[float, Field(ge=1e-12, le=1e12)]
CriterionName = Literal["shrinkage", "optimism", "overall_risk", "residual_sd", "mean"]

CRITERION_TITLES: dict[CriterionName, str] = {
    "shrinkage": "Little overfitting: the coefficients need little shrinkage",
    "optimism": "Little optimism: the apparent R² exceeds the adjusted one by at most 0.05 of the largest possible",
    "overall_risk": "The overall risk is estimated to within 0.05",
    "residual_sd": "The residual standard deviation is estimated to within 10%",
    "mean": "The mean is estimated to within 10%",
}
FOR_REGRESSION_MODELS = (
    "These criteria are made for regression models. For other methods, a learning curve shows whether more rows would "
    "help."
)


class Expectation(Request):
    """How well the model is expected to fit. Give at most one. Without any, Nagelkerke's R² is taken to be 0.15."""

    cox_snell_r2: Annotated[float, Field(ge=1e-6, lt=1)] | None = Field(
        None, title="Cox-Snell R²", description="The expected Cox-Snell R². For a numeric target, the ordinary R²."
    )
    nagelkerke_r2: Annotated[float, Field(ge=1e-6, lt=1)] | None = Field(
        None, title="Nagelkerke's R²", description="The expected R², as a share of the largest possible."
    )
    auc: Annotated[float, Field(ge=0.501, le=0.999)] | None = Field(
        None, title="AUC", description="Two classes: the expected area under the ROC curve."
    )


class StudyPlan(Expectation):
    """A model that is to be developed, and what is known of its target."""

    task: TaskName = "classification"
    parameters: int = Field(ge=1, le=10**9, description="The candidate parameters, without the intercept.")
    shrinkage: float = Field(0.9, ge=0.5, le=0.999, description="The least expected shrinkage factor.")
    prevalence: Share | Annotated[list[Share], Field(min_length=2, max_length=1000)] | None = Field(
        None, description="Classes: the share of rows with the event, or a list with the share of each class."
    )
    mean: Annotated[float, Field(ge=-1e100, le=1e100)] | None = Field(None, description="Regression: the target's.")
    sd: Annotated[float, Field(ge=1e-100, le=1e100)] | None = Field(None, description="Regression: the target's.")
    rate: Positive | None = Field(
        None, description="Survival: the events for each unit of time that a row is followed."
    )
    mean_follow_up: Positive | None = Field(None, description="Survival: the mean time to the event or to censoring.")
    horizon: Positive | None = Field(None, description="Survival: the time for which risks are to be predicted.")


class Criterion(TypedDict):
    """The rows that one criterion asks for."""

    name: CriterionName
    needed: int


class SampleSize(BaseModel):
    """The fewest rows that meet all the criteria of Riley and colleagues, and what was assumed."""

    needed: int
    criteria: list[Criterion]
    needed_events: int | None = Field(description="The events to expect among so many rows.")
    cox_snell_r2: float
    max_cox_snell_r2: float
    r2_source: str = Field(description="Where the R² came from, as a clause for a sentence.")
    note: str = FOR_REGRESSION_MODELS
