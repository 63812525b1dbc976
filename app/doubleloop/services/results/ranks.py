"""Which method is better across datasets, by ranks."""

import math
from itertools import combinations

import numpy as np

from doubleloop.inference import comparing, verdicts
from doubleloop.reports.rows import RankRow, RankTestRow
from doubleloop.services.results.ranking import Ranking, ranking
from doubleloop.services.results.table import Key, ResultTable
from doubleloop.services.results.view import View


def ranks(view: View) -> ResultTable:
    """The table of mean ranks across datasets."""
    rows = enumerate(rank_rows(view, ranking(view)))
    kept = [((index,), row) for index, row in rows if view.filters.method in (None, row["method"])]
    return ResultTable(RankRow, lambda _: iter(kept))


def rank_rows(view: View, found: Ranking) -> list[RankRow]:
    """Each ranked method's mean rank, with Friedman's test."""
    count, methods = found.merits.shape
    test = comparing.friedman(found.merits)
    needed = verdicts.datasets_needed(math.comb(methods, 2))
    if found.objection:
        verdict = f"The ranks allow no conclusion: {found.objection}."
    elif count < verdicts.FEWEST_DATASETS:
        verdict = f"{count} datasets are too few to rank {methods} methods with confidence. It takes {needed}."
    else:
        shown = "differ" if test.p < comparing.ALPHA else "are not shown to differ"
        verdict = f"The methods {shown} across the {count} datasets (Friedman's test, p = {verdicts.shown_p(test.p)})."
        verdict += f" To name a winner among {methods} methods takes {needed} datasets." * (count < needed)
    gap = comparing.critical_difference(count, methods)
    return [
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
            "p_method": test.p_method,
        }
        for name, rank in zip(found.methods, test.mean_ranks, strict=True)
    ]


def rank_tests(view: View) -> ResultTable:
    """The table of Wilcoxon's tests across datasets, one for each pair of methods."""
    found = ranking(view)
    pairs = list(combinations(range(len(found.methods)), 2))
    count = len(found.merits)
    merits = found.merits
    friedman_p = comparing.friedman(found.merits).p
    tests = [comparing.wilcoxon(merits[:, a] - merits[:, b], np.abs(merits[:, [a, b]]).max(axis=1)) for a, b in pairs]
    rows: list[tuple[Key, RankTestRow]] = []
    for pair, (statistic, p, lead), p_holm in zip(pairs, tests, comparing.holm([t[1] for t in tests]), strict=True):
        a, b = (found.methods[index] for index in pair)
        assert p_holm is not None
        winner, verdict = verdicts.across_datasets(a, b, count, friedman_p, p_holm, lead, len(pairs))
        if found.objection:
            winner = None
            verdict = f"No winner is named: {found.objection}."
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
