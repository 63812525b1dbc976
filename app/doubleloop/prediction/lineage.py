"""What an updated model says of where it came from."""

from typing import Literal

from pydantic import BaseModel, Field


class Update(BaseModel):
    """One update: the new score is `intercept` plus `slope` times the old logit of the risk, or the old number."""

    model: str = Field(description="The id of the model that was updated. It may have been deleted since.")
    dataset: str = Field(description="The name of the dataset whose rows updated it.")
    dataset_id: str
    kind: Literal["intercept", "slope"]
    rows: int
    intercept: float
    slope: float
    evaluation: str = Field(description="The id of its evaluation on those rows, which is cross-validated.")
