"""An analysis, as a user asks for it."""

from typing import Annotated, Literal

from pydantic import Field

from doubleloop.learners.spec import Columns
from doubleloop.spec.base import Name, Request

KindName = Literal["permutation_test", "learning_curve", "importance"]


class AnalysisRequest(Request):
    """Which question to ask of which method. An option that the kind does not take is refused."""

    kind: KindName
    method: Name
    dataset: Name | None = Field(None, description="Needed if the experiment has several.")
    metric: Name | None = Field(None, description="One of the experiment's. Default: the first.")
    permutations: int | None = Field(None, ge=1, le=100_000, description="`permutation_test`. Default: 999.")
    fractions: list[Annotated[float, Field(gt=0, le=1)]] | None = Field(
        None, min_length=1, max_length=50, description="`learning_curve`: of each training set. Default: 0.2 to 1."
    )
    repeats: int | None = Field(None, ge=1, le=1000, description="`importance`: shuffles of each column. Default: 5.")
    groups: dict[Name, Columns] | None = Field(
        None, max_length=5000, description="`importance`: named groups of columns, each also shuffled as a whole."
    )
