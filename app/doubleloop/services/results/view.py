"""The part of an experiment that a request asks about, and its cells."""

from collections.abc import Container, Iterator, Sequence
from contextlib import contextmanager
from copy import copy
from dataclasses import dataclass
from typing import Any

from sqlalchemy import ColumnElement, Row, func, literal, select, tuple_
from sqlalchemy.orm import Session, undefer

from doubleloop.abandonment import stop_if_abandoned
from doubleloop.errors import Conflict, Invalid, NotFound, quoted, unknown
from doubleloop.inference.pooling import Pool, Tested
from doubleloop.learners.catalogue import is_external
from doubleloop.reports.rows import OfMethod, Weight
from doubleloop.services.context import Recent, Service
from doubleloop.services.experiments import definition, lookup
from doubleloop.services.experiments.awaiting import REPLACED, received_splits
from doubleloop.services.experiments.definition import Entry
from doubleloop.services.experiments.records import stored_rounds
from doubleloop.services.results.table import Key
from doubleloop.spec.base import Params
from doubleloop.stages.confound_check import ConfoundCheckStage
from doubleloop.stages.track import Track
from doubleloop.store.models import AnalysisCell, Experiment, InnerCell, Job, OuterCell, StageProgress
from doubleloop.tasks.aggregation import scored_positions
from doubleloop.tasks.outputs import Output
from doubleloop.tuning.base import Proposals

_INNER_CELLS_A_QUERY = 2000

STARTED_OVER = (
    "The experiment started over, or had predictions replaced, while its results were being read. Fetch them again "
    "from the start."
)


@dataclass(frozen=True)
class Filters:
    """Which part of an experiment's results is asked for, and whether each origin counts once."""

    dataset: str | None = None
    method: str | None = None
    split: int | None = None
    metric: str | None = None
    origins_once: bool = False

    @property
    def weight(self) -> Weight:
        """What counts once in a score: a row or an origin."""
        return "origin" if self.origins_once else "row"


@dataclass(frozen=True)
class TrackView:
    """One method on one dataset, as the results refer to it."""

    entry: Entry
    method: int

    @property
    def track(self) -> Track:
        """Its method, tuner and splits."""
        return self.entry.tracks[self.method]

    @property
    def is_external(self) -> bool:
        """Whether its method was trained elsewhere."""
        return is_external(self.track.method)

    @property
    def key(self) -> Key:
        """The positions of its dataset and its method, by which results are ordered and paged."""
        return self.entry.index, self.method

    @property
    def names(self) -> OfMethod:
        """The names of its dataset and its method, as a result row holds them."""
        return {"dataset": self.entry.name, "method": self.track.method.name}


class View:
    """Read access to one experiment's results, narrowed by filters."""

    def __init__(self, service: Service, id: str, filters: Filters) -> None:
        self.service = service
        self.id = id
        self.filters = filters
        with service.database.read() as session:
            experiment = lookup.find(session, id)
            self._received = received_splits(session, experiment)
        self.name = experiment.name
        # Read before any cell, so that a part never passes for the whole.
        self._is_trained = experiment.done == experiment.total
        self.restarts = restarts_in(experiment.warnings)
        # A result changes only if this does.
        self.state = f"{experiment.id} {experiment.done} {experiment.versions} {self.restarts} {self._received}"
        self.experiment = definition.load(service, experiment.serial)
        # Before `metric` leaves out those that are not scored by it.
        self.asked_entries = [entry for entry in self.experiment.entries if filters.dataset in (None, entry.name)]
        self.entries = self._entries()
        names = [method.name for method in self.experiment.methods]
        if filters.method not in (None, *names):
            raise Invalid.at("method", unknown("method", filters.method or "", names))
        # For what several parts of one answer need.
        self.kept = Recent(16)
        self._most_metrics: int | None = None
        self._latest: tuple[Key, Proposals] = (), Proposals([])
        self._methods = [index for index, name in enumerate(names) if filters.method in (None, name)]
        # The names of those that were trained elsewhere, whatever the filter.
        self.external = [method.name for method in self.experiment.methods if is_external(method)]
        self._rests_on: Container[int] = self._methods
        self.idle_options: list[str] = []

    def pass_over(self, option: str) -> None:
        """Record that an option of the request has no effect on the result."""
        self.idle_options.append(option)

    @property
    def complete(self) -> bool:
        """Whether every cell is finished, and every external method that the result rests on has all its splits."""
        entries = {entry.index: entry for entry in self.entries}
        return self._is_trained and all(
            count == len(entries[entry].facts)
            for (entry, method), count in self._received.items()
            if entry in entries and method in self._rests_on
        )

    def rest_on_all_methods(self) -> None:
        """For a result that depends on every method, even where it shows one."""
        self._rests_on = range(len(self.experiment.methods))

    @property
    def external_shown(self) -> list[str]:
        """The external methods that the result rests on."""
        methods = enumerate(self.experiment.methods)
        return [method.name for index, method in methods if index in self._rests_on and is_external(method)]

    def _entries(self) -> list[Entry]:
        entries = self.asked_entries
        filters = self.filters
        if not entries:
            names = [entry.name for entry in self.experiment.entries]
            raise Invalid.at("dataset", unknown("dataset", filters.dataset or "", names))
        if filters.metric is not None:
            known = dict.fromkeys(metric for entry in entries for metric in entry.metrics)
            if not (entries := [entry for entry in entries if filters.metric in entry.metrics]):
                raise Invalid.at("metric", unknown("metric of this experiment:", filters.metric, known))
        if filters.split is not None and all(f.split != filters.split for entry in entries for f in entry.facts):
            raise Invalid.at("split", f"Split {filters.split} is not run here. /splits lists those that are.")
        for entry in entries if filters.origins_once else ():
            if entry.spec.origin is None:
                raise Invalid.at("weight", f"{quoted(entry.name)} has no origins. Filter by a dataset that has them.")
        return entries

    @contextmanager
    def _reading(self) -> Iterator[Session]:
        """Cells that were removed would look like the end of the cells, so every read ends by ruling that out."""
        stop_if_abandoned()
        with self.service.database.read() as session:
            yield session
            is_settled = self._is_trained and not self._received
            wanted = Experiment.serial if is_settled else Experiment.warnings
            found: Any = session.scalar(select(wanted).where(Experiment.serial == self.experiment.serial))
        if found is None:
            raise NotFound("The experiment was deleted while its results were being read.")
        if not is_settled and restarts_in(found) != self.restarts:
            raise Conflict(STARTED_OVER)

    def include_additions(self) -> None:
        """Makes `state` follow what was added to the experiment too, for a document that shows it."""
        children = select(Job.serial).where(Job.parent == self.experiment.serial).correlate(None)
        additions = select(Job.serial, Job.status, Job.done).where(Job.serial.in_(children) | Job.parent.in_(children))
        with self._reading() as session:
            found = session.execute(additions).all()
        self.state += str(sorted(map(str, found)))

    def narrowed_to_one_metric(self) -> "View":
        """The same view, of only each dataset's first metric, or of the one asked for."""
        narrowed = copy(self)
        narrowed._most_metrics = 1
        return narrowed

    def tracks(self, after: Key = ()) -> Iterator[TrackView]:
        """The tracks that pass the filters, from the one that the key `after` lies in."""
        tracks = (TrackView(entry, method) for entry in self.entries for method in self._methods)
        return (track for track in tracks if track.key >= after[:2])

    def metrics(self, entry: Entry) -> list[tuple[int, str]]:
        """The position and name of each of the entry's metrics that passes the filters."""
        asked = [(index, name) for index, name in enumerate(entry.metrics) if self.filters.metric in (None, name)]
        return asked[: self._most_metrics]

    def planned_splits(self, entry: Entry) -> int:
        """How many of the entry's outer splits pass the filters, finished or not."""
        return sum(self.filters.split in (None, facts.split) for facts in entry.facts)

    def stages(self, track: TrackView) -> Sequence[StageProgress]:
        """The progress of the track's stages, in order."""
        query = select(StageProgress).filter_by(
            job=self.experiment.serial, entry=track.entry.index, method=track.method
        )
        with self._reading() as session:
            return session.scalars(query.order_by(StageProgress.position)).all()

    def has_failures(self, track: TrackView) -> bool:
        """Whether any of its cells failed."""
        return any(stage.failed for stage in self.stages(track) if stage.stage != ConfoundCheckStage.name)

    def proposals(self, track: TrackView, split: int, candidate: int = 0) -> Proposals:
        """The candidates of a split, at least up to this number. Those of the latest split are kept."""
        if fixed := track.track.fixed_proposals:
            return fixed
        if self._latest[0] != (*track.key, split) or candidate >= len(self._latest[1].candidates):
            with self._reading() as session:
                self._latest = (*track.key, split), Proposals(stored_rounds(session, track.entry, track.method, split))
        return self._latest[1]

    def params(self, track: TrackView, split: int, candidate: int) -> Params:
        """The tuned parameters of a candidate on a split."""
        return self.proposals(track, split, candidate).candidates[candidate]

    def chosen(self, track: TrackView, cell: OuterCell) -> Params | None:
        """The tuned parameters that won the cell's split, if any did."""
        return None if cell.candidate is None else self.params(track, cell.split, cell.candidate)

    def outer_cells(
        self, track: TrackView, after: Key = (), *, outputs: bool = False, terms: bool = False
    ) -> Iterator[OuterCell]:
        """A few at a time, so that no transaction stays open while a client reads."""
        query = select(OuterCell).filter_by(job=self.experiment.serial, entry=track.entry.index, method=track.method)
        if self.filters.split is not None:
            query = query.filter_by(split=self.filters.split)
        size = max(min(1_000_000 // track.entry.facts[0].test_rows, 1000), 1) if outputs else 1000
        wanted = [OuterCell.output] * outputs + [OuterCell.terms] * terms
        query = query.options(*map(undefer, wanted)).order_by(OuterCell.split).limit(size)
        start = after[2] if len(after) > 2 and after[:2] == track.key else 0
        while True:
            with self._reading() as session:
                cells = session.scalars(query.where(OuterCell.split >= start)).all()
            yield from cells
            if len(cells) < size:
                return
            start = cells[-1].split + 1

    def records_terms(self) -> bool:
        """Whether the outer fits say which columns they kept, as those of release 0.1.0 do not."""
        lacking = select(OuterCell.split).filter_by(job=self.experiment.serial, error=None, terms=None)
        lacking = lacking.where(OuterCell.method.not_in({method for _, method in self._received}))
        with self._reading() as session:
            return session.scalar(lacking.limit(1)) is None

    def analysis_cells(self, track: TrackView, job: int | None = None) -> Sequence[Row[int, int, list[Any], Any]]:
        """The item, part, scores and error of each such cell of the track: in this job, or in the experiment itself."""
        query = select(AnalysisCell.item, AnalysisCell.part, AnalysisCell.scores, AnalysisCell.error)
        query = query.filter_by(job=job or self.experiment.serial, entry=track.entry.index, method=track.method)
        with self._reading() as session:
            return session.execute(query.order_by(AnalysisCell.item, AnalysisCell.part)).all()

    def inner_cells(
        self, track: TrackView, after: Key = (), *, only_failed: bool = False
    ) -> Iterator[Row[int, int, int, Any, Any]]:
        """The split, fold, candidate, value and reason of each."""
        place = (InnerCell.split, InnerCell.fold, InnerCell.candidate)
        query = select(*place, InnerCell.value, InnerCell.reason).where(*self._inner_of(track))
        query = (query.where(InnerCell.failed) if only_failed else query).order_by(*place).limit(_INNER_CELLS_A_QUERY)
        last = after[2:] if len(after) == 5 and after[:2] == track.key else (-1, -1, -1)
        while True:
            with self._reading() as session:
                rows = session.connection().execute(query.where(tuple_(*place) > tuple_(*map(literal, last)))).all()
            yield from rows
            if len(rows) < _INNER_CELLS_A_QUERY:
                return
            last = (rows[-1].split, rows[-1].fold, rows[-1].candidate)

    def candidate_means(self, track: TrackView, split: int | None = None) -> dict[int, float]:
        """Over the finished folds of one split, or of all. A candidate with a failed fit has none."""
        query = select(InnerCell.candidate, func.avg(InnerCell.value), func.count().filter(InnerCell.failed))
        query = query.where(*self._inner_of(track), *[InnerCell.split == split] * (split is not None))
        with self._reading() as session:
            rows = session.execute(query.group_by(InnerCell.candidate)).all()
        return {candidate: mean for candidate, mean, failed in rows if mean is not None and not failed}

    def _inner_of(self, track: TrackView) -> list[ColumnElement[bool]]:
        wanted = [
            InnerCell.job == self.experiment.serial,
            InnerCell.entry == track.entry.index,
            InnerCell.method == track.method,
        ]
        return wanted if self.filters.split is None else [*wanted, InnerCell.split == self.filters.split]

    def pool(self, track: TrackView) -> Pool:
        """All the track's test predictions."""
        return Pool(track.entry.problem, list(self.tested(track)))

    def tested(self, track: TrackView, after: Key = ()) -> Iterator[Tested]:
        """The test outputs of each of the track's outer cells that has them."""
        for cell in self.outer_cells(track, after, outputs=True):
            if cell.output is not None:
                yield tested_of(track, cell)


def restarts_in(warnings: list[Any]) -> int:
    """How often a job with these warnings has started over, or had predictions replaced."""
    return sum(warning["code"] in ("started_over", REPLACED) for warning in warnings)


def tested_of(track: TrackView, cell: OuterCell) -> Tested:
    """The test positions, model output and training class shares of an outer cell that has an output."""
    assert cell.output is not None
    train, test = track.entry.splits[cell.split]
    priors = track.entry.problem.class_counts(train) / len(train)
    return Tested(cell.split, scored_positions(track.entry.problem, test), Output.from_bytes(cell.output), priors)
