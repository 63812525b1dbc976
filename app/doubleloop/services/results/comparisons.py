"""Which method is better on each dataset, pair by pair."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations

from doubleloop.errors import Invalid
from doubleloop.inference import comparing, verdicts
from doubleloop.inference.estimates import estimate
from doubleloop.learners import catalogue
from doubleloop.reports.rows import ComparisonRow
from doubleloop.resampling.spec import load
from doubleloop.services.experiments.definition import Entry
from doubleloop.services.results.scores import split_score
from doubleloop.services.results.view import Key, ResultTable, TrackView, View
from doubleloop.tasks import METRICS


@dataclass(frozen=True)
class MethodScores:
    """One method's defined test scores on one dataset."""

    by_split: dict[int, float]
    has_failures: bool


def refuse_one_split(view: View) -> None:
    """Raises Invalid if the request filters by split."""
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


def comparison_rows(view: View, entry: Entry, metric: int, rope: float | None) -> Iterator[tuple[Key, ComparisonRow]]:
    """A row for each pair of methods, on one dataset and metric."""
    name, methods, scores = entry.metrics[metric], view.experiment.methods, scores_of_all_methods(view, entry, metric)
    rope, loss = METRICS[name].default_rope if rope is None else rope, METRICS[name].loss
    origins, outer = entry.origin_count, load(entry.outer)
    indices = list(combinations(range(len(methods)), 2))
    common = [
        [f for f in entry.facts if f.split in scores[a].by_split and f.split in scores[b].by_split] for a, b in indices
    ]
    differences = [
        estimate(
            [comparing.gap(scores[a].by_split[f.split], scores[b].by_split[f.split]) for f in facts],
            facts,
            origins,
            outer,
        )
        for (a, b), facts in zip(indices, common, strict=True)
    ]
    tests = [comparing.paired_test(difference, rope or 0) for difference in differences]
    made = sum(test is not None for test in tests)
    adjusted, pairs = comparing.holm([test.p if test else None for test in tests]), {}
    for (a, b), difference, test, p_holm in zip(indices, differences, tests, adjusted, strict=True):
        objection = verdicts.why_no_winner(
            outer, origins, difference.distinct_splits, one_class_tests=entry.has_one_class_tests
        )
        objection = objection if view.complete else verdicts.UNFINISHED_OBJECTION
        names = methods[a].name or "", methods[b].name or ""
        pairs[a, b] = verdicts.Pair(*names, name, loss, difference, test, p_holm, rope, objection, made)

    baselines = [index for index, method in enumerate(methods) if catalogue.is_baseline(method)]
    dummy = next(iter(baselines), None)
    for ((a, b), pair), facts in zip(pairs.items(), common, strict=True):
        if view.filters.method not in (None, pair.a, pair.b):
            continue
        remarks = [pair.verdict()]
        if scores[a].has_failures or scores[b].has_failures:
            remarks.append("Cells failed, so this comparison is incomplete.")
        if facts and len(facts) < len(entry.facts):
            remarks.append(f"It rests on {len(facts)} of {len(entry.facts)} splits.")
        for method in (a, b):
            if dummy is None or method in baselines or not facts:
                continue
            against, own = pairs[min(method, dummy), max(method, dummy)], methods[method].name
            if against.difference.mean is not None and (against.leader != own or against.is_level):
                remarks.append(f"{own} does not beat the dummy.")
            elif against.winner is None and against is not pair:
                remarks.append(f"{own} is not shown to beat the dummy.")
        test, (low, high) = pair.test, pair.difference.interval()
        row: ComparisonRow = {
            "dataset": entry.name,
            "metric": name,
            "a": pair.a,
            "b": pair.b,
            "difference": pair.difference.mean,
            "ci_low": low,
            "ci_high": high,
            "t": test.t if test else None,
            "degrees_of_freedom": pair.difference.degrees_of_freedom if test else None,
            "p": test.p if test else None,
            "p_holm": pair.p_holm,
            "rope": rope,
            "p_a_better": (test.below if loss else test.above) if test else None,
            "p_equivalent": test.within if test and rope is not None else None,
            "p_b_better": (test.above if loss else test.below) if test else None,
            "splits": len(facts),
            "positive": entry.positive,
            "winner": pair.winner,
            "verdict": " ".join(remarks),
            "reason": pair.difference.reason or (f"{name} has no natural scale. Give rope." if rope is None else None),
            "weight": view.filters.weight,
        }
        yield (entry.index, metric, a, b), row


def comparison(view: View, rope: float | None) -> ResultTable:
    """The table of paired comparisons on each dataset."""

    def items(after: Key) -> Iterator[tuple[Key, ComparisonRow]]:
        for entry in view.entries:
            for metric, _ in view.metrics(entry):
                if (entry.index, metric) >= after[:2]:
                    yield from comparison_rows(view, entry, metric, rope)

    refuse_one_split(view)
    return ResultTable(ComparisonRow, items)
