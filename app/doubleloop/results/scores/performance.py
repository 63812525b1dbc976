"""The one figure for a method's performance that every page shows, and its interval."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean

from doubleloop.experiment.entry import Entry
from doubleloop.inference.independence import has_large_origins
from doubleloop.inference.overlap import mutual_training
from doubleloop.inference.pooling import Pool
from doubleloop.inference.precision import Precision, precision_of
from doubleloop.inference.scales import NO_ENDS, Ends
from doubleloop.learners.catalogue import is_baseline
from doubleloop.results.grouping import pools_by_group
from doubleloop.results.view import TrackView, View

_ENOUGH_FOR_A_SPREAD = 100


def overlap_of(view: View, entry: Entry) -> float:
    """How far the rows of the entry's splits train each other's models, from 0 to 1."""

    def compute() -> float:
        numbers = [facts.split for facts in entry.facts if facts.split in view.splits]
        return mutual_training((entry.splits[number] for number in numbers), len(entry.problem.y))

    return view.source.remembered(("overlap", entry.index, view.splits), compute)


def has_clinics(entry: Entry) -> bool:
    """Whether its origins are like clinics, each with many independent rows."""
    return entry.problem.remembered(has_large_origins)


@dataclass(frozen=True)
class Performance:
    """One method's test predictions, judged by one metric."""

    view: View
    track: TrackView
    metric: str
    # The score of each split that has one.
    by_split: Mapping[int, float]
    pool: Pool

    @classmethod
    def of(cls, view: View, track: TrackView, metric: str) -> "Performance":
        """The track's performance, as its cells give it."""
        return cls(view, track, metric, view.split_scores(track, metric), view.pool(track))

    @property
    def is_pooled(self) -> bool:
        """Whether all predictions are scored together, because single test sets would give a biased score or none."""
        entry = self.track.entry
        if not self.by_split or entry.has_one_class_tests:
            return True
        is_small = len(self.pool.positions) < _ENOUGH_FOR_A_SPREAD * len(self.pool.parts)
        return entry.task.metrics[self.metric].is_relative_to_spread and is_small and not has_clinics(entry)

    @cached_property
    def value(self) -> float | None:
        """The mean over the splits, or the pooled score."""
        if self.is_pooled:
            return self.pool.score(self.metric, origins_once=self.view.filters.origins_once).value
        return fmean(self.by_split.values())

    @cached_property
    def clinics(self) -> list[Pool]:
        """The predictions at each clinic. There are none unless the origins are like clinics."""
        origins = self.pool.problem.origins
        if origins is None or not has_clinics(self.track.entry):
            return []
        return [pool for _, pool in pools_by_group(self.pool, origins)]

    @cached_property
    def precision(self) -> Precision | None:
        """How sure its value is as a forecast, or None if it has no interval."""
        entry = self.track.entry
        is_fixed = is_baseline(self.track.spec) and len(set(self.by_split.values())) == 1
        if self.value is None or is_fixed or entry.resampling.why_no_interval:
            return None
        overlap = overlap_of(self.view, entry)
        origins_once = self.view.filters.origins_once
        return precision_of(self.pool, self.metric, overlap, self.clinics, origins_once=origins_once)

    def interval(self, value: float | None) -> Ends:
        """The 95% interval for new data, around its value or a corrected one."""
        return self.precision.around(value) if value is not None and self.precision else NO_ENDS
