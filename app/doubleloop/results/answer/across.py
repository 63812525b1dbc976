"""The answer in plain words for many datasets together."""

import numpy as np

from doubleloop.errors import Invalid
from doubleloop.inference.choice import Rule
from doubleloop.inference.comparing import ALPHA, friedman, holm
from doubleloop.inference.verdicts import FEWEST_DATASETS
from doubleloop.learners.catalogue import is_baseline
from doubleloop.methods.gains import complexities_of
from doubleloop.results.answer.headline import PlainAnswer, as_good, within_the_limit
from doubleloop.results.answer.recommendation import Recommendation
from doubleloop.results.answer.signal import signal_of
from doubleloop.results.answer.tries import tries_of
from doubleloop.results.comparison.ranking import Ranking, rank_methods
from doubleloop.results.plain_names import method_title
from doubleloop.results.view import View
from doubleloop.tasks import METRICS
from doubleloop.tasks.metrics.titles import metric_title

_DEPENDS = "What to expect depends on the dataset, and each has its own answer."


def enough_ranked(view: View) -> Ranking | None:
    """The methods' ranking, if the datasets are enough to give one answer for them all."""
    if len(view.entries) < FEWEST_DATASETS:
        return None
    try:
        ranking = rank_methods(view)
    except Invalid:
        return None
    return ranking if len(ranking.merits) >= FEWEST_DATASETS else None


def plain_across_datasets(view: View, ranking: Ranking) -> PlainAnswer:
    """In how many datasets there is a signal, and which method to use on another like them."""
    entries = [entry for entry in view.entries if ranking.metric in view.metrics(entry)]
    signals = [signal_of(Recommendation.of(view, entry, ranking.metric)) for entry in entries]
    tested = [signal for signal in signals if signal.p is not None]
    p = min((p for p in holm([signal.p for signal in tested]) if p is not None), default=None)
    if p is None:
        of_signal = signals[0].reason
    elif p <= ALPHA:
        of_signal = f"There is a signal in {sum(bool(each.beats_chance) for each in tested)} of {len(tested)} datasets."
    else:
        of_signal = f"No signal is shown in these {len(tested)} datasets, once their number is allowed for."
    recommended, of_choice = _choice(view, ranking)
    return {
        "headline": within_the_limit([of_signal, of_choice, _DEPENDS, _of_tries(view), *ranking.left_out[:1]]),
        "beats_chance": None if p is None else p <= ALPHA,
        "p_chance": p,
        "reason": of_signal if p is None else _DEPENDS,
        "recommended": recommended,
        "expected": None,
        "expected_low": None,
        "expected_high": None,
        "correction": None,
        "tries": None,
        "is_best_try": None,
    }


def _of_tries(view: View) -> str | None:
    tries = [each for each in tries_of(view) if each.count > 1]
    if not tries:
        return None
    best = sum(bool(each.is_best) for each in tries) or "none"
    most = max(each.count for each in tries)
    return f"{len(tries)} of the datasets had up to {most:,} tries, and this is the best for {best}."


def _choice(view: View, ranking: Ranking) -> tuple[str, str]:
    """The simplest method that is on average about as good as the one with the best mean rank, and its sentence."""
    methods = [method for method in view.methods if method.name in ranking.methods]
    ranks = friedman(ranking.merits).mean_ranks
    by_rank = sorted(range(len(methods)), key=lambda place: (is_baseline(methods[place]), ranks[place]))
    leader = by_rank[0]
    gaps = ranking.merits[:, [leader]] - ranking.merits
    if METRICS[ranking.metric].loss:
        gaps = gaps / np.maximum(np.abs(ranking.merits[:, [leader]]), np.finfo(float).tiny)
    rivals = [place for place in by_rank if place == leader or not is_baseline(methods[place])]
    complexities = complexities_of(view.methods, view.entries[0].problem)
    rule = Rule(False, [complexities[view.methods.index(methods[place])] for place in rivals], [0] * len(rivals))
    behind = -np.maximum(gaps.mean(axis=0)[rivals], 0)
    chosen = methods[rivals[rule.choose(behind)]]
    close = [methods[rivals[place]] for place in np.flatnonzero(rule.about_as_good(behind))]
    advice = f"Use {method_title(chosen)}" if view.complete else f"So far, the choice is {method_title(chosen)}"
    metric = metric_title(ranking.metric)
    if others := [method_title(method) for method in close if method is not chosen]:
        return chosen.name, f"{advice}: on average {as_good(others)} in {metric}, and not simpler."
    return chosen.name, f"{advice}, which has the best mean rank in {metric}."
