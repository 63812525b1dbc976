"""The table of which method is better on each dataset, pair by pair."""

import math
from collections.abc import Iterator
from typing import Literal

from pydantic import Field

from doubleloop.experiment.entry import Entry
from doubleloop.inference.verdicts import Pair, without_methods
from doubleloop.learners.catalogue import is_baseline
from doubleloop.rendering.typeset import sentences
from doubleloop.results.base import COMPARES_ALL_SPLITS, OF_SCORES, ResultTable
from doubleloop.results.comparison.new_data import ForNewData, Methods, remarks_on_gaps
from doubleloop.results.comparison.these_origins import AtOrigins, entries_with_origins
from doubleloop.results.options import Options
from doubleloop.results.rows import Key, Marked, Rows, Weight, external_note
from doubleloop.results.view import TrackView, View
from doubleloop.tasks import METRICS

Scope = Literal["new_data", "these_origins"]


class ComparisonRow(Marked):
    """The difference between two methods on one dataset, with its interval and tests."""

    dataset: str
    metric: str
    a: str
    b: str
    # The mean over the splits of the score of `a` less that of `b`.
    difference: float | None
    ci_low: float | None
    ci_high: float | None
    # The statistic of the corrected t-test.
    t: float | None
    # Those of that test.
    degrees_of_freedom: int | None
    # Its two-sided p-value.
    p: float | None
    # The same after Holm's adjustment over all pairs, the dummy's included.
    p_holm: float | None
    # The largest difference that counts as none in practice.
    rope: float | None
    # The probability that `a` is better by more than that.
    p_a_better: float | None
    # The probability that the difference is within it.
    p_equivalent: float | None
    # The probability that `b` is better by more than that.
    p_b_better: float | None
    # The splits that both methods finished.
    splits: int
    # The better method by `p_holm`, if one is shown to be.
    winner: str | None
    # A sentence on that.
    verdict: str
    reason: str | None
    positive: str | None
    weight: Weight
    # Whether the question is about new data, or about these origins.
    scope: Scope
    # The standard error of the difference.
    se: float | None
    # What the adjusted p must fall below for a winner.
    level: float
    # What pages show: `p_holm`, but adjusted without the dummy's pairs, which have none.
    p_adjusted: float | None
    # The better method by `p_adjusted`, if one is shown to be.
    better: str | None
    # A sentence on that.
    conclusion: str | None


class ComparisonOptions(Options):
    """The options of the comparison of methods."""

    rope: float | None = Field(
        None,
        ge=0,
        title="Smallest difference that matters",
        description="A smaller difference does not matter. Default: 0.01 for scores up to 1.",
    )
    scope: Scope = Field(
        "new_data",
        title="Question",
        description="`new_data`: which method will do better. `these_origins`: whether the fitted models differed.",
    )


def _comparison(view: View, options: ComparisonOptions) -> Rows:
    is_for_new_data = options.scope == "new_data"
    entries = view.entries if is_for_new_data else entries_with_origins(view)
    compare = _for_new_data if is_for_new_data else _at_origins

    def keyed(after: Key) -> Iterator[tuple[Key, ComparisonRow]]:
        for entry in entries:
            for index, metric in enumerate(view.metrics(entry)):
                if (entry.index, index) < after[:2]:
                    continue
                rope = METRICS[metric].default_rope if options.rope is None else options.rope
                for methods, row in compare(view, entry, metric, rope):
                    if view.filters.method in (None, row["a"], row["b"]):
                        yield (entry.index, index, *methods), row

    return Rows(ComparisonRow, keyed)


def _at_origins(view: View, entry: Entry, metric: str, rope: float | None) -> Iterator[tuple[Methods, ComparisonRow]]:
    at_origins = AtOrigins.of(view, entry)
    pairs = dict(at_origins.pairs(metric, rope))
    among_methods = without_methods(pairs, _dummies(view))
    for methods, pair in pairs.items():
        splits = at_origins.splits(*methods)
        has_failures = any(view.source.has_failures(TrackView(entry, method)) for method in methods)
        remarks = remarks_on_gaps(entry, splits, has_failures=has_failures)
        row = _row(view, entry, pair, "these_origins", splits, [pair.verdict(), *remarks])
        yield methods, _with_conclusion(view, row, among_methods.get(methods), remarks)


def _for_new_data(view: View, entry: Entry, metric: str, rope: float | None) -> Iterator[tuple[Methods, ComparisonRow]]:
    comparison = ForNewData.of(view, entry, metric, rope)
    among_methods = without_methods(comparison.pairs, _dummies(view))
    for methods, pair in comparison.pairs.items():
        splits = len(comparison.common_splits(methods))
        verdict = [pair.verdict()]
        if methods in comparison.fitted:
            verdict.append(comparison.fitted[methods].verdict())
        verdict += comparison.remarks(methods)
        if splits:
            verdict += _against_the_dummy(view, comparison.pairs, methods)
        row = _row(view, entry, pair, "new_data", splits, verdict)
        yield methods, _with_conclusion(view, row, among_methods.get(methods), comparison.remarks(methods))


def _dummies(view: View) -> list[int]:
    return [position for position, method in enumerate(view.methods) if is_baseline(method)]


def _with_conclusion(view: View, row: ComparisonRow, pair: Pair | None, remarks: list[str]) -> ComparisonRow:
    """The row with what its pair shows among the methods that use the features. A dummy's row has no such pair."""
    if pair is None:
        return row
    if external := [name for name in (pair.a, pair.b) if name in view.external]:
        remarks = [*remarks, external_note(external)]
    return row | {"p_adjusted": pair.p_holm, "better": pair.winner, "conclusion": " ".join([pair.verdict(), *remarks])}


def _against_the_dummy(view: View, pairs: dict[Methods, Pair], compared: Methods) -> Iterator[str]:
    """A sentence on each of the two methods that is not shown to beat the first dummy."""
    dummies = _dummies(view)
    for method in compared:
        if not dummies or method in dummies:
            continue
        name = view.methods[method].name
        against = pairs[min(method, dummies[0]), max(method, dummies[0])]
        if against.difference.mean is not None and (against.leader != name or against.is_level):
            yield f"{name} does not beat the dummy."
        elif against.winner is None and against is not pairs[compared]:
            yield f"{name} is not shown to beat the dummy."


def _row(view: View, entry: Entry, pair: Pair, scope: Scope, splits: int, verdict: list[str]) -> ComparisonRow:
    test = pair.test
    low, high = pair.interval
    degrees = pair.difference.degrees_of_freedom
    external = [name for name in (pair.a, pair.b) if name in view.external]
    if external:
        verdict = [*verdict, external_note(external)]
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
        "verdict": " ".join(verdict),
        "reason": sentences(pair.difference.reason, no_rope),
        "weight": view.filters.weight,
        "scope": scope,
        "se": pair.difference.standard_error,
        "level": pair.level,
        "p_adjusted": None,
        "better": None,
        "conclusion": None,
    }


COMPARISON = ResultTable(
    id="comparison",
    title="Each pair of methods",
    description=(
        "For each dataset and pair of methods: the corrected t-test, the Bayesian probabilities, and a verdict."
    ),
    row_types=(ComparisonRow,),
    options=ComparisonOptions,
    heeds=OF_SCORES,
    refuses=COMPARES_ALL_SPLITS,
    compares_methods=True,
    build=_comparison,
)
