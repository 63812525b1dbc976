"""How a derived dataset's rows came from an uploaded file."""

from collections.abc import Callable
from functools import partial
from typing import Literal

from pydantic import BaseModel, Field

from doubleloop.spec.conditions import Conditions

# These give the reader's word for a column, and for one of a column's values.
NameOfColumn = Callable[[str], str]
NameOfValue = Callable[[str, str], str]


# What became of the rows that a step removed, by its kind.
STEP_TITLES = {
    "unmatched": "Left out, as they lack {rule}",
    "ineligible": "Left out by the criterion: {rule}",
    "held_back": "Held back and locked: {rule}",
    "not_held_back": "Left for development, while the lock took: {rule}",
}


class Step(BaseModel):
    """One step that removed rows, or might have."""

    kind: Literal["unmatched", "ineligible", "held_back", "not_held_back"]
    removed: int
    where: Conditions | None = Field(None, description="The criterion, or the conditions of the rows held back.")
    removed_as_missing: int = Field(0, description="Of the rows that a criterion removed, those without a value.")
    joined: str | None = Field(None, description="The name of the dataset that was joined.")
    other_unmatched: int | None = Field(None, description="Its own rows that had no match.")
    fraction: float | None = Field(None, description="The share that was to be held back at random.")
    seed: int | None = None

    def title(self) -> str:
        """What became of the rows that it removed, and why."""
        return STEP_TITLES[self.kind].format(rule=self.rule())

    def rule(self, column_name: NameOfColumn = str, value_name: NameOfValue = lambda _, value: value) -> str:
        """What decided on the rows, as in "age at least 18"."""
        if self.joined is not None:
            return f"a match in \u201c{self.joined}\u201d"
        if self.where is None:
            return f"a stratified random share of {100 * (self.fraction or 0):g}%"
        return ", and ".join(
            condition.in_words(column_name(column), partial(value_name, column))
            for column, condition in self.where.items()
        )


class DerivedFrom(BaseModel):
    """How a dataset was made. Those that it names may have been deleted since."""

    dataset: str = Field(description="The id of the dataset that it was made from.")
    name: str
    request: dict[str, object] = Field(description="What was asked, less the new name.")
    rows_read: int = Field(description="The rows of the uploaded file at the start of its line.")
    steps: list[Step] = Field(description="All that removed rows since that upload, in order.")
