"""The part of some predictions that a request asks about. Every result is computed from a view."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from doubleloop.errors import Invalid, quoted, unknown
from doubleloop.experiment.entry import Entry
from doubleloop.experiment.write_up import Words
from doubleloop.inference.independence import has_large_origins
from doubleloop.inference.pooling import Pool, Tested
from doubleloop.learners.catalogue import is_external
from doubleloop.methods.spec import ResolvedMethod
from doubleloop.results.rows import Key, OfMethod, Weight, resume_at
from doubleloop.results.source import ALL_SPLITS, OuterResult, Source
from doubleloop.results.surroundings import Study
from doubleloop.spec.base import Params
from doubleloop.stages.track import Track
from doubleloop.tasks import METRICS
from doubleloop.tasks.aggregation import scored_positions
from doubleloop.tasks.metrics.base import Score
from doubleloop.tasks.outputs import Output
from doubleloop.tasks.scoring import why_unsuitable


def main_metric(entry: Entry) -> str:
    """The metric that the answer is given in: the first, unless the spec names another."""
    return entry.spec.answer_metric or entry.metrics[0]


@dataclass(frozen=True)
class Filters:
    """Which part of the results is asked for, and whether each origin counts once."""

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
    # The method's position in the spec.
    method: int

    @property
    def track(self) -> Track:
        """Its method, tuner and splits."""
        return self.entry.tracks[self.method]

    @property
    def spec(self) -> ResolvedMethod:
        """Its method."""
        return self.entry.methods[self.method]

    @property
    def is_external(self) -> bool:
        """Whether its method was trained elsewhere."""
        return is_external(self.spec)

    @property
    def key(self) -> Key:
        """The positions of its dataset and its method, by which results are ordered and paged."""
        return self.entry.index, self.method

    @property
    def names(self) -> OfMethod:
        """The names of its dataset and its method, as a row of results holds them."""
        return {"dataset": self.entry.name, "method": self.spec.name}

    @property
    def title(self) -> str:
        """The names of its dataset and its method, for a panel of a plot."""
        return f"{self.entry.name}: {self.spec.name}"

    def tested(self, split: int, output: bytes) -> Tested:
        """A split's test positions, with what the model said of them and the class shares of its training rows."""
        problem = self.entry.problem
        train, test = self.entry.splits[split]
        priors = problem.class_counts(train) / max(len(train), 1)
        return Tested(split, scored_positions(problem, test), Output.from_bytes(output), priors)


@dataclass(frozen=True)
class View:
    """The cells of a source, narrowed by filters. Raises Invalid for a filter that names nothing."""

    source: Source
    filters: Filters = field(default_factory=Filters)
    study: Study = field(default_factory=Study)
    # Set for a result that compares the methods, and so depends on all of them even where it shows one.
    rests_on_all_methods: bool = False
    # Set to give only each dataset's main metric, unless the filters name another.
    one_metric: bool = False
    # Set for a manuscript, whose readers know nothing of the service.
    for_paper: bool = False

    def __post_init__(self) -> None:
        filters = self.filters
        if not self.asked_entries:
            names = [entry.name for entry in self.source.entries]
            raise Invalid.at("dataset", unknown("dataset", filters.dataset or "", names))
        if not self.entries:
            metrics = dict.fromkeys(metric for entry in self.asked_entries for metric in entry.metrics)
            unsuitable = filters.metric in METRICS and why_unsuitable(filters.metric, self.asked_entries[0].problem)
            raise Invalid.at("metric", unsuitable or unknown("metric", filters.metric or "", metrics))
        if filters.split is not None and not any(self.planned_splits(entry) for entry in self.entries):
            raise Invalid.at("split", f"Split {filters.split} is not run here. /splits lists those that are.")
        for entry in self.entries:
            if filters.origins_once and entry.spec.origin is None:
                raise Invalid.at("weight", f"{quoted(entry.name)} has no origins. Filter by a dataset that has them.")
        names = [method.name for method in self.methods]
        if filters.method not in (None, *names):
            raise Invalid.at("method", unknown("method", filters.method or "", names))

    def narrowed_to_one_metric(self) -> "View":
        """This view with only each dataset's main metric, or the one that the filters name."""
        return replace(self, one_metric=True)

    def filtered(self, **filters: Any) -> "View":
        """This view with these filters changed."""
        return replace(self, filters=replace(self.filters, **filters))

    @cached_property
    def words(self) -> Words:
        """The study's own words. Where it has none, a manuscript still says neither rows nor origins."""
        words = self.source.words
        if not self.for_paper:
            return words
        are_clinics = any(has_large_origins(entry.problem) for entry in self.source.entries)
        usual_origins = "sites" if are_clinics else "subjects"
        return words.model_copy(
            update={"rows": words.rows or "observations", "origins": words.origins or usual_origins}
        )

    @property
    def methods(self) -> Sequence[ResolvedMethod]:
        """All the methods, whatever the filters."""
        return self.source.methods

    @cached_property
    def asked_entries(self) -> list[Entry]:
        """The datasets that pass the filter `dataset`."""
        return [entry for entry in self.source.entries if self.filters.dataset in (None, entry.name)]

    @cached_property
    def entries(self) -> list[Entry]:
        """The datasets that pass the filter `dataset`, and have the metric that is asked for."""
        return [entry for entry in self.asked_entries if self.metrics(entry)]

    def metrics(self, entry: Entry) -> list[str]:
        """The entry's metrics that pass the filters."""
        metric = self.filters.metric
        if metric is None:
            return [main_metric(entry)] if self.one_metric else list(entry.metrics)
        if self._scores_anew:
            return [] if why_unsuitable(metric, entry.problem) else [metric]
        return [metric] if metric in entry.metrics else []

    @cached_property
    def _scores_anew(self) -> bool:
        """Whether a metric is asked for that no dataset lists, and so comes from the stored predictions."""
        metric = self.filters.metric
        return metric is not None and not any(metric in entry.metrics for entry in self.asked_entries)

    def tracks(self, after: Key = ()) -> Iterator[TrackView]:
        """The tracks that pass the filters, from the one that the key `after` lies in."""
        for entry in self.entries:
            for position, method in enumerate(self.methods):
                if self.filters.method in (None, method.name) and (entry.index, position) >= after[:2]:
                    yield TrackView(entry, position)

    @property
    def splits(self) -> range:
        """The numbers of the outer splits that pass the filters."""
        split = self.filters.split
        return ALL_SPLITS if split is None else range(split, split + 1)

    def planned_splits(self, entry: Entry) -> int:
        """How many of the entry's outer splits pass the filters, finished or not."""
        return sum(self.filters.split in (None, facts.split) for facts in entry.facts)

    @property
    def external(self) -> list[str]:
        """The names of all the methods that were trained elsewhere, whatever the filters."""
        return [method.name for method in self.methods if is_external(method)]

    @property
    def external_shown(self) -> list[str]:
        """The names of the external methods that the result rests on."""
        return [name for name in self.external if self.rests_on_all_methods or self.filters.method in (None, name)]

    @cached_property
    def complete(self) -> bool:
        """Whether every cell is finished, and every external method that the result rests on has all its splits."""
        needed = self.filtered(method=None) if self.rests_on_all_methods else self
        external = (track for track in needed.tracks() if track.key in self.source.received)
        return self.source.is_trained and all(
            self.source.received[track.key] == len(track.entry.facts) for track in external
        )

    def outer_cells(
        self, track: TrackView, after: Key = (), *, outputs: bool = False, terms: bool = False
    ) -> Iterator[OuterResult]:
        """The track's finished outer cells that pass the filters, from the split that the key `after` lies in."""
        first = max(resume_at(after, track.key), self.splits.start)
        return self.source.outer_cells(track, range(first, self.splits.stop), outputs=outputs, terms=terms)

    def scored_cells(self, track: TrackView, after: Key = ()) -> Iterator[OuterResult]:
        """The track's outer cells, with whatever `score` needs of them."""
        return self.outer_cells(track, after, outputs=self.filters.origins_once or self._scores_anew)

    def score(self, track: TrackView, cell: OuterResult, metric: str) -> Score:
        """One split's test score."""
        if cell.scores is None:
            return Score(None, cell.error)
        if not self.filters.origins_once and not self._scores_anew:
            return Score(*cell.scores[track.entry.metrics.index(metric)])
        assert cell.output is not None
        pool = Pool(track.entry.problem, [track.tested(cell.split, cell.output)])
        return pool.score(metric, origins_once=self.filters.origins_once)

    def split_scores(self, track: TrackView, metric: str) -> dict[int, float]:
        """The track's test score on each split that has one."""
        scores = {cell.split: self.score(track, cell, metric).value for cell in self.scored_cells(track)}
        return {split: value for split, value in scores.items() if value is not None}

    def tested(self, track: TrackView, after: Key = ()) -> Iterator[Tested]:
        """The test predictions of each of the track's splits that has some."""
        for cell in self.outer_cells(track, after, outputs=True):
            if cell.output is not None:
                yield track.tested(cell.split, cell.output)

    def pool(self, track: TrackView) -> Pool:
        """All the track's test predictions."""
        return Pool(track.entry.problem, list(self.tested(track)))

    def params(self, track: TrackView, split: int, candidate: int) -> Params:
        """The tuned parameters of a candidate on a split."""
        return self.source.proposals(track, split, candidate).candidates[candidate]

    def chosen(self, track: TrackView, cell: OuterResult) -> Params | None:
        """The tuned parameters that won the cell's split, if any did; or what a combination chose there."""
        return cell.params if cell.candidate is None else self.params(track, cell.split, cell.candidate)
