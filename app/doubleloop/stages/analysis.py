"""What the stages of the analyses share: a cell is some values of one metric, and is ready from the start."""

from abc import abstractmethod
from collections.abc import Iterator, Mapping
from typing import Any

from typing_extensions import override

from doubleloop.stages.base import Records, Stage, Work
from doubleloop.stages.batches import Outcome
from doubleloop.stages.searching import searching
from doubleloop.tasks.metrics.base import Score


class AnalysisStage(Stage):
    """A stage whose cells go item by item, and within each item part by part."""

    table = "analysis_cells"
    outcome_columns = ("scores", "notes")

    @property
    @abstractmethod
    def shape(self) -> tuple[int, int]:
        """The number of items, and of the parts of each."""

    @property
    def metric(self) -> str:
        """The metric of its scores. Tuning is always on the experiment's first."""
        return str(self.options.get("metric", self.track.metrics[0]))

    @property
    @override
    def cells(self) -> int:
        return self.shape[0] * self.shape[1]

    @override
    def ready(self, finished: Mapping[str, int]) -> int:
        return self.cells

    def between(self, start: int, stop: int) -> Iterator[tuple[int, int]]:
        """The item and the part of each cell in a range."""
        return (divmod(position, self.shape[1]) for position in range(start, stop))

    def searching(self, records: Records) -> Work:
        """Work, so far without cells, in which the trainer makes folds and searches by itself."""
        return searching(self.track, records, self.metric)

    @override
    def distributions(self) -> set[str]:
        return self.track.distributions()

    @override
    def row_of(self, candidate: int, outcome: Outcome) -> dict[str, Any]:
        return {"part": candidate, "scores": [score.value for score in outcome.scores], "error": outcome.error}

    @override
    def outcome_in(self, row: Mapping[Any, Any]) -> Outcome:
        return Outcome(tuple(map(Score, row["scores"])), notes=tuple(row["notes"] or ()))
