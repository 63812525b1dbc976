"""What every kind of analysis provides."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any, ClassVar, Generic, TypeVar

from matplotlib.figure import Figure

from doubleloop.inference.estimates import Estimate
from doubleloop.inference.scales import Scale
from doubleloop.rendering.document import Block
from doubleloop.rendering.figures import ImageFormat, Look, render
from doubleloop.results.rows import Rows
from doubleloop.results.scores.summary import over_splits
from doubleloop.results.source import AnalysisResult
from doubleloop.results.study.references import Cite
from doubleloop.results.view import TrackView, View
from doubleloop.spec.base import Notice, Request
from doubleloop.stages.analysis import AnalysisStage
from doubleloop.tasks import METRICS

TheOptions = TypeVar("TheOptions", bound=Request)


class Analysis(ABC, Generic[TheOptions]):
    """A further question about one method. The class checks a request, and an instance reads one job's cells."""

    stage: ClassVar[type[AnalysisStage]]
    # Its options with their defaults. The request, the API's reference and the dashboard's form are made from these.
    options: ClassVar[type[Request]]
    # The type of the rows of each of its tables, by the name of its route.
    row_types: ClassVar[Mapping[str, type]]
    # The heading of its section in the report.
    title: ClassVar[str]
    plot_title: ClassVar[str]

    def __init__(
        self,
        track: TrackView,
        settings: Mapping[str, Any],
        cells: Sequence[AnalysisResult],
        warnings: Sequence[Notice],
        route: str = "",
    ) -> None:
        """`settings` is what `resolve` gave, with the metric. `cells` are the finished ones, in order."""
        self.track = track
        self.entry = track.entry.seen_by(track.method)
        self.settings = settings
        self.metric = str(settings["metric"])
        self.cells = cells
        self.warnings = warnings
        self.route = route
        # Puts the texts of its plot in the reader's words.
        self.reword: Callable[[str], str] = str

    @classmethod
    @abstractmethod
    def resolve(
        cls, options: TheOptions, view: View, track: TrackView, metric: str
    ) -> tuple[dict[str, Any], list[Notice]]:
        """The stage's settings, which include the options, and warnings. Raises Invalid if it cannot be made."""

    @abstractmethod
    def compute_rows(self) -> Sequence[Any]:
        """The rows of its table `results`, from the cells that are finished."""

    @abstractmethod
    def verdict(self) -> str:
        """What the results show, in a few sentences."""

    @abstractmethod
    def describe(self) -> str:
        """How it was made, for a paper's methods."""

    @abstractmethod
    def draw(self, figure: Figure) -> None:
        """Draw its plot."""

    def for_paper(self, cite: Cite) -> str | None:
        """What a manuscript's main text says of it, if anything. The supplement has it in any case."""
        return None

    def blocks(self) -> list[Block]:
        """What the report shows between its verdict and its plot."""
        return []

    def tables(self) -> dict[str, Rows]:
        """Its tables, by the names of their routes."""
        return {"results": Rows.of(self.row_types["results"], self.rows)}

    def image(self, format: ImageFormat, look: Look) -> bytes:
        """Its plot as an image file."""
        is_complete = len(self.cells) == self.stage(self.track.track, self.settings).cells
        return render(self.draw, format, look, complete=is_complete, remark=None, reword=self.reword)

    @cached_property
    def rows(self) -> Sequence[Any]:
        """The rows of its table `results`."""
        return self.compute_rows()

    @property
    def has_scores(self) -> bool:
        """Whether there is anything to draw."""
        return any(score is not None for cell in self.cells for score in cell.scores)

    @property
    def subject(self) -> str:
        """The names of its method and its dataset."""
        return f"{self.track.spec.name} on {self.entry.name}"

    @cached_property
    def scale(self) -> Scale:
        """The range of its metric."""
        return Scale(*METRICS[self.metric].range_for(self.entry.problem))

    def over_splits(self, values: Mapping[int, float]) -> Estimate:
        """The mean of values that are given by the position of their split, with its corrected error."""
        return over_splits(self.entry, {self.entry.facts[item].split: value for item, value in values.items()})
