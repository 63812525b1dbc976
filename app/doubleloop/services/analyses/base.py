"""What every kind of analysis provides."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, ClassVar

from matplotlib.figure import Figure

from doubleloop.inference.estimates import Estimate, estimate
from doubleloop.inference.scales import Scale
from doubleloop.reports.document import Block
from doubleloop.resampling.spec import load
from doubleloop.services.analyses.spec import AnalysisRequest
from doubleloop.services.results.table import Key, ResultTable
from doubleloop.services.results.view import TrackView, View, restarts_in
from doubleloop.spec.base import Notice
from doubleloop.stages.analysis import AnalysisStage
from doubleloop.store.models import Analysis
from doubleloop.tasks import METRICS


class Kind(ABC):
    """One kind of analysis. Its class checks a request, and an instance reads the results of one job."""

    stage: ClassVar[type[AnalysisStage]]
    # The fields of a request that are its own.
    takes: ClassVar[tuple[str, ...]]
    row_type: ClassVar[type]
    # The heading of its section in the report.
    title: ClassVar[str]
    plot_title: ClassVar[str]

    def __init__(self, job: Analysis, view: View) -> None:
        """`view` holds the one track that the job is about."""
        self.job = job
        self.view = view
        self.options = job.spec
        self.track = next(view.tracks())
        self.entry = self.track.entry.seen_by(job.method)
        self.metric = str(job.spec["metric"])
        # As a View has them, for serving a table.
        self.id = job.id
        self.name = f"{view.name} {job.name}"
        self.external: list[str] = []
        self.complete = job.done == job.total
        self.restarts = restarts_in(job.warnings)
        self.idle_options: Sequence[str] = ()
        self.state = f"{job.id} {job.done} {job.versions} {self.restarts}"

    @classmethod
    @abstractmethod
    def resolve(
        cls, request: AnalysisRequest, view: View, track: TrackView, metric: str
    ) -> tuple[dict[str, Any], list[Notice]]:
        """The stage's options, and warnings. Raises Invalid if the analysis cannot be made."""

    @abstractmethod
    def compute_rows(self) -> Sequence[Any]:
        """Its table, from the cells that are finished."""

    @abstractmethod
    def verdict(self) -> str:
        """What the results show, in a few sentences."""

    @abstractmethod
    def describe(self) -> str:
        """How it was made, for a paper's methods."""

    @abstractmethod
    def draw(self, figure: Figure) -> None:
        """Draw its plot."""

    def blocks(self) -> list[Block]:
        """What the report shows between its verdict and its plot."""
        return []

    def tables(self) -> dict[str, ResultTable]:
        """By the names of their routes."""
        return {"results": table_of(self.row_type, self.rows)}

    @cached_property
    def rows(self) -> Sequence[Any]:
        """The items of its table."""
        return self.compute_rows()

    @cached_property
    def cells(self) -> Sequence[Any]:
        """The item, part, scores and error of each finished cell, in order."""
        return self.view.analysis_cells(self.track, self.job.serial)

    @property
    def has_scores(self) -> bool:
        """Whether there is anything to draw."""
        return any(score is not None for _, _, scores, _ in self.cells for score in scores)

    @property
    def subject(self) -> str:
        """The method and the dataset."""
        return f"{self.track.names['method']} on {self.entry.name}"

    @cached_property
    def scale(self) -> Scale:
        """The range of its metric."""
        return Scale(*METRICS[self.metric].range_for(self.entry.problem))

    def over_splits(self, values: Mapping[int, float]) -> Estimate:
        """The mean of values that are given by the position of their split, with its corrected error."""
        facts = [self.entry.facts[item] for item in values]
        return estimate(list(values.values()), facts, self.entry.origin_count, self._outer)

    @cached_property
    def _outer(self) -> Any:
        return load(self.entry.outer)


def table_of(row_type: type, rows: Sequence[Any]) -> ResultTable:
    """A table of rows that are all in memory."""

    def items(_: Key) -> Iterator[tuple[Key, Any]]:
        return (((index,), row) for index, row in enumerate(rows))

    return ResultTable(row_type, items)
