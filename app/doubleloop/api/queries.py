"""The query of each table and of the plots: the filters, with the options that the results declare."""

from typing import Annotated, Any

from pydantic import Field, create_model
from typing_extensions import override

from doubleloop.api.common import Parameters
from doubleloop.api.images import ImageQuery
from doubleloop.api.tables import FormatQuery
from doubleloop.results import PLOTS
from doubleloop.results.base import ResultTable
from doubleloop.results.rows import Weight
from doubleloop.results.view import Filters


class FilterQuery(Parameters):
    """The query parameters that narrow a result to one dataset, method, split or metric."""

    dataset: str | None = None
    method: str | None = None
    split: int | None = Field(None, ge=0, lt=2**31)
    metric: str | None = None

    def filters(self) -> Filters:
        """These parameters as the result services take them."""
        return Filters(self.dataset, self.method, self.split, self.metric)


class WeightedQuery(FilterQuery):
    """The filters, and whether each row or each origin counts once."""

    weight: Weight = Field("row", description="With `origin`, each origin counts once.")

    @override
    def filters(self) -> Filters:
        return Filters(self.dataset, self.method, self.split, self.metric, self.weight == "origin")


def table_query(table: ResultTable[Any]) -> Any:
    """The model of one table's query."""
    filters = WeightedQuery if "weight" in table.heeds else FilterQuery
    options: dict[str, Any] = {name: (option.annotation, option) for name, option in table.options.model_fields.items()}
    return create_model(f"{table.id} query", __base__=(filters, FormatQuery), **options)


def _plot_options() -> dict[str, Any]:
    """All plots share one route, whose query has every option that any of them takes."""
    fields = {}
    options = {name: option for plot in PLOTS.values() for name, option in plot.options.model_fields.items()}
    for name, option in options.items():
        kinds = ", ".join(f"`{plot.id}`" for plot in PLOTS.values() if name in plot.options.model_fields)
        annotation: Any = Annotated[option.annotation, *option.metadata] if option.metadata else option.annotation
        fields[name] = (annotation | None, Field(None, description=f"For {kinds}. {option.description}"))
    return fields


_PLOT_OPTIONS = _plot_options()
_WithPlotOptions = create_model("PlotOptions", __base__=Parameters, **_PLOT_OPTIONS)


class PlotQuery(_WithPlotOptions, ImageQuery, WeightedQuery):
    """A plot's filters, size and title, and the options that only some kinds take."""


def plot_options(query: PlotQuery) -> dict[str, Any]:
    """The values that a PlotQuery has for the plots' own options."""
    return {name: getattr(query, name) for name in _PLOT_OPTIONS}
