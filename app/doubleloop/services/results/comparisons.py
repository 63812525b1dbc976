"""Which method is better: pair by pair on each dataset, and by ranks across datasets."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from doubleloop.errors import Invalid, listed
from doubleloop.protocol import comparing, verdicts
from doubleloop.protocol.arrays import Floats
from doubleloop.protocol.statistics import estimate
from doubleloop.reports.rows import ComparisonRow, RankRow, RankTestRow
from doubleloop.services.results.scores import positive_of, split_score
from doubleloop.services.results.view import Key, ResultTable, TrackView, View
from doubleloop.services.stored import StoredEntry
from doubleloop.spec.metrics import METRICS, default_rope


@dataclass(frozen=True)
class _Scores:
    by_split: dict[int, float]
    has_failures: bool


def _refuse_one_split(view: View) -> None:
    if view.filters.split is not None:
        raise Invalid.at("split", "Methods are compared over all splits. Leave split out.")


def _all_methods(view: View, entry: StoredEntry, metric: int) -> list[_Scores]:
    """Whatever the filter, as the family of tests is all the pairs."""
    found = []
    for method in range(len(view.experiment.methods)):
        track = TrackView(entry, method)
        cells = view.outer_cells(track, outputs=view.filters.origins_once)
        values = {cell.split: split_score(view, track, cell, metric).value for cell in cells}
        found.append(
            _Scores({split: value for split, value in values.items() if value is not None}, view.has_failures(track))
        )
    return found


def comparison_rows(
    view: View, entry: StoredEntry, metric: int, rope: float | None
) -> Iterator[tuple[Key, ComparisonRow]]:
    name, methods, scores = entry.metrics[metric], view.experiment.methods, _all_methods(view, entry, metric)
    rope, loss = default_rope(name) if rope is None else rope, METRICS[name].loss
    origins = entry.origin_count
    indices = list(combinations(range(len(methods)), 2))
    common = [
        [f for f in entry.facts if f.split in scores[a].by_split and f.split in scores[b].by_split] for a, b in indices
    ]
    differences = [
        estimate([scores[a].by_split[f.split] - scores[b].by_split[f.split] for f in facts], facts, origins)
        for (a, b), facts in zip(indices, common, strict=True)
    ]
    tests = [comparing.paired_test(difference, rope or 0) for difference in differences]
    adjusted, pairs = comparing.holm([test.p if test else None for test in tests]), {}
    for (a, b), difference, test, p_holm in zip(indices, differences, tests, adjusted, strict=True):
        objection = verdicts.why_no_winner(
            entry.outer, origins, difference.distinct_splits, one_class_tests=entry.has_one_class_tests
        )
        objection = objection if view.complete else "the experiment is not finished"
        names = methods[a].name or "", methods[b].name or ""
        pairs[a, b] = verdicts.Pair(*names, name, loss, difference, test, p_holm, rope, objection)

    dummy = next((index for index, method in enumerate(methods) if method.estimator == "dummy"), None)
    for ((a, b), pair), facts in zip(pairs.items(), common, strict=True):
        if view.filters.method not in (None, pair.a, pair.b):
            continue
        remarks = [pair.verdict()]
        if scores[a].has_failures or scores[b].has_failures:
            remarks.append("Cells failed, so this comparison is incomplete.")
        if facts and len(facts) < len(entry.facts):
            remarks.append(f"It rests on {len(facts)} of {len(entry.facts)} splits.")
        for method in (index for index in (a, b) if dummy is not None and methods[index].estimator != "dummy"):
            assert dummy is not None
            against, own = pairs[min(method, dummy), max(method, dummy)], methods[method].name
            if against.difference.mean is not None and (against.leader != own or not against.difference.mean):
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
            "positive": positive_of(entry),
            "winner": pair.winner,
            "verdict": " ".join(remarks),
            "reason": pair.difference.reason or (f"{name} has no natural scale. Give rope." if rope is None else None),
        }
        yield (entry.index, metric, a, b), row


def comparison(view: View, rope: float | None) -> ResultTable:
    def items(after: Key) -> Iterator[tuple[Key, ComparisonRow]]:
        for entry in view.entries:
            for metric, _ in view.metrics(entry):
                if (entry.index, metric) >= after[:2]:
                    yield from comparison_rows(view, entry, metric, rope)

    _refuse_one_split(view)
    return ResultTable(ComparisonRow, items)


@dataclass(frozen=True)
class Ranking:
    metric: str
    methods: list[str]
    # Datasets by methods, with higher better.
    merits: Floats
    friedman: comparing.Friedman
    remarks: str


def ranking(view: View) -> Ranking:
    _refuse_one_split(view)
    metric = view.filters.metric or view.entries[0].metrics[0]
    if len(view.experiment.methods) < 2:
        raise Invalid.at("method", "There is only one method, so there is nothing to rank. Add another.")
    rows, left_out, seen, failed = [], [], set(), False
    for entry in view.entries:
        scores = _all_methods(view, entry, entry.metrics.index(metric)) if metric in entry.metrics else []
        failed |= any(each.has_failures for each in scores)
        splits = sorted(set.intersection(*(set(each.by_split) for each in scores))) if scores else []
        # The same table and target twice is one piece of evidence.
        if not splits or (problem := (entry.dataset.content_hash, str(entry.spec.target))) in seen:
            left_out.append(entry.name)
            continue
        seen.add(problem)
        rows.append([np.mean([each.by_split[split] for split in splits]) for each in scores])
    if len(rows) < 2:
        raise Invalid.at(
            "dataset", f"Ranks need two or more distinct datasets with {metric} for every method. Use /comparison."
        )
    merits = np.array(rows) * (-1 if METRICS[metric].loss else 1)
    remarks = f" Left out, as repeats or for lack of results: {listed(left_out)}." * bool(left_out)
    if not view.complete or failed:
        remarks += " Cells are unfinished or failed, so this is incomplete."
    names = [method.name or "" for method in view.experiment.methods]
    return Ranking(metric, names, merits, comparing.friedman(merits), remarks)


def ranks(view: View) -> ResultTable:
    found = ranking(view)
    (count, methods), test = found.merits.shape, found.friedman
    if count < verdicts.FEWEST_DATASETS:
        verdict = f"{count} datasets are too few to rank methods with confidence. It takes {verdicts.FEWEST_DATASETS}."
    else:
        shown = "differ" if test.p < comparing.ALPHA else "are not shown to differ"
        verdict = f"The methods {shown} across the {count} datasets (Friedman's test, p = {test.p:.2g})."
    gap = comparing.critical_difference(count, methods)
    rows: list[RankRow] = [
        {
            "method": name,
            "metric": found.metric,
            "mean_rank": rank,
            "datasets": count,
            "chi_square": test.chi_square,
            "f": test.f,
            "p": test.p,
            "critical_difference": gap,
            "verdict": verdict + found.remarks,
            "reason": None
            if test.f is not None
            else "Every dataset ranks the methods alike, so F is infinite; p is exact.",
        }
        for name, rank in zip(found.methods, test.mean_ranks, strict=True)
    ]
    kept = [((index,), row) for index, row in enumerate(rows) if view.filters.method in (None, row["method"])]
    return ResultTable(RankRow, lambda _: iter(kept))


def rank_tests(view: View) -> ResultTable:
    found = ranking(view)
    pairs, count = list(combinations(range(len(found.methods)), 2)), len(found.merits)
    tests = [comparing.wilcoxon(found.merits[:, a] - found.merits[:, b]) for a, b in pairs]
    rows: list[tuple[Key, RankTestRow]] = []
    for pair, (statistic, p, lead), p_holm in zip(pairs, tests, comparing.holm([t[1] for t in tests]), strict=True):
        a, b = (found.methods[index] for index in pair)
        assert p_holm is not None
        winner, verdict = verdicts.across_datasets(a, b, count, found.friedman.p, p_holm, lead)
        if not view.complete:
            winner, verdict = None, "No winner is named before the experiment is finished."
        if view.filters.method in (None, a, b):
            row: RankTestRow = {
                "metric": found.metric,
                "a": a,
                "b": b,
                "datasets": count,
                "statistic": statistic,
                "p": p,
                "p_holm": p_holm,
                "winner": winner,
                "verdict": verdict + found.remarks,
            }
            rows.append((pair, row))
    return ResultTable(RankTestRow, lambda _: iter(rows))
