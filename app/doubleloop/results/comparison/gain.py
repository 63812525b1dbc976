"""What other columns add to those that a method keeps: its paired difference from the method on those alone."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from statistics import fmean

from doubleloop.experiment.entry import Entry
from doubleloop.inference.comparing import ALPHA, holm
from doubleloop.inference.verdicts import Pair
from doubleloop.methods.columns import predictors_of
from doubleloop.methods.gains import NO_METHOD_ALONE, adding_methods, gain_pairs
from doubleloop.rendering.document import Block, note
from doubleloop.rendering.typeset import figure, sentences, span, with_interval
from doubleloop.results.base import COMPARES_ALL_SPLITS, OF_SCORES, ResultTable, Section
from doubleloop.results.comparison.new_data import ForNewData
from doubleloop.results.draft import Draft
from doubleloop.results.options import Options
from doubleloop.results.plain_names import method_title
from doubleloop.results.rows import Key, OfMethod, Rows, Weight
from doubleloop.results.study.block_words import columns_in_words
from doubleloop.results.view import TrackView, View
from doubleloop.tasks import METRICS
from doubleloop.tasks.metrics.titles import metric_title


class GainRow(OfMethod):
    """How much better one method scores than the method on its kept columns alone."""

    # The method on the kept columns alone.
    alone: str
    # The blocks or columns that are kept.
    kept: str
    # Those that the method adds to them.
    added: str
    metric: str
    # The method's mean over the splits that both have a score for.
    mean: float | None
    # That of the method on the kept columns alone.
    mean_alone: float | None
    # The difference, which is above 0 where the added columns help, for a loss too.
    gain: float | None
    ci_low: float | None
    ci_high: float | None
    # The p-value of the corrected t-test.
    p: float | None
    # The same, adjusted for the number of gains on this dataset and metric.
    p_holm: float | None
    # Whether the test shows that the added columns help.
    is_shown: bool
    # The splits that both methods finished.
    splits: int
    # A sentence on the gain.
    verdict: str
    weight: Weight


@dataclass(frozen=True)
class _Gain:
    """One method beside the one on its kept columns alone."""

    view: View
    track: TrackView
    alone: TrackView
    comparison: ForNewData
    pair: Pair

    def row(self) -> GainRow:
        pair = self.pair
        methods = _in_order(self.track.method, self.alone.method)
        splits = self.comparison.common_splits(methods)
        gain, low, high = self._figures()
        kept, added = self._kept_and_added()
        verdict = sentences(self._finding(kept, added), self._of_estimators(), *self.comparison.remarks(methods))
        return {
            **self.track.names,
            "alone": self.alone.spec.name,
            "kept": kept,
            "added": added,
            "metric": pair.metric,
            "mean": self._mean(self.track, splits),
            "mean_alone": self._mean(self.alone, splits),
            "gain": gain,
            "ci_low": low,
            "ci_high": high,
            "p": pair.test.p if pair.test else None,
            "p_holm": pair.p_holm,
            "is_shown": pair.winner == self.track.spec.name,
            "splits": len(splits),
            "verdict": verdict or "",
            "weight": self.view.filters.weight,
        }

    def _mean(self, track: TrackView, splits: list[int]) -> float | None:
        scores = self.view.split_scores(track, self.pair.metric)
        return fmean(scores[split] for split in splits) if splits else None

    def _figures(self) -> tuple[float | None, float | None, float | None]:
        """The gain and its interval, from a pair's difference, which is its first method's score less the second's."""
        difference = self.pair.difference.mean
        low, high = self.pair.interval
        if (self.pair.a == self.track.spec.name) != self.pair.loss:
            return difference, low, high
        return _negated(difference), _negated(high), _negated(low)

    def _kept_and_added(self) -> tuple[str, str]:
        problem = self.track.entry.problem
        kept = set(problem.columns_in(self.track.spec.keep))
        added = predictors_of(self.track.spec, problem) - kept
        name = self.view.words.name
        return columns_in_words(kept, problem, name), columns_in_words(added, problem, name)

    def _finding(self, kept: str, added: str) -> str | None:
        pair = self.pair
        gain, low, high = self._figures()
        adding = f"Adding {added} to {kept}"
        metric = metric_title(pair.metric)
        method = method_title(self.track.spec)
        if gain is None:
            cause = f"{adding} has no measured gain, as no split has a score in {metric} for both methods."
            return f"{cause} Use k-fold splits, or see whether fits failed."
        if pair.winner == self.track.spec.name:
            return f"{adding} improved the {metric} of {method} by {_in_figures(gain, low, high)}."
        if pair.winner:
            loss = _in_figures(-gain, _negated(high), _negated(low))
            return f"{adding} worsened the {metric} of {method} by {loss}."
        what = f"the fall in the {metric}" if pair.loss else f"the gain in the {metric}"
        finding = f"{adding} is not shown to help: {what} of {method} was {_in_figures(gain, low, high)}."
        if pair.test is None:
            return sentences(finding, pair.difference.reason)
        if pair.objection:
            return f"{finding} It cannot be judged, as {pair.objection}."
        if pair.test.p < ALPHA <= (pair.p_holm or 0):
            return f"{finding} The interval excludes 0, but does not allow for the {pair.tests} gains that were tested."
        return finding + pair.caveat

    def _of_estimators(self) -> str | None:
        if self.track.spec.estimator == self.alone.spec.estimator:
            return None
        return f"That is against {method_title(self.alone.spec)}, which differs in its estimator too."


def _in_figures(gain: float, low: float | None, high: float | None) -> str:
    """To three decimals, as gains are small, and two would often hide on which side of 0 an interval ends."""
    return figure(gain) if low is None else f"{figure(gain, abs(low))} (95% interval {span(low, high)})"


def _negated(value: float | None) -> float | None:
    return None if value is None else 0.0 - value


def _in_order(one: int, other: int) -> tuple[int, int]:
    return min(one, other), max(one, other)


def gains_on(view: View, entry: Entry, metric: str) -> dict[int, GainRow]:
    """The gain of each method that has one, by its position."""
    alone_of = gain_pairs(entry.methods, entry.problem)
    if not alone_of:
        return {}
    comparison = ForNewData.of(view, entry, metric, METRICS[metric].default_rope)
    pairs = [comparison.pairs[_in_order(*methods)] for methods in alone_of.items()]
    # These comparisons were planned by naming the kept columns, so the experiment's other pairs do not count.
    adjusted = holm([pair.test.p if pair.test else None for pair in pairs])
    tests = sum(p is not None for p in adjusted)
    rows = {}
    for (method, alone), pair, p_holm in zip(alone_of.items(), pairs, adjusted, strict=True):
        planned = replace(pair, p_holm=p_holm, tests=tests)
        rows[method] = _Gain(view, TrackView(entry, method), TrackView(entry, alone), comparison, planned).row()
    return rows


def _why_no_gain(view: View) -> str | None:
    if any(gain_pairs(entry.methods, entry.problem) for entry in view.entries):
        return None
    if any(adding_methods(entry.methods, entry.problem) for entry in view.entries):
        return NO_METHOD_ALONE
    return "No method keeps some columns and adds others. Give the experiment keep."


def _gain(view: View, options: Options) -> Rows:
    def keyed(after: Key) -> Iterator[tuple[Key, GainRow]]:
        for entry in view.entries:
            for index, metric in enumerate(view.metrics(entry)):
                for method, row in gains_on(view, entry, metric).items():
                    if view.filters.method in (None, row["method"], row["alone"]):
                        yield (entry.index, index, method), row

    return Rows(GainRow, keyed)


GAIN = ResultTable(
    id="gain",
    title="Gain over the kept columns",
    description="For each method that keeps columns: how much better it scores than the method on those alone.",
    row_types=(GainRow,),
    options=Options,
    heeds=OF_SCORES,
    refuses=COMPARES_ALL_SPLITS,
    compares_methods=True,
    why_not=_why_no_gain,
    build=_gain,
)


def _section(draft: Draft) -> list[Block]:
    if not GAIN.suits(draft.view):
        return []
    header = ["Dataset", "Method", "Against", "Metric", "Kept alone", "With the others", "Gain (95% interval)"]
    rows = [
        [
            *(row[name] for name in ("dataset", "method", "alone", "metric")),
            figure(row["mean_alone"]),
            figure(row["mean"]),
            with_interval(row["gain"], row["ci_low"], row["ci_high"]),
        ]
        for row in draft.main_metric_first(draft.rows(GAIN))
    ]
    return [*draft.grid("Means over the splits", header, rows, 4), note("A gain above 0 is better, for a loss too.")]


GAINED = Section(id="gain", title="Gain over the kept columns", build=_section)
