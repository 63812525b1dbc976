"""The one answer that a report opens with: which method leads on the first metric, and whether that is shown."""

from collections.abc import Iterator, Mapping, Sequence

from doubleloop.errors import Invalid
from doubleloop.inference.verdicts import FEWEST_DATASETS, ONLY_HERE
from doubleloop.reports.rows import AnswerRow, SummaryRow, external_note
from doubleloop.reports.typeset import figure, in_words, span
from doubleloop.services.experiments.definition import Entry
from doubleloop.services.results import comparisons, ranks, scores
from doubleloop.services.results.ranking import ranking
from doubleloop.services.results.table import Key, ResultTable
from doubleloop.services.results.these_origins import AtOrigins
from doubleloop.services.results.view import View
from doubleloop.tasks import METRICS


def answer(view: View) -> ResultTable:
    """One item across the datasets where they are enough to rank the methods, and otherwise one for each."""
    comparisons.compare_whole(view)
    if view.filters.method is not None:
        raise Invalid.at("method", "The answer is about all the methods. Leave method out, or use /comparison.")

    def items(_: Key) -> Iterator[tuple[Key, AnswerRow]]:
        if across := _across_datasets(view):
            yield (0,), across
            return
        summary = scores.summary(view.narrowed_to_one_metric()).rows()
        for entry in view.entries:
            yield (entry.index,), _on_one_dataset(view, entry, [row for row in summary if row["dataset"] == entry.name])

    return ResultTable(AnswerRow, items)


def _across_datasets(view: View) -> AnswerRow | None:
    try:
        found = ranking(view) if len(view.entries) >= FEWEST_DATASETS else None
    except Invalid:
        return None
    if found is None or len(found.merits) < FEWEST_DATASETS:
        return None
    best, *rest = sorted(ranks.rank_rows(view, found), key=lambda row: row["mean_rank"])
    leader = best["method"]
    by_pair = {frozenset((row["a"], row["b"])): row for row in ranks.rank_tests(view).rows()}
    tests = {row["method"]: by_pair[frozenset((leader, row["method"]))] for row in rest}
    beats = {name: test["winner"] == leader for name, test in tests.items()}
    lead = f"{leader} has the best mean rank in {found.metric}, {best['mean_rank']:.2f}."
    return {
        "dataset": None,
        "metric": found.metric,
        "leader": leader,
        "winner": leader if all(beats.values()) else None,
        "verdict": " ".join([lead, tests[rest[0]["method"]]["verdict"], *_of_the_others(leader, beats)]),
        "weight": view.filters.weight,
    }


def _on_one_dataset(view: View, entry: Entry, summary: Sequence[SummaryRow]) -> AnswerRow:
    """`summary` has a row for each method."""
    metric = summary[0]["metric"]
    is_pooled = all(row["mean"] is None for row in summary)
    scored = enumerate(row["pooled"] if is_pooled else row["mean"] for row in summary)
    values = {method: value for method, value in scored if value is not None}
    order = sorted(values, key=values.__getitem__, reverse=not METRICS[metric].loss)
    leader = None
    is_winner = False
    sentences = [f"No method has a score in {metric}. {summary[0]['reason']}"]
    if order:
        best = summary[order[0]]
        kind = "pooled" if is_pooled else "mean"
        leader = best["method"]
        score = figure(values[order[0]])
        score += f" (95% interval {span(best['ci_low'], best['ci_high'])})" * (best["ci_low"] is not None)
        if len(order) == 1:
            cause = "There is one method" if len(summary) == 1 else "No other method has a score"
            sentences = [f"{leader} has a {kind} {metric} of {score}. {cause}, and so nothing to compare."]
        else:
            is_winner, rest = _against_the_rest(view, entry, metric, order)
            verb = "shares" if values[order[0]] == values[order[1]] else "has"
            sentences = [f"{leader} {verb} the best {kind} {metric}, {score}.", *rest]
    return {
        "dataset": entry.name,
        "metric": metric,
        "leader": leader,
        "winner": leader if is_winner else None,
        "verdict": " ".join(sentences + [external_note(view.external)] * bool(view.external)),
        "weight": view.filters.weight,
    }


def _against_the_rest(view: View, entry: Entry, metric: str, order: Sequence[int]) -> tuple[bool, list[str]]:
    """Whether the leader beats them all; and the verdict on it and the runner-up, with a few words on the others."""
    rope = METRICS[metric].default_rope
    names = [track.method.name for track in entry.tracks]
    found = comparisons.ForNewData.of(view, entry, entry.metrics.index(metric), rope, AtOrigins(view, entry))
    leader = names[order[0]]
    rivals = {names[each]: (min(order[0], each), max(order[0], each)) for each in order[1:]}
    closest = rivals[names[order[1]]]
    beats = {name: found.pairs[methods].winner == leader for name, methods in rivals.items()}
    sentences = [found.pairs[closest].verdict(), *found.remarks(closest), *_of_the_others(leader, beats)]
    fitted = {name: found.fitted[methods] for name, methods in rivals.items() if methods in found.fitted}
    if len(fitted) == 1:
        sentences += [pair.verdict() for pair in fitted.values()]
    elif fitted:
        led = [name for name, pair in fitted.items() if pair.leader == leader and pair.is_beyond_chance]
        outcome = f"led those of {in_words(led)}" if led else f"did not lead those of {in_words(list(fitted), 'or')}"
        sentences.append(
            f"At these {entry.origin_count} origins, the fitted models of {leader} {outcome} by more than chance "
            f"among the rows explains. {ONLY_HERE}"
        )
    return all(beats.values()), sentences


def _of_the_others(leader: str, beats: Mapping[str, bool]) -> Iterator[str]:
    """`beats` starts with the runner-up, which has had its verdict."""
    others = list(beats)[1:]
    if beaten := [name for name in others if beats[name]]:
        yield f"{leader} is better than {in_words(beaten)}."
    if undecided := [name for name in others if not beats[name]]:
        yield f"{leader} is not shown to be better than {in_words(undecided, 'or')}."
