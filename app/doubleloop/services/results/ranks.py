"""Which method is better across datasets, by ranks."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from doubleloop.errors import Invalid, listed
from doubleloop.protocol import comparing, verdicts
from doubleloop.protocol.arrays import Floats
from doubleloop.reports.rows import RankRow, RankTestRow
from doubleloop.services.results.comparisons import refuse_one_split, scores_of_all_methods
from doubleloop.services.results.view import Key, ResultTable, View
from doubleloop.spec.metrics import METRICS


@dataclass(frozen=True)
class Ranking:
    metric: str
    methods: list[str]
    # Datasets by methods, with higher better.
    merits: Floats
    friedman: comparing.Friedman
    remarks: str
    # Why no winner may be named, whatever the numbers say.
    objection: str | None


def ranking(view: View) -> Ranking:
    refuse_one_split(view)
    metric = view.filters.metric or view.entries[0].metrics[0]
    if len(view.experiment.methods) < 2:
        raise Invalid.at("method", "There is only one method, so there is nothing to rank. Add another.")
    rows, left_out, seen, failed = [], [], set(), False
    objection = None if view.complete else verdicts.UNFINISHED_OBJECTION
    for entry in view.entries:
        scores = scores_of_all_methods(view, entry, entry.metrics.index(metric)) if metric in entry.metrics else []
        failed |= any(each.has_failures for each in scores)
        splits = sorted(set.intersection(*(set(each.by_split) for each in scores))) if scores else []
        # The same table and target twice is one piece of evidence.
        if not splits or (problem := (entry.dataset.content_hash, str(entry.spec.target))) in seen:
            left_out.append(entry.name)
            continue
        seen.add(problem)
        objection = objection or (verdicts.ONE_CLASS_OBJECTION if entry.has_one_class_tests else None)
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
    return Ranking(metric, names, merits, comparing.friedman(merits), remarks, objection)


def ranks(view: View) -> ResultTable:
    found = ranking(view)
    (count, methods), test = found.merits.shape, found.friedman
    if found.objection:
        verdict = f"The ranks allow no conclusion: {found.objection}."
    elif count < verdicts.FEWEST_DATASETS:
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
            "weight": view.filters.weight,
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
        if found.objection:
            winner, verdict = None, f"No winner is named: {found.objection}."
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
                "weight": view.filters.weight,
                "verdict": verdict + found.remarks,
            }
            rows.append((pair, row))
    return ResultTable(RankTestRow, lambda _: iter(rows))
