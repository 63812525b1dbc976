"""The answer for one dataset in plain words: is there a signal, which method to use, and what to expect of it."""

from collections.abc import Sequence

from typing_extensions import TypedDict

from doubleloop.experiment.entry import Entry
from doubleloop.inference.calibration import risks_of
from doubleloop.inference.verdicts import shown_p
from doubleloop.rendering.typeset import in_plain_figures, in_words, rounded
from doubleloop.results.answer.caveats import is_grave, main_caveat
from doubleloop.results.answer.expectation import Expectation, expectation_of
from doubleloop.results.answer.recommendation import Correction, Recommendation
from doubleloop.results.answer.signal import Signal, signal_of
from doubleloop.results.answer.tries import in_the_answer
from doubleloop.results.plain_names import by_the_horizon, in_study_nouns, method_title
from doubleloop.results.scores.performance import Performance, has_clinics
from doubleloop.results.surroundings import ExternalValidation
from doubleloop.results.view import View
from doubleloop.tasks.metrics.titles import chance_level, metric_title

MOST_WORDS = 89
_MOST_NAMED = 2
# A range over more clinics, and so over smaller ones, shows mostly chance.
_MOST_CLINICS_IN_A_RANGE = 30
# The metric that a one-sided one means nothing without.
_OTHER_SIDE = {
    "recall": "specificity",
    "sensitivity": "specificity",
    "specificity": "sensitivity",
    "precision": "recall",
}


class PlainAnswer(TypedDict):
    """The answers to the three questions, as a short text and as figures."""

    # The answer in plain words.
    headline: str
    # Whether a signal is shown. If that cannot be tested, it is empty and has a `reason`.
    beats_chance: bool | None
    # The p-value of the test against chance.
    p_chance: float | None
    reason: str | None
    # The simplest method that is about as good as the best.
    recommended: str | None
    # Its score on new data, allowing for its having been chosen.
    expected: float | None
    expected_low: float | None
    expected_high: float | None
    # Where the choice was repeated to allow for it.
    correction: Correction | None
    # The tries that have had results on these rows and this target.
    tries: int | None
    # Whether this one scored best of several.
    is_best_try: bool | None


def plain_answer(view: View, entry: Entry) -> PlainAnswer:
    """The answer for one dataset, in its main metric or the one that the view asks for."""
    (metric,) = view.narrowed_to_one_metric().metrics(entry)
    recommendation = Recommendation.of(view, entry, metric)
    signal = signal_of(recommendation)
    chosen = recommendation.chosen if recommendation.candidates else None
    expectation = expectation_of(recommendation, chosen, signal) if chosen else Expectation()
    tries = view.study.tries(entry.index)
    if chosen:
        needed = [
            of_signal(entry, signal),
            _of_choice(recommendation, signal),
            _of_expectation(recommendation, expectation, signal),
        ]
        caveat = main_caveat(recommendation)
        validation = _of_validation(recommendation)
        by_need = [caveat, validation] if is_grave(caveat) else [validation, caveat]
        further = [in_the_answer(tries), *by_need, _of_risks_by_horizon(recommendation)]
        parts = [*needed, _meaning_of(metric), *further]
        if _words(parts) > MOST_WORDS:
            parts = [*needed, *further]
    else:
        parts = [of_signal(entry, signal), f"No method has a score in {metric_title(metric)}, so none is recommended."]
    return {
        "headline": within_the_limit([part and in_study_nouns(view)(part) for part in parts]),
        "beats_chance": signal.beats_chance,
        "p_chance": signal.p,
        "reason": signal.reason,
        "recommended": chosen.track.spec.name if chosen else None,
        "expected": expectation.value,
        "expected_low": expectation.low,
        "expected_high": expectation.high,
        "correction": recommendation.correction if chosen else None,
        "tries": tries.count if tries else None,
        "is_best_try": tries.is_best if tries else None,
    }


def within_the_limit(parts: Sequence[str | None]) -> str:
    """The sentences, which come in order of need, less the last ones if long names leave them no room."""
    kept = [part for part in parts if part]
    while len(kept) > 1 and _words(kept) > MOST_WORDS:
        kept.pop()
    return " ".join(kept)


def _words(parts: Sequence[str | None]) -> int:
    return sum(len(part.split()) for part in parts if part)


def _meaning_of(metric: str) -> str | None:
    """What the commonest metrics mean, for a reader who would take any score for a share of right answers."""
    if metric.startswith(("roc_auc", "concordance")):
        return "That is how often it ranks two cases correctly; guessing gives 0.5."
    return "That is the share of the variation that it explains." if metric == "r2" else None


def as_good(names: Sequence[str]) -> str:
    """The clause that these methods are about as good."""
    if len(names) > _MOST_NAMED:
        return f"{len(names)} other methods are about as good"
    return f"{in_words(names)} {'is' if len(names) == 1 else 'are'} about as good"


def _added_by(colleague: str | None) -> str:
    return f", added by \u201c{colleague}\u201d" if colleague else ""


def of_signal(entry: Entry, signal: Signal) -> str:
    """The sentence on whether the predictions beat chance."""
    if signal.p is None:
        return signal.reason or ""
    p = "p < 0.001" if signal.p < 0.001 else f"p = {shown_p(signal.p)}"
    evidence = f"permutation test{_added_by(signal.added_by)}, {p}" if signal.is_by_permutation else p
    where = " within the sites" if has_clinics(entry) else ""
    if signal.is_near_the_line:
        finding = (
            "There is a signal, but only just" if signal.beats_chance else f"No signal is shown{where}, but it is close"
        )
        return f"{finding} ({evidence}): a permutation test would settle it."
    if signal.beats_chance:
        return f"There is a signal: the predictions beat chance ({evidence})."
    return f"No signal is shown: no method clearly beats chance{where} ({evidence})."


def _of_choice(recommendation: Recommendation, signal: Signal) -> str:
    name = method_title(recommendation.chosen.track.spec)
    advice = f"If you need a method, use {name}" if signal.beats_chance is False else f"Use {name}"
    if not recommendation.view.complete:
        advice = f"So far, the choice is {name}"
    if others := [method_title(each.track.spec) for each in recommendation.about_as_good]:
        return f"{advice}: {as_good(others)}, and not simpler."
    return f"{advice}, which scored best." if len(recommendation.candidates) > 1 else f"{advice}."


def where_expected(performance: Performance) -> str:
    """The words that open a sentence on what to expect."""
    if performance.track.entry.resampling.why_no_interval:
        return "If later rows are like these"
    return "On average at new sites" if performance.clinics else "On new data"


def _of_expectation(recommendation: Recommendation, expectation: Expectation, signal: Signal) -> str | None:
    chosen = recommendation.chosen
    if expectation.value is None:
        return None
    text = f"{where_expected(chosen)}, expect its {metric_title(chosen.metric)} to be "
    text += in_plain_figures(expectation.value, expectation.low, expectation.high)
    if other_side := _OTHER_SIDE.get(chosen.metric):
        value = chosen.pool.score(other_side).value
        text += "" if value is None else f", at a {other_side} of {rounded(value)}"
    chance = chance_level(chosen.metric, chosen.pool.problem)
    if signal.beats_chance and chance is not None and expectation.value <= chance:
        text += ", which is no better than guessing, although it ranks the rows well"
    return f"{text}{_range_of_clinics(chosen)}."


def _of_risks_by_horizon(recommendation: Recommendation) -> str | None:
    risks = risks_of(recommendation.chosen.pool, 0) if recommendation.entry.problem.horizon else None
    if risks is None or risks.why_unknown:
        return None
    entry = recommendation.entry
    when = by_the_horizon(recommendation.view.words, entry.spec, entry.problem)
    return (
        f"Its risks of the event {when} average {risks.mean(risks.risk):.0%}, and {risks.observed():.0%} is observed."
    )


def _range_of_clinics(chosen: Performance) -> str:
    if len(chosen.clinics) > _MOST_CLINICS_IN_A_RANGE:
        return ""
    scores = [score for pool in chosen.clinics if (score := pool.score(chosen.metric).value) is not None]
    if len(scores) < 2:
        return ""
    return f"; single sites here ranged from {rounded(min(scores))} to {rounded(max(scores))}"


def _of_validation(recommendation: Recommendation) -> str | None:
    """The sentence on the first external validation: of the recommended method, or else of any."""
    chosen = recommendation.chosen.track.spec
    validations = [
        validation
        for validation in recommendation.view.study.validations()
        if validation.trained_on == recommendation.entry.name and not (validation.is_spoilt or validation.updated_on)
    ]
    # The first, and not the best, so that trying more cohorts cannot improve the answer.
    for validation in sorted(validations, key=lambda validation: validation.method != chosen.name):
        findings = validation.findings
        scores = sorted(findings.scores, key=lambda score: score.metric != recommendation.metric)
        if scores and scores[0].value is not None:
            (method,) = (each for each in recommendation.entry.methods if each.name == validation.method)
            subject = "it" if method is chosen else method_title(method)
            rows = f"{findings.rows:,} {'held-back' if validation.held_back else 'external'} rows"
            score = in_plain_figures(scores[0].value, scores[0].ci_low, scores[0].ci_high)
            which = f"{_one_of(validation, len(validations))}{_added_by(validation.added_by)}"
            return f"On {rows} ({findings.dataset}{which}), {subject} reached {metric_title(scores[0].metric)} {score}."
    return None


def _one_of(validation: ExternalValidation, count: int) -> str:
    """The clause on what else was tried, after a comma; or nothing."""
    if count > 1:
        return f", the first of {count} validations"
    tries = validation.tries
    return f", one of {tries.count:,} tries there" if tries and tries.count > 1 else ""
