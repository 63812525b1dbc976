"""What every result declares: a table, a plot, or a section of the report."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Generic, Literal, TypeVar

from doubleloop.errors import Conflict, Invalid
from doubleloop.rendering import document
from doubleloop.rendering.document import Block
from doubleloop.results.drawing import MOST_TRACKS, Drawing, check_count
from doubleloop.results.options import Options
from doubleloop.results.plain_names import plain, reworded
from doubleloop.results.rows import Rows
from doubleloop.results.view import View

if TYPE_CHECKING:
    from doubleloop.results.draft import Draft

TheOptions = TypeVar("TheOptions", bound=Options)

# The filters that a result heeds. Every result heeds `dataset`.
OF_SCORES = ("method", "split", "metric", "weight")
OF_PREDICTIONS = ("method", "split")

# For `Result.refuses`: a filter that would change what a result means, and the reason to give.
COMPARES_ALL_SPLITS = {"split": "Methods are compared over all splits. Leave split out."}
DESCRIBES_THE_DATASET = {name: f"This table describes the whole dataset. Leave {name} out." for name in OF_PREDICTIONS}


@dataclass(frozen=True)
class Asked(Generic[TheOptions]):
    """A request as one result takes it: its view, its options, and the names of those that have no effect."""

    view: View
    options: TheOptions
    without_effect: list[str]


@dataclass(frozen=True, kw_only=True)
class Result(Generic[TheOptions]):
    """What tables and plots share. The routes, the dashboard, the bundle and the report all work from this."""

    # Its name in routes and files.
    id: str
    title: str
    # For the manual's reference, and the API's.
    description: str
    options: type[TheOptions]
    # The filters that it heeds. Any other has no effect on it, unless it refuses that one.
    heeds: tuple[str, ...] = OF_PREDICTIONS
    refuses: Mapping[str, str] = field(default_factory=dict)
    # Whether it depends on every method, even where it shows one.
    compares_methods: bool = False
    # Whether it needs only predictions, and so is served for an evaluation too.
    suits_cohorts: bool = False
    # Whether it shows the rows' own values or outcomes, which those of a locked cohort never do. Each look is audited.
    shows_rows: bool = False
    # Whether it changes with the analyses and evaluations that follow an experiment.
    follows_study: bool = False
    # Gives the reason that it does not apply to a view, or None. It should read no cells.
    why_not: Callable[[View], str | None] = lambda view: None

    def suits(self, view: View) -> bool:
        """Whether it may apply to the view, as far as is known without reading its cells."""
        if self.shows_rows and view.source.is_locked:
            return False
        return (self.suits_cohorts or not view.source.is_cohort) and not self.why_not(view)

    def asked(self, view: View, given: Mapping[str, Any]) -> Asked[TheOptions]:
        """The request for this result, from a view and the options by name. Raises Invalid for a refused filter."""
        if self.shows_rows and view.source.is_locked:
            raise Conflict("The cohort is locked, so its rows and their outcomes are not shown. Use its /summary.")
        filters = view.filters
        for name, reason in self.refuses.items():
            if getattr(filters, name) is not None:
                raise Invalid.at(name, reason)
        given = {name: value for name, value in given.items() if value is not None}
        options = self.options(**{name: value for name, value in given.items() if name in self.options.model_fields})
        idle = [name for name in given if name not in self.options.model_fields] + options.without_effect(view)
        if filters.origins_once and "weight" not in self.heeds:
            idle.insert(0, "weight")
            view = view.filtered(origins_once=False)
        if filters.method is not None and "method" not in self.heeds:
            idle.append("method")
        # A metric still picks out the datasets that have it.
        if filters.metric is not None and "metric" not in self.heeds and view.entries == view.asked_entries:
            idle.append("metric")
        return Asked(replace(view, rests_on_all_methods=self.compares_methods), options, idle)


@dataclass(frozen=True, kw_only=True)
class ResultTable(Result[TheOptions]):
    """A table of results. It is served at /v1/experiments/{id}/ and its id."""

    # The TypedDict of its rows, with each column's meaning in a comment above it.
    # There is a second one if `layout=long` has another.
    row_types: tuple[type, ...]
    build: Callable[[View, TheOptions], Rows]
    has_wide_layout: bool = False
    # The options that the bundle and the dashboard start from, where one is required.
    usual_options: Mapping[str, Any] = field(default_factory=dict)

    def rows(self, view: View, **given: Any) -> Rows:
        """Its rows for a view, with any external methods marked. Raises Invalid where it does not apply."""
        asked = self.asked(view, {**self.usual_options, **given})
        return self.rows_for(asked).marking(view.external)

    def rows_for(self, asked: Asked[TheOptions]) -> Rows:
        """Its rows for a request, unmarked. Raises Invalid where it does not apply."""
        if reason := self.why_not(asked.view):
            raise Invalid.at("dataset", reason)
        return self.build(asked.view, asked.options)


@dataclass(frozen=True, kw_only=True)
class Plot(Result[TheOptions]):
    """A plot of results. It is served at /v1/experiments/{id}/plots/ and its id."""

    build: Callable[[View, TheOptions], Drawing]

    def drawing(self, asked: Asked[TheOptions]) -> Drawing:
        """What it shows for a request. Raises Invalid where it does not apply, or would hold too much."""
        if reason := self.why_not(asked.view):
            raise Invalid.at("kind", reason)
        check_count(len(list(asked.view.tracks())), MOST_TRACKS, "methods on datasets")
        return self.build(asked.view, asked.options)


@dataclass(frozen=True, kw_only=True)
class Section:
    """A section of the result page, and of a manuscript's supplement. One that builds no blocks is left out."""

    id: str
    title: str
    build: Callable[["Draft"], Sequence[Block]]
    # Where the result page has it. With None, only the supplement does.
    on_page: Literal["top", "body", "end"] | None = "body"
    # False for one that speaks to the user, or that the main text has already.
    in_supplement: bool = True
    # Whether it keeps the spec's own names for methods and metrics.
    is_verbatim: bool = False

    def written(self, draft: "Draft") -> document.Chapter:
        """The section with its blocks, for this draft."""
        blocks = self.build(draft)
        if self.is_verbatim:
            return document.Chapter(self.id, self.title, blocks)
        reword = plain(draft.view)
        return document.Chapter(self.id, reword(self.title), reworded(blocks, reword))
