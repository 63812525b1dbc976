"""What an updated model says of where it came from."""

from typing import Literal

from pydantic import BaseModel, Field


class Update(BaseModel):
    """One update: the new score is `intercept` plus `slope` times the old logit of the risk, or the old number.

    For a time to an event it is `slope` times the old score, and the baseline hazard is that of these rows.
    """

    model: str = Field(description="The id of the model that was updated. It may have been deleted since.")
    dataset: str = Field(description="The name of the dataset whose rows updated it.")
    dataset_id: str
    kind: Literal["intercept", "slope"]
    rows: int
    intercept: float
    slope: float
    last_time: float | None = Field(None, description="Survival: where these rows' follow-up, and so the risks, end.")
    log_baseline_hazard: float | None = Field(None, description="Survival: by the horizon, where `predicted` is 0.")
    evaluation: str = Field(description="The id of its evaluation on those rows, which is cross-validated.")
