"""Predictions that are all in memory: those of an evaluation, or a test's few arrays."""

from collections.abc import Callable, Iterator, Mapping, Sequence

from typing_extensions import override

from doubleloop.data.table import Table
from doubleloop.experiment.entry import Entry
from doubleloop.experiment.spec import DatasetEntry
from doubleloop.methods.spec import ResolvedMethod
from doubleloop.resampling.splits import SplitFacts, Splits
from doubleloop.results.rows import Key
from doubleloop.results.source import OuterResult, Source
from doubleloop.results.view import TrackView
from doubleloop.tasks.aggregation import scored_positions
from doubleloop.tasks.outputs import Output
from doubleloop.tasks.problem import Problem
from doubleloop.tasks.scoring import score_at


class GivenEntry(Entry):
    """A dataset whose problem and splits are given, and not stored with an experiment."""

    def __init__(
        self,
        spec: DatasetEntry,
        methods: Sequence[ResolvedMethod],
        problem: Problem,
        splits: Splits,
        load_table: Callable[[], Table],
        index: int = 0,
    ) -> None:
        """`load_table` is called only for a result that needs a column, such as scores by sex."""
        super().__init__(index, spec, methods, seed=0)
        self._given_problem = problem
        self._given_splits = splits
        self._table_loader = load_table

    @property
    @override
    def content_hash(self) -> str:
        return self.problem.fingerprint()

    @override
    def _load_table(self) -> Table:
        return self._table_loader()

    @override
    def _load_problem(self) -> Problem:
        return self._given_problem

    @override
    def _load_splits(self) -> Splits:
        return self._given_splits

    @override
    def _load_facts(self) -> list[SplitFacts]:
        return [SplitFacts(split, len(train), len(test), split) for split, (train, test) in enumerate(self.splits)]


class GivenCells(Source):
    """A source whose outer cells are given, by the key of their track."""

    def __init__(
        self, name: str, entries: Sequence[Entry], cells: Mapping[Key, Sequence[OuterResult]], route: str = ""
    ) -> None:
        super().__init__(name, entries, route)
        self._cells = cells

    @override
    def outer_cells(
        self, track: TrackView, splits: range, *, outputs: bool = False, terms: bool = False
    ) -> Iterator[OuterResult]:
        return (cell for cell in self._cells.get(track.key, ()) if cell.split in splits)


def scored_cell(entry: Entry, split: int, output: Output) -> OuterResult:
    """The outer cell of a model that gave this output for the split's test rows."""
    _, test = entry.splits[split]
    positions = scored_positions(entry.problem, test)
    scores = (score_at(metric, entry.problem, positions, output) for metric in entry.metrics)
    return OuterResult(split, [(score.value, score.reason) for score in scores], output=output.to_bytes())
