"""Which of each two methods will do better on new data: corrected t-tests of their paired scores."""

from dataclasses import replace
from functools import cache, cached_property
from itertools import combinations

from doubleloop.experiment.entry import Entry
from doubleloop.inference import comparing, designs
from doubleloop.inference.estimates import Estimate
from doubleloop.inference.row_estimates import error_of_constant_difference
from doubleloop.inference.scales import Scale
from doubleloop.inference.verdicts import UNFINISHED_OBJECTION, FittedPair, Pair
from doubleloop.results.comparison.these_origins import AtOrigins, why_not_at_origins
from doubleloop.results.scores.standing import lopsided
from doubleloop.results.scores.summary import over_splits
from doubleloop.results.view import TrackView, View
from doubleloop.tasks import METRICS

# The positions of two methods.
Methods = tuple[int, int]
# With more, the default comparison has evidence enough of its own, and the other would make it slow.
_MOST_ORIGINS_TOLD = 30
# That one takes every pair at every origin, so among more methods it is made only on request.
MOST_METHODS_TOLD = 12


class ForNewData:
    """The comparison of every pair of methods on one dataset and metric, and what may be said of each."""

    def __init__(self, view: View, entry: Entry, metric: str, rope: float | None) -> None:
        self._view = view
        self._entry = entry
        self._metric = metric
        self._rope = rope
        self._tracks = [TrackView(entry, method) for method in range(len(entry.methods))]
        # Of every method, whatever the filter, as the family of tests is all the pairs.
        self._scores = [view.split_scores(track, metric) for track in self._tracks]
        self._has_failures = [view.source.has_failures(track) for track in self._tracks]
        self._pool_of = cache(lambda method: view.pool(self._tracks[method]))
        self.pairs = self._pairs()

    @classmethod
    def of(cls, view: View, entry: Entry, metric: str, rope: float | None) -> "ForNewData":
        """The comparison, made only once for a report, which needs it for its verdict, its table and its plot."""
        key = ("for new data", entry.index, metric, rope, view.filters.origins_once)
        return view.source.remembered(key, lambda: cls(view, entry, metric, rope))

    @cached_property
    def fitted(self) -> dict[Methods, FittedPair]:
        """For the pairs without a winner: whether their fitted models differed at the tested origins."""
        entry = self._entry
        is_undecided = self._view.complete and any(pair.test and not pair.winner for pair in self.pairs.values())
        is_small = len(entry.methods) <= MOST_METHODS_TOLD and (entry.origin_count or 0) <= _MOST_ORIGINS_TOLD
        if not is_undecided or not is_small or why_not_at_origins(entry):
            return {}
        pairs = AtOrigins.of(self._view, entry).pairs(self._metric, self._rope)
        return {methods: pair for methods, pair in pairs if pair.test and not self.pairs[methods].winner}

    def common_splits(self, methods: Methods) -> list[int]:
        """The splits that both methods have a score for."""
        a, b = methods
        return [split for split in self._scores[a] if split in self._scores[b]]

    def remarks(self, methods: Methods) -> list[str]:
        """What follows a pair's verdict: what it lacks, if anything."""
        has_failures = any(self._has_failures[method] for method in methods)
        return remarks_on_gaps(self._entry, len(self.common_splits(methods)), has_failures=has_failures)

    def _pairs(self) -> dict[Methods, Pair]:
        entry = self._entry
        metric = METRICS[self._metric]
        all_pairs = list(combinations(range(len(entry.methods)), 2))
        differences = [self._difference(methods) for methods in all_pairs]
        tests = [comparing.paired_test(difference, self._rope or 0) for difference in differences]
        adjusted = comparing.holm([test.p if test else None for test in tests])
        one_sided = lopsided(self._view, entry, self._metric)
        pairs = {}
        for (a, b), difference, test, p_holm in zip(all_pairs, differences, tests, adjusted, strict=True):
            objection = designs.why_no_winner(
                entry.resampling,
                entry.origin_count,
                difference.distinct_splits,
                one_class_tests=entry.has_one_class_tests,
            )
            pairs[a, b] = Pair(
                entry.methods[a].name,
                entry.methods[b].name,
                self._metric,
                metric.loss,
                difference,
                test,
                p_holm,
                self._rope,
                objection if self._view.complete else UNFINISHED_OBJECTION,
                tests=sum(each is not None for each in tests),
                scale=Scale(*metric.range_for(entry.problem)),
                level=designs.level_for(entry.resampling, entry.origin_count),
                origins=entry.origin_count,
            )
            leader = a if pairs[a, b].leader == pairs[a, b].a else b
            if leader in one_sided and not pairs[a, b].objection and not pairs[a, b].is_level:
                neglects = f"{pairs[a, b].leader} scores so only by putting most rows in one class"
                pairs[a, b] = replace(pairs[a, b], objection=neglects)
        return pairs

    def _difference(self, methods: Methods) -> Estimate:
        a, b = methods
        gaps = {
            split: comparing.gap(self._scores[a][split], self._scores[b][split])
            for split in self.common_splits(methods)
        }
        difference = over_splits(self._entry, gaps)
        is_constant = difference.mean and difference.degrees_of_freedom and not difference.standard_error
        if not is_constant:
            return difference
        one = self._pool_of(a)
        other = self._pool_of(b)
        error = error_of_constant_difference(one.shared_with(other), other.shared_with(one), self._metric)
        reason = "Every split gives the same difference, so its standard error is from the test rows."
        return replace(difference, standard_error=error, reason=reason) if error else difference


def remarks_on_gaps(entry: Entry, splits: int, *, has_failures: bool) -> list[str]:
    """The sentences that a comparison lacks cells or splits, if it does."""
    remarks = []
    if has_failures:
        remarks.append("Cells failed, so this comparison is incomplete.")
    if 0 < splits < len(entry.facts):
        remarks.append(f"It rests on {splits} of {len(entry.facts)} splits.")
    return remarks
