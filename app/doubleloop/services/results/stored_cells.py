"""An experiment's cells, read from the database a few at a time."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from sqlalchemy import ColumnElement, func, literal, null, select, tuple_
from sqlalchemy.orm import Session
from typing_extensions import override

from doubleloop.abandonment import stop_if_abandoned
from doubleloop.errors import Conflict, Invalid, NotFound
from doubleloop.experiment.write_up import write_up_in
from doubleloop.results.rows import Key
from doubleloop.results.source import AnalysisResult, InnerResult, OuterResult, OutOfFoldResult, Source, Version
from doubleloop.results.view import TrackView, View
from doubleloop.services import jobs
from doubleloop.services.context import Service
from doubleloop.services.experiments import definition
from doubleloop.services.experiments.awaiting import received_splits
from doubleloop.services.experiments.records import stored_rounds
from doubleloop.stages.confound_check import ConfoundCheckStage
from doubleloop.store.models import AnalysisCell, Experiment, InnerCell, OuterCell, OutOfFoldCell, StageProgress
from doubleloop.tuning.base import Proposals

_INNER_CELLS_A_QUERY = 2000
_OUTER_CELLS_A_QUERY = 1000
_PREDICTIONS_A_QUERY = 1_000_000

STARTED_OVER = (
    "The experiment started over, or had predictions replaced, while its results were being read. Fetch them again "
    "from the start."
)


class StoredCells(Source):
    """The cells of one experiment. No transaction stays open between two reads, so a slow client holds nothing."""

    def __init__(self, service: Service, id: str) -> None:
        with service.database.read() as session:
            experiment = jobs.find(session, Experiment, id)
            received = received_splits(session, experiment)
        self.definition = definition.load(service, experiment.serial)
        super().__init__(experiment.name, self.definition.entries, f"/v1/experiments/{id}")
        self.serial = experiment.serial
        self.project = experiment.project
        self.owner = experiment.owner
        self.received = dict(received.items())
        # Read before any cell, so that a part never passes for the whole.
        self.is_trained = experiment.done == experiment.total
        self.version = Version(id, f"{experiment.done} {experiment.versions} {received}", experiment.restarts)
        self.write_up_as(write_up_in(experiment.spec))
        self._database = service.database
        self._latest_proposals: dict[Key, Proposals] = {}

    @contextmanager
    def _reading(self) -> Iterator[Session]:
        """A transaction that ends by ruling out that cells were removed, which would look like the end of them."""
        stop_if_abandoned()
        with self._database.read() as session:
            yield session
            restarts = session.scalar(select(Experiment.restarts).where(Experiment.serial == self.serial))
        if restarts is None:
            raise NotFound("The experiment was deleted while its results were being read.")
        if restarts != self.version.restarts:
            raise Conflict(STARTED_OVER)

    def _place(self, track: TrackView) -> dict[str, int]:
        return {"job": self.serial, "entry": track.entry.index, "method": track.method}

    @override
    def outer_cells(
        self, track: TrackView, splits: range, *, outputs: bool = False, terms: bool = False
    ) -> Iterator[OuterResult]:
        size = _OUTER_CELLS_A_QUERY
        if outputs:
            size = max(min(_PREDICTIONS_A_QUERY // track.entry.facts[0].test_rows, size), 1)
        columns = [
            getattr(OuterCell, name) for name in ("split", "scores", "error", "candidate", "inner_score", "ties")
        ]
        columns += [OuterCell.output if outputs else null(), OuterCell.terms if terms else null(), OuterCell.params]
        query = select(*columns).filter_by(**self._place(track)).where(OuterCell.split < splits.stop)
        start = splits.start
        while True:
            with self._reading() as session:
                rows = session.execute(
                    query.where(OuterCell.split >= start).order_by(OuterCell.split).limit(size)
                ).all()
            yield from map(OuterResult._make, rows)
            if len(rows) < size:
                return
            start = rows[-1].split + 1

    @override
    def inner_cells(
        self, track: TrackView, splits: range, after: Key = (), *, only_failed: bool = False
    ) -> Iterator[InnerResult]:
        place = (InnerCell.split, InnerCell.fold, InnerCell.candidate)
        query = select(*place, InnerCell.value, InnerCell.reason).filter_by(**self._place(track)).where(_among(splits))
        if only_failed:
            query = query.where(InnerCell.failed)
        query = query.order_by(*place).limit(_INNER_CELLS_A_QUERY)
        last = after if len(after) == len(place) else (-1, -1, -1)
        while True:
            with self._reading() as session:
                rows = session.connection().execute(query.where(tuple_(*place) > tuple_(*map(literal, last)))).all()
            yield from map(InnerResult._make, rows)
            if len(rows) < _INNER_CELLS_A_QUERY:
                return
            last = (rows[-1].split, rows[-1].fold, rows[-1].candidate)

    @override
    def out_of_fold_cells(
        self, track: TrackView, splits: range, *, only_failed: bool = False
    ) -> Sequence[OutOfFoldResult]:
        place = (OutOfFoldCell.split, OutOfFoldCell.fold)
        query = select(*place, OutOfFoldCell.error, OutOfFoldCell.output).filter_by(**self._place(track))
        query = query.where(OutOfFoldCell.split.between(splits.start, splits.stop - 1)).order_by(*place)
        if only_failed:
            query = query.where(OutOfFoldCell.error.is_not(None))
        with self._reading() as session:
            return [OutOfFoldResult._make(row) for row in session.execute(query)]

    @override
    def candidate_means(self, track: TrackView, splits: range) -> dict[int, float]:
        query = select(InnerCell.candidate, func.avg(InnerCell.value), func.count().filter(InnerCell.failed))
        query = query.filter_by(**self._place(track)).where(_among(splits)).group_by(InnerCell.candidate)
        with self._reading() as session:
            rows = session.execute(query).all()
        return {candidate: mean for candidate, mean, failed in rows if mean is not None and not failed}

    @override
    def proposals(self, track: TrackView, split: int, candidate: int = 0) -> Proposals:
        if same_for_all := track.track.fixed_proposals:
            return same_for_all
        key = (*track.key, split)
        if key not in self._latest_proposals or candidate >= len(self._latest_proposals[key].candidates):
            entry = self.definition.entries[track.entry.index]
            with self._reading() as session:
                # Only those of one split are kept, as a table goes through the splits in order.
                self._latest_proposals = {key: Proposals(stored_rounds(session, entry, track.method, split))}
        return self._latest_proposals[key]

    @override
    def confound_cells(self, track: TrackView) -> Sequence[AnalysisResult]:
        return self.analysis_cells(track, self.serial)

    def analysis_cells(self, track: TrackView, job: int) -> Sequence[AnalysisResult]:
        """The track's finished cells in the job with this serial number, in order."""
        query = select(AnalysisCell.item, AnalysisCell.part, AnalysisCell.scores, AnalysisCell.error)
        query = query.filter_by(**self._place(track) | {"job": job}).order_by(AnalysisCell.item, AnalysisCell.part)
        with self._reading() as session:
            return [AnalysisResult._make(row) for row in session.execute(query)]

    def stages(self, track: TrackView) -> Sequence[StageProgress]:
        """The progress of the track's stages, in order."""
        with self._reading() as session:
            return session.scalars(
                select(StageProgress).filter_by(**self._place(track)).order_by(StageProgress.position)
            ).all()

    @override
    def has_failures(self, track: TrackView) -> bool:
        return any(stage.failed for stage in self.stages(track) if stage.stage != ConfoundCheckStage.name)

    @override
    def seconds(self, track: TrackView) -> float:
        # Cells that were reused are not timed.
        fitted = [TrackView(track.entry, member) for member in track.track.members] or [track]
        stages = [stage for each in fitted for stage in self.stages(each)]
        return sum(stage.seconds / stage.timed * stage.total if stage.timed else math.inf for stage in stages)

    @override
    def records_terms(self) -> bool:
        external = {method for _, method in self.received}
        lacking = select(OuterCell.split).filter_by(job=self.serial, error=None, terms=None)
        with self._reading() as session:
            return session.scalar(lacking.where(OuterCell.method.not_in(external)).limit(1)) is None


def _among(splits: range) -> ColumnElement[bool]:
    return InnerCell.split.between(splits.start, splits.stop - 1)


def trained_track(view: View, purpose: str) -> TrackView:
    """The view's one track, for a job that fits its method again. Raises unless it is trained here, and has results."""
    track, *others = view.tracks()
    if others:
        raise Invalid.at("dataset", f"The experiment has several datasets. Name the one to {purpose}.")
    if track.is_external:
        raise Invalid.at("method", "This takes new fits, and the method is trained elsewhere. Name another.")
    if not view.complete or all(cell.error for cell in view.outer_cells(track)):
        raise Conflict("This needs the method's outer results. Wait for the experiment, or choose a method with some.")
    return track
