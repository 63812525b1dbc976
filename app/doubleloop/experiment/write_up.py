"""How a study is written up: its own words, and the subgroups that it reports. Neither changes a fit."""

from collections.abc import Collection
from itertools import pairwise
from typing import Annotated

from pydantic import AfterValidator, Field

from doubleloop.errors import Fault, Invalid, Path, unknown
from doubleloop.spec.base import ColumnName, Name, Request, name_stands_for

_IRREGULAR = {"people": "person", "children": "child", "women": "woman", "men": "man", "mice": "mouse"}


def singular(plural: str) -> str:
    """One of what the plural names, by the usual rules of English."""
    *before, noun = plural.split(" ")
    if noun in _IRREGULAR:
        noun = _IRREGULAR[noun]
    elif noun.endswith("ies"):
        noun = f"{noun.removesuffix('ies')}y"
    else:
        noun = noun.removesuffix("es" if noun.endswith(("ches", "shes", "sses", "xes")) else "s")
    return " ".join([*before, noun])


class Words(Request):
    """What the study calls its rows, origins, columns and their values."""

    rows: Name | None = Field(None, description="In the plural, such as `patients`.")
    origins: Name | None = Field(None, description="In the plural, such as `clinics`.")
    row: Name | None = Field(None, description="The singular of `rows`, where that is irregular.")
    origin: Name | None = Field(None, description="The singular of `origins`, where that is irregular.")
    names: dict[ColumnName, Name] = Field({}, max_length=5000, description="By column, as in `chol: Cholesterol`.")
    values: dict[ColumnName, dict[ColumnName, Name]] = Field(
        {}, max_length=5000, description="By column and value, as in `sex: {0: Women, 1: Men}`."
    )

    def name(self, column: str) -> str:
        """What a column is called."""
        return self.names.get(column, column)

    def value(self, column: str, value: str) -> str:
        """What one of a column's values is called."""
        return self.values.get(column, {}).get(value, value)

    def nouns(self) -> dict[str, str]:
        """The study's word for each of the service's own that it replaces."""
        nouns: dict[str, str] = {}
        if self.rows:
            nouns |= {"rows": self.rows, "row": self.row or singular(self.rows)}
        if self.origins:
            one = self.origin or singular(self.origins)
            nouns |= {"origins": self.origins, "sites": self.origins, "origin": one, "site": one}
        return nouns


def rising(cuts: list[float]) -> list[float]:
    """The cut points. Raises ValueError unless each is above the one before."""
    if any(low >= high for low, high in pairwise(cuts)):
        raise ValueError("Give the cut points in rising order, each once, as in 50,65.")
    return cuts


Cuts = Annotated[list[float], Field(min_length=1, max_length=20), AfterValidator(rising)]


class Subgrouping(Request):
    """One way to divide the rows: by a column's values, or at cut points of a number."""

    by: ColumnName
    cuts: Cuts | None = Field(None, description="Each begins a group: 50 and 65 make three.")
    reference: ColumnName | None = Field(None, description="The group to compare with. Default: the largest.")


class WriteUp(Request):
    """The parts of a spec that only pages, plots and manuscripts read, and that can be changed at any time."""

    words: Words | None = None
    subgroups: list[Annotated[Subgrouping, name_stands_for("by", Subgrouping)]] | None = Field(
        None, max_length=10, description="For the result page, the manuscripts, and /subgroups without `by`."
    )

    def stored(self) -> dict[str, object]:
        """Its part of the stored spec, which holds only what was given."""
        return self.model_dump(include=set(WriteUp.model_fields), exclude_defaults=True)

    def check_columns(self, columns: Collection[str]) -> None:
        """Raises Invalid if it names a column that is not among these."""
        words = self.words or Words()
        named: dict[Path, str] = {("words", "names", name): name for name in words.names}
        named |= {("words", "values", name): name for name in words.values}
        named |= {("subgroups", index, "by"): each.by for index, each in enumerate(self.subgroups or ())}
        strangers = [(path, name) for path, name in named.items() if name not in columns]
        if strangers:
            raise Invalid(*(Fault(path, unknown("column", name, columns)) for path, name in strangers[:10]))


def write_up_in(spec: dict[str, object]) -> WriteUp:
    """The write-up that a stored spec holds."""
    return WriteUp.model_validate({name: spec.get(name) for name in WriteUp.model_fields})
