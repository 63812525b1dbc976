"""Which method is better across datasets, by ranks."""

import math
from dataclasses import replace
from itertools import combinations

import numpy as np

from doubleloop.inference import comparing, verdicts
from doubleloop.inference.comparing import PMethod
from doubleloop.learners.catalogue import is_baseline
from doubleloop.results.base import COMPARES_ALL_SPLITS, OF_SCORES, ResultTable
from doubleloop.results.comparison.ranking import Ranking, rank_methods
from doubleloop.results.options import Options
from doubleloop.results.rows import Marked, Rows, Weight
from doubleloop.results.view import View


class RankRow(Marked):
    """One method's mean rank over the datasets, with the test of whether the methods' ranks differ."""

    method: str
    metric: str
    # Its mean rank over the datasets, where 1 is the best.
    mean_rank: float
    # How many were ranked.
    datasets: int
    # Friedman's statistic.
    chi_square: float
    # Iman and Davenport's form of it.
    f: float | None
    # The p-value for all methods ranking alike.
    p: float
    # Nemenyi's least difference in mean rank. It decides nothing here.
    critical_difference: float
    # A sentence on the test.
    verdict: str
    reason: str | None
    weight: Weight
    # How `p` was worked out.
    p_method: PMethod


class RankTestRow(Marked):
    """A test of whether two methods differ across the datasets."""

    metric: str
    a: str
    b: str
    # How many were compared.
    datasets: int
    # Wilcoxon's signed-rank statistic.
    statistic: float
    # Its two-sided p-value.
    p: float
    # The same after Holm's adjustment over all pairs, the dummy's included.
    p_holm: float
    # The better method by `p_holm`, if one is shown to be.
    winner: str | None
    # A sentence on that.
    verdict: str
    weight: Weight
    # What pages show: `p_holm`, but among the methods without the dummy, unless the pair holds it.
    p_adjusted: float
    # The better method by `p_adjusted`, if one is shown to be.
    better: str | None
    # A sentence on that.
    conclusion: str


def _ranks(view: View, options: Options) -> Rows:
    rows = rank_rows(view, rank_methods(view))
    return Rows.of(RankRow, [row for row in rows if view.filters.method in (None, row["method"])])


def rank_rows(view: View, ranking: Ranking) -> list[RankRow]:
    """Each ranked method's mean rank, with Friedman's test."""
    datasets, methods = ranking.merits.shape
    test = comparing.friedman(ranking.merits)
    critical_difference = comparing.critical_difference(datasets, methods)
    why_no_f = "Every dataset ranks the methods alike, so F is infinite; p is exact."
    return [
        {
            "method": name,
            "metric": ranking.metric,
            "mean_rank": rank,
            "datasets": datasets,
            "chi_square": test.chi_square,
            "f": test.f,
            "p": test.p,
            "critical_difference": critical_difference,
            "verdict": ranking.with_remarks(_verdict(ranking, test.p)),
            "reason": why_no_f if test.f is None else None,
            "weight": view.filters.weight,
            "p_method": test.p_method,
        }
        for name, rank in zip(ranking.methods, test.mean_ranks, strict=True)
    ]


def _verdict(ranking: Ranking, p: float) -> str:
    datasets, methods = ranking.merits.shape
    needed = verdicts.datasets_needed(math.comb(methods, 2))
    if ranking.objection:
        return f"The ranks allow no conclusion: {ranking.objection}."
    if datasets < verdicts.FEWEST_DATASETS:
        return f"{datasets} datasets are too few to rank {methods} methods with confidence. It takes {needed}."
    differ = "differ" if p < comparing.ALPHA else "are not shown to differ"
    verdict = f"The methods {differ} across the {datasets} datasets (Friedman's test, p = {verdicts.shown_p(p)})."
    if datasets < needed:
        verdict += f" To name a winner among {methods} methods takes {needed} datasets."
    return verdict


def rank_test_rows(view: View, ranking: Ranking) -> list[RankTestRow]:
    """Wilcoxon's test across the datasets, for each pair of the ranked methods."""
    dummies = {method.name for method in view.methods if is_baseline(method)}
    kept = [place for place, name in enumerate(ranking.methods) if name not in dummies]
    rivals = replace(ranking, methods=[ranking.methods[place] for place in kept], merits=ranking.merits[:, kept])
    among_rivals = {(row["a"], row["b"]): row for row in _tests(view, rivals)} if len(kept) > 1 else {}
    rows = _tests(view, ranking)
    for row in rows:
        if shown := among_rivals.get((row["a"], row["b"])):
            row.update({"p_adjusted": shown["p_holm"], "better": shown["winner"], "conclusion": shown["verdict"]})
    return rows


def _tests(view: View, ranking: Ranking) -> list[RankTestRow]:
    merits = ranking.merits
    pairs = list(combinations(range(len(ranking.methods)), 2))
    friedman_p = comparing.friedman(merits).p
    tests = [comparing.wilcoxon(merits[:, a] - merits[:, b], np.abs(merits[:, [a, b]]).max(axis=1)) for a, b in pairs]
    adjusted = comparing.holm([p for _, p, _ in tests])
    rows: list[RankTestRow] = []
    for pair, (statistic, p, lead), p_holm in zip(pairs, tests, adjusted, strict=True):
        a, b = (ranking.methods[position] for position in pair)
        assert p_holm is not None
        winner, verdict = verdicts.across_datasets(a, b, len(merits), friedman_p, p_holm, lead, len(pairs))
        if ranking.objection:
            winner = None
            verdict = f"No winner is named: {ranking.objection}."
        rows.append(
            {
                "metric": ranking.metric,
                "a": a,
                "b": b,
                "datasets": len(merits),
                "statistic": statistic,
                "p": p,
                "p_holm": p_holm,
                "winner": winner,
                "weight": view.filters.weight,
                "verdict": ranking.with_remarks(verdict),
                "p_adjusted": p_holm,
                "better": winner,
                "conclusion": ranking.with_remarks(verdict),
            }
        )
    return rows


def _rank_tests(view: View, options: Options) -> Rows:
    rows = rank_test_rows(view, rank_methods(view))
    return Rows.of(RankTestRow, [row for row in rows if view.filters.method in (None, row["a"], row["b"])])


RANKS = ResultTable(
    id="ranks",
    title="Mean ranks across datasets",
    description="Across datasets: mean ranks, with Friedman's test.",
    row_types=(RankRow,),
    options=Options,
    heeds=OF_SCORES,
    refuses=COMPARES_ALL_SPLITS,
    compares_methods=True,
    build=_ranks,
)
RANK_TESTS = ResultTable(
    id="rank-tests",
    title="Each pair across datasets",
    description="Across datasets: Wilcoxon's test for each pair of methods.",
    row_types=(RankTestRow,),
    options=Options,
    heeds=OF_SCORES,
    refuses=COMPARES_ALL_SPLITS,
    compares_methods=True,
    build=_rank_tests,
)
