"""The strict verdict: which method has the best test scores, and whether it is shown to beat every other."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Literal

from typing_extensions import TypedDict

from doubleloop.experiment.entry import Entry
from doubleloop.inference.verdicts import ONLY_HERE
from doubleloop.rendering.typeset import figure, in_words, span
from doubleloop.results.comparison.new_data import ForNewData
from doubleloop.results.comparison.ranking import Ranking
from doubleloop.results.comparison.ranks import rank_rows, rank_test_rows
from doubleloop.results.rows import Weight, external_note
from doubleloop.results.scores.standing import dummies_of, lacking_splits, lopsided
from doubleloop.results.scores.summary import SUMMARY, SummaryRow
from doubleloop.results.view import View
from doubleloop.tasks import METRICS


class Verdict(TypedDict):
    """The verdict on a metric: for a dataset, or across the datasets where `dataset` is None."""

    # The dataset. With six or more, there is one row across them all, which has none.
    dataset: str | None
    metric: str
    # The method with the best mean score, or mean rank, however slight its lead.
    leader: str | None
    # The leader, if it is shown to beat every other method.
    winner: str | None
    # A sentence on whether it is.
    verdict: str
    weight: Weight


def verdict_across_datasets(view: View, ranking: Ranking) -> Verdict:
    """The verdict from the methods' ranks."""
    best, *rest = sorted(rank_rows(view, ranking), key=lambda row: row["mean_rank"])
    leader = best["method"]
    by_pair = {frozenset((row["a"], row["b"])): row for row in rank_test_rows(view, ranking)}
    tests = {row["method"]: by_pair[frozenset((leader, row["method"]))] for row in rest}
    beats = {name: test["winner"] == leader for name, test in tests.items()}
    lead = f"{leader} has the best mean rank in {ranking.metric}, {best['mean_rank']:.2f}."
    return {
        "dataset": None,
        "metric": ranking.metric,
        "leader": leader,
        "winner": leader if all(beats.values()) else None,
        "verdict": " ".join([lead, tests[rest[0]["method"]]["verdict"], *_of_the_others(leader, beats)]),
        "weight": view.filters.weight,
    }


def verdict_on(view: View, entry: Entry) -> Verdict:
    """The verdict from the mean scores on one dataset."""
    summary: list[SummaryRow] = SUMMARY.rows(view.filtered(dataset=entry.name).narrowed_to_one_metric()).as_list()
    metric = summary[0]["metric"]
    statistic: Literal["mean", "pooled"] = "pooled" if all(row["mean"] is None for row in summary) else "mean"
    values = {method: value for method, row in enumerate(summary) if (value := row[statistic]) is not None}
    splits = {method: summary[method]["splits"] for method in values}
    # A mean over fewer splits, or from neglecting a class, is no rival to the others.
    for unfit in (lacking_splits(entry, splits), lopsided(view, entry, metric) - dummies_of(entry)):
        fit = {method: value for method, value in values.items() if method not in unfit}
        values = fit if fit.keys() - dummies_of(entry) else values
    order = sorted(values, key=values.__getitem__, reverse=not METRICS[metric].loss)
    leader = summary[order[0]]["method"] if order else None
    is_winner = False
    if not order:
        verdict = [f"No method has a score in {metric}. {summary[0]['reason']}"]
    elif len(order) == 1:
        cause = "There is one method" if len(summary) == 1 else "No other method has a score to set beside it"
        score = _score_in_words(summary[order[0]], values[order[0]])
        verdict = [f"{leader} has a {statistic} {metric} of {score}. {cause}, and so nothing to compare."]
    else:
        is_winner, rest = _against_the_rest(view, entry, metric, order)
        verb = "shares" if values[order[0]] == values[order[1]] else "has"
        score = _score_in_words(summary[order[0]], values[order[0]])
        verdict = [f"{leader} {verb} the best {statistic} {metric}, {score}.", *rest]
    if view.external:
        verdict.append(external_note(view.external))
    return {
        "dataset": entry.name,
        "metric": metric,
        "leader": leader,
        "winner": leader if is_winner else None,
        "verdict": " ".join(verdict),
        "weight": view.filters.weight,
    }


def _score_in_words(row: SummaryRow, value: float) -> str:
    if row["ci_low"] is None:
        return figure(value)
    return f"{figure(value)} (95% interval {span(row['ci_low'], row['ci_high'])})"


def _against_the_rest(view: View, entry: Entry, metric: str, order: Sequence[int]) -> tuple[bool, list[str]]:
    """Whether the leader beats all the others, and the verdict on it and the runner-up with a word on the rest."""
    comparison = ForNewData.of(view, entry, metric, METRICS[metric].default_rope)
    first, *others = order
    leader = entry.methods[first].name
    rivals = {entry.methods[other].name: (min(first, other), max(first, other)) for other in others}
    closest = next(iter(rivals.values()))
    beats = {name: comparison.pairs[methods].winner == leader for name, methods in rivals.items()}
    verdict = [comparison.pairs[closest].verdict(), *comparison.remarks(closest), *_of_the_others(leader, beats)]
    fitted = {name: comparison.fitted[methods] for name, methods in rivals.items() if methods in comparison.fitted}
    if len(fitted) == 1:
        verdict += [pair.verdict() for pair in fitted.values()]
    elif fitted:
        led = [name for name, pair in fitted.items() if pair.leader == leader and pair.is_beyond_chance]
        outcome = f"led those of {in_words(led)}" if led else f"did not lead those of {in_words(list(fitted), 'or')}"
        verdict.append(
            f"At these {entry.origin_count} origins, the fitted models of {leader} {outcome} by more than chance "
            f"among the rows explains. {ONLY_HERE}"
        )
    return all(beats.values()), verdict


def _of_the_others(leader: str, beats: Mapping[str, bool]) -> Iterator[str]:
    """The sentences on the methods behind the runner-up, which is the first in `beats`."""
    others = list(beats)[1:]
    if beaten := [name for name in others if beats[name]]:
        yield f"{leader} is better than {in_words(beaten)}."
    if undecided := [name for name in others if not beats[name]]:
        yield f"{leader} is not shown to be better than {in_words(undecided, 'or')}."
