"""Which method is better on each dataset, pair by pair."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cache
from itertools import combinations

from doubleloop.errors import Invalid
from doubleloop.inference import comparing, designs
from doubleloop.inference.estimates import Estimate, estimate
from doubleloop.inference.pooling import Pool
from doubleloop.inference.row_estimates import error_of_constant_difference
from doubleloop.inference.scales import Scale
from doubleloop.inference.verdicts import UNFINISHED_OBJECTION, Pair
from doubleloop.learners import catalogue
from doubleloop.reports.rows import ComparisonRow, Scope, external_note
from doubleloop.resampling.base import Resampling
from doubleloop.resampling.spec import load
from doubleloop.services.experiments.definition import Entry
from doubleloop.services.results.scores import split_score
from doubleloop.services.results.table import Key, ResultTable
from doubleloop.services.results.these_origins import AtOrigins, entries_with_origins, why_not_at_origins
from doubleloop.services.results.view import TrackView, View
from doubleloop.tasks import METRICS

# The positions of two methods.
Methods = tuple[int, int]
# With more, the default comparison has evidence enough of its own, and the other would make it slow.
_MOST_ORIGINS_TOLD = 30
# That one takes every pair at every origin, so among more methods it is made only on request.
MOST_METHODS_TOLD = 12


@dataclass(frozen=True)
class MethodScores:
    """One method's defined test scores on one dataset."""

    by_split: dict[int, float]
    has_failures: bool


def compare_whole(view: View) -> None:
    """A comparison rests on all the methods and all the splits. Raises Invalid if the request filters by split."""
    view.rest_on_all_methods()
    if view.filters.split is not None:
        raise Invalid.at("split", "Methods are compared over all splits. Leave split out.")


def scores_of_all_methods(view: View, entry: Entry, metric: int) -> list[MethodScores]:
    """Whatever the filter, as the family of tests is all the pairs."""
    found = []
    for method in range(len(view.experiment.methods)):
        track = TrackView(entry, method)
        cells = view.outer_cells(track, outputs=view.filters.origins_once)
        values = {cell.split: split_score(view, track, cell, metric).value for cell in cells}
        defined = {split: value for split, value in values.items() if value is not None}
        found.append(MethodScores(defined, view.has_failures(track)))
    return found


def comparison(view: View, rope: float | None, scope: Scope | None = None) -> ResultTable:
    """The table of paired comparisons on each dataset: by default, for new data."""
    compare_whole(view)
    is_of_fitted = scope == "these_origins"
    entries, rows = (entries_with_origins(view), _at_origins) if is_of_fitted else (view.entries, _for_new_data)

    def items(after: Key) -> Iterator[tuple[Key, ComparisonRow]]:
        for entry in entries:
            at_origins = AtOrigins(view, entry)
            for index, name in view.metrics(entry):
                if (entry.index, index) < after[:2]:
                    continue
                own_rope = METRICS[name].default_rope if rope is None else rope
                for pair, row in rows(view, entry, index, own_rope, at_origins):
                    if view.filters.method in (None, row["a"], row["b"]):
                        yield (entry.index, index, *pair), row

    return ResultTable(ComparisonRow, items)


def _at_origins(
    view: View, entry: Entry, metric: int, rope: float | None, at_origins: AtOrigins
) -> Iterator[tuple[Methods, ComparisonRow]]:
    for methods, pair in at_origins.pairs(entry.metrics[metric], rope):
        splits = at_origins.splits(*methods)
        failed = any(view.has_failures(TrackView(entry, method)) for method in methods)
        yield methods, _row(view, entry, pair, "these_origins", splits, [pair.verdict(), *_gaps(entry, splits, failed)])


class ForNewData:
    """The comparison of every pair of methods on one dataset and metric, and what may be said of each."""

    def __init__(self, view: View, entry: Entry, metric: int, rope: float | None, at_origins: AtOrigins) -> None:
        self._view = view
        self._entry = entry
        self._scores = scores_of_all_methods(view, entry, metric)
        self.pairs = _pairs(view, entry, entry.metrics[metric], rope, self._scores)
        undecided = view.complete and any(pair.test and not pair.winner for pair in self.pairs.values())
        is_small = len(entry.tracks) <= MOST_METHODS_TOLD and (entry.origin_count or 0) <= _MOST_ORIGINS_TOLD
        is_told = undecided and is_small and not why_not_at_origins(entry)
        fitted = at_origins.pairs(entry.metrics[metric], rope) if is_told else ()
        # For the pairs without a winner: whether their fitted models differed.
        self.fitted = {methods: pair for methods, pair in fitted if pair.test and not self.pairs[methods].winner}

    @classmethod
    def of(cls, view: View, entry: Entry, metric: int, rope: float | None, at_origins: AtOrigins) -> "ForNewData":
        """Made once for a view, as a report needs it for its verdict, its table and its plot."""
        return view.kept.get(("pairs", entry.index, metric, rope), lambda: cls(view, entry, metric, rope, at_origins))

    def splits(self, methods: Methods) -> int:
        """How many splits both methods have a score for."""
        return len(self._scores[methods[0]].by_split.keys() & self._scores[methods[1]].by_split.keys())

    def remarks(self, methods: Methods) -> list[str]:
        """What follows a pair's verdict: how many origins it would take, and what it rests on."""
        entry = self._entry
        failed = any(self._scores[method].has_failures for method in methods)
        is_open = self._view.complete and not entry.has_one_class_tests and not load(entry.outer).why_no_winner
        outlook = self.pairs[methods].outlook() if is_open else None
        return [*filter(None, [outlook]), *_gaps(entry, self.splits(methods), failed)]


def _for_new_data(
    view: View, entry: Entry, metric: int, rope: float | None, at_origins: AtOrigins
) -> Iterator[tuple[Methods, ComparisonRow]]:
    found = ForNewData.of(view, entry, metric, rope, at_origins)
    for methods, pair in found.pairs.items():
        said = [each.verdict() for each in (pair, found.fitted.get(methods)) if each] + found.remarks(methods)
        said += _against_the_dummy(view, found.pairs, methods) if found.splits(methods) else []
        yield methods, _row(view, entry, pair, "new_data", found.splits(methods), said)


def _pairs(
    view: View, entry: Entry, metric: str, rope: float | None, scores: list[MethodScores]
) -> dict[Methods, Pair]:
    indices = list(combinations(range(len(scores)), 2))
    outer = load(entry.outer)
    origins = entry.origin_count
    pool_of = cache(lambda method: view.pool(TrackView(entry, method)))
    differences = [_difference(entry, outer, metric, methods, scores, pool_of) for methods in indices]
    tests = [comparing.paired_test(difference, rope or 0) for difference in differences]
    adjusted = comparing.holm([test.p if test else None for test in tests])
    about = METRICS[metric]
    pairs = {}
    for (a, b), difference, test, p_holm in zip(indices, differences, tests, adjusted, strict=True):
        design = outer, origins, difference.distinct_splits
        objection = designs.why_no_winner(*design, one_class_tests=entry.has_one_class_tests)
        pairs[a, b] = Pair(
            entry.tracks[a].method.name,
            entry.tracks[b].method.name,
            metric,
            about.loss,
            difference,
            test,
            p_holm,
            rope,
            objection if view.complete else UNFINISHED_OBJECTION,
            tests=sum(each is not None for each in tests),
            scale=Scale(*about.range_for(entry.problem)),
            level=designs.level_for(outer, origins),
            origins=origins,
        )
    return pairs


def _difference(
    entry: Entry,
    outer: Resampling,
    metric: str,
    methods: Methods,
    scores: list[MethodScores],
    pool_of: Callable[[int], Pool],
) -> Estimate:
    a, b = (scores[method].by_split for method in methods)
    common = [facts for facts in entry.facts if facts.split in a and facts.split in b]
    gaps = [comparing.gap(a[facts.split], b[facts.split]) for facts in common]
    found = estimate(gaps, common, entry.origin_count, outer)
    if found.standard_error or not found.degrees_of_freedom or not found.mean:
        return found
    one, other = map(pool_of, methods)
    error = error_of_constant_difference(one.shared_with(other), other.shared_with(one), metric)
    reason = "Every split gives the same difference, so its standard error is from the test rows."
    return replace(found, standard_error=error, reason=reason) if error else found


def _gaps(entry: Entry, splits: int, failed: bool) -> list[str]:
    remarks = ["Cells failed, so this comparison is incomplete."] * failed
    return remarks + [f"It rests on {splits} of {len(entry.facts)} splits."] * (0 < splits < len(entry.facts))


def _against_the_dummy(view: View, pairs: dict[Methods, Pair], compared: Methods) -> Iterator[str]:
    methods = view.experiment.methods
    baselines = [index for index, method in enumerate(methods) if catalogue.is_baseline(method)]
    for method in (each for each in compared if baselines and each not in baselines):
        against = pairs[min(method, baselines[0]), max(method, baselines[0])]
        own = methods[method].name
        if against.difference.mean is not None and (against.leader != own or against.is_level):
            yield f"{own} does not beat the dummy."
        elif against.winner is None and against is not pairs[compared]:
            yield f"{own} is not shown to beat the dummy."


def _row(view: View, entry: Entry, pair: Pair, scope: Scope, splits: int, remarks: list[str]) -> ComparisonRow:
    test = pair.test
    low, high = pair.interval
    degrees = pair.difference.degrees_of_freedom
    external = [name for name in (pair.a, pair.b) if name in view.external]
    no_rope = f"{pair.metric} has no natural scale. Give rope." if pair.rope is None else None
    return {
        "dataset": entry.name,
        "metric": pair.metric,
        "a": pair.a,
        "b": pair.b,
        "difference": pair.difference.mean,
        "ci_low": low,
        "ci_high": high,
        "t": test.t if test else None,
        "degrees_of_freedom": int(degrees) if test and math.isfinite(degrees) else None,
        "p": test.p if test else None,
        "p_holm": pair.p_holm,
        "rope": pair.rope,
        "p_a_better": (test.below if pair.loss else test.above) if test else None,
        "p_equivalent": test.within if test and pair.rope is not None else None,
        "p_b_better": (test.above if pair.loss else test.below) if test else None,
        "splits": splits,
        "positive": entry.positive,
        "winner": pair.winner,
        "verdict": " ".join(remarks + [external_note(external)] * bool(external)),
        "reason": " ".join(filter(None, (pair.difference.reason, no_rope))) or None,
        "weight": view.filters.weight,
        "scope": scope,
        "se": pair.difference.standard_error,
        "level": pair.level,
    }
