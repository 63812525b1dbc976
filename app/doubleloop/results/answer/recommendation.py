"""Which method to use on one dataset, and what to expect of it once its having been chosen is allowed for."""

import math
from functools import cached_property
from statistics import fmean
from typing import Literal

import numpy as np

from doubleloop.experiment.entry import Entry
from doubleloop.inference.bootstrap import resampled
from doubleloop.inference.choice import Rule, worth_by_resampling
from doubleloop.inference.pooling import Pool
from doubleloop.inference.row_estimates import resamples_origins, scale_of
from doubleloop.methods.gains import complexities_of
from doubleloop.results.inner_scores import inner_scores
from doubleloop.results.scores.performance import Performance, overlap_of
from doubleloop.results.scores.standing import dummies_of, lacking_splits, lopsided
from doubleloop.results.scores.summary import over_splits
from doubleloop.results.view import TrackView, View, main_metric

# Where the choice was repeated: nowhere, as there was none to make; in each inner loop; or on resamples.
Correction = Literal["none", "inner_loop", "bootstrap"]
# What mutual training adds to the variance of the methods' differences: 1 on noise, and little with a strong signal.
_OF_MUTUAL_TRAINING = 0.4


class Recommendation:
    """The choice among one dataset's methods, by one metric."""

    def __init__(self, view: View, entry: Entry, metric: str) -> None:
        self.view = view
        self.entry = entry
        self.metric = metric
        self._is_loss = entry.task.metrics[metric].loss
        self.performances = [
            Performance.of(view, TrackView(entry, method), metric) for method in range(len(entry.methods))
        ]
        scored = {each.track.method: len(each.pool.parts) for each in self.performances if each.value is not None}
        self.lacking_splits = lacking_splits(entry, scored)
        self.lopsided = lopsided(view, entry, metric)
        methods = set(scored)
        # One method is always named, so a fault that all the rest share excludes none.
        for unfit in (dummies_of(entry), self.lacking_splits, self.lopsided):
            methods = methods - unfit or methods
        self.candidates = [self.performances[method] for method in sorted(methods)]
        self._scores = np.array([each.value for each in self.candidates], float)

    @classmethod
    def of(cls, view: View, entry: Entry, metric: str) -> "Recommendation":
        """The recommendation, made only once for a report."""
        key = ("recommendation", entry.index, metric, view.filters.origins_once)
        return view.source.remembered(key, lambda: cls(view, entry, metric))

    @cached_property
    def best(self) -> Performance:
        """The candidate with the best score. There must be candidates."""
        return self.candidates[int(np.argmin(self._scores) if self._is_loss else np.argmax(self._scores))]

    @cached_property
    def chosen(self) -> Performance:
        """The recommended method. There must be candidates."""
        return self.candidates[self._rule.choose(self._scores)]

    @property
    def about_as_good(self) -> list[Performance]:
        """The other candidates that are about as good as the best."""
        close = (self.candidates[position] for position in np.flatnonzero(self._rule.about_as_good(self._scores)))
        return [each for each in close if each is not self.chosen]

    def expected(self, performance: Performance) -> float | None:
        """What to expect of a method on new data: its own score, but no more than choosing among them is worth."""
        if performance.value is None or not self.candidates:
            return performance.value
        worse = max if self._is_loss else min
        return worse(performance.value, self._worth[1])

    @property
    def correction(self) -> Correction:
        """How the choice was allowed for."""
        return self._worth[0]

    @cached_property
    def _rule(self) -> Rule:
        errors = []
        for each in self.candidates:
            splits = each.by_split.keys() & self.best.by_split.keys()
            gaps = {split: each.by_split[split] - self.best.by_split[split] for split in splits}
            errors.append(over_splits(self.entry, gaps).standard_error or 0)
        complexities = complexities_of(self.entry.methods, self.entry.problem)
        return Rule(self._is_loss, [complexities[each.track.method] for each in self.candidates], errors)

    @cached_property
    def _worth(self) -> tuple[Correction, float]:
        if len(self.candidates) > 1:
            if (worth := self._worth_in_inner_loops()) is not None:
                return "inner_loop", worth
            if (worth := self._worth_in_resamples()) is not None:
                return "bootstrap", worth
        return "none", self._scores[self.candidates.index(self.chosen)].item()

    def _worth_in_inner_loops(self) -> float | None:
        """The test score of choosing anew within each split's training rows, if every candidate has inner scores."""
        inner = [inner_scores(self.view, each.track, self.metric) for each in self.candidates]
        tested = [{part.split: part for part in each.pool.parts} for each in self.candidates]
        splits = list(tested[0])
        if set(splits) != set(splits).intersection(*inner, *tested):
            return None
        choices = {split: self._rule.choose(np.array([of_method[split] for of_method in inner])) for split in splits}
        if self.chosen.is_pooled:
            pool = Pool(self.entry.problem, [tested[choice][split] for split, choice in choices.items()])
            return pool.score(self.metric, origins_once=self.view.filters.origins_once).value
        scores = [self.candidates[choice].by_split.get(split) for split, choice in choices.items()]
        defined = [score for score in scores if score is not None]
        return fmean(defined) if defined else None

    def _worth_in_resamples(self) -> float | None:
        """The same from the test predictions alone, if they are enough to resample."""
        by_origin = resamples_origins(self.chosen.pool)
        origins_once = self.view.filters.origins_once
        by_method = [
            resampled(each.pool, self.metric, by_origin=by_origin, origins_once=origins_once)
            for each in self.candidates
        ]
        if any(scores is None for scores in by_method):
            return None
        resamples = np.transpose([scores for scores in by_method if scores is not None])
        resamples = resamples[~np.isnan(resamples).any(axis=1)]
        if len(resamples) < 2:
            return None
        widening = 1 + _OF_MUTUAL_TRAINING * overlap_of(self.view, self.entry)
        noise = (resamples - resamples.mean(axis=0)) * math.sqrt(widening)
        scale = scale_of(self.chosen.pool, self.metric)
        return min(max(worth_by_resampling(self._rule, self._scores, noise), scale.low), scale.high)


def recommended_track(view: View, entry: Entry) -> TrackView | None:
    """The track of the method that the answer recommends for a dataset, if any method has a score."""
    recommendation = Recommendation.of(view.filtered(method=None), entry, main_metric(entry))
    return recommendation.chosen.track if recommendation.candidates else None
