"""The one caveat that most affects an answer, in a short plain sentence."""

from collections.abc import Iterator

from doubleloop.errors import quoted
from doubleloop.inference.prevalence import differing_prevalence
from doubleloop.rendering.typeset import in_words
from doubleloop.results.answer.recommendation import Recommendation
from doubleloop.results.plain_names import method_title
from doubleloop.results.scores.performance import Performance, has_clinics
from doubleloop.results.scores.standing import dummies_of
from doubleloop.results.study.remarks import method_warned_of

# By the code of a warning, gravest first: those that may make the whole answer wrong.
_GRAVE = {
    "below_chance": "Some predictions rank the rows worse than chance, so they may be coded wrongly.",
    "target_as_feature": "A column seems to hold the outcome itself, so these scores may be far too good.",
    "label_leak": "A column seems to give the outcome away, so these scores may be far too good.",
    "undeclared_origin": "Rows that seem to belong together were split apart, so these scores may be too good.",
    "duplicate_rows": "Some rows have identical values and may be copies, so these scores may be too good.",
    "confound_leakage": "Removing the confounds may have leaked the outcome, so these scores may be too good.",
    "class_from_one_origin": "A class comes from one origin alone, so the scores may reflect that origin.",
    "event_coding": "The coding of the event was unclear, so events and censoring may be swapped.",
    "competing_events": "Other events seem to compete with this one, so risks may be overstated.",
    "one_class_test_sets": "Many test sets hold one class only, which can make these scores too low.",
}
_FEW = 20
_FEW_CLINICS = 5


def main_caveat(recommendation: Recommendation) -> str | None:
    """The gravest thing that a reader must know of this recommendation, if there is any."""
    return next(caveats_about(recommendation, recommendation.chosen), None)


def is_grave(caveat: str | None) -> bool:
    """Whether this caveat may make the whole answer wrong."""
    return caveat in _GRAVE.values()


def caveats_about(recommendation: Recommendation, performance: Performance) -> Iterator[str]:
    """All that a reader must know of one of the dataset's methods, gravest first."""
    codes = set(_codes(recommendation, performance))
    yield from (sentence for code, sentence in _GRAVE.items() if code in codes)
    yield from _of_methods(recommendation, performance)
    if "poor_choice" in codes:
        yield "It ranks the rows well, but its risks or predicted classes are poor."
    yield from _of_data(recommendation)


def _codes(recommendation: Recommendation, performance: Performance) -> Iterator[str]:
    """The codes of the warnings on this dataset, less those on other methods than this one."""
    view = recommendation.view
    for warning in view.study.run().warnings:
        is_here = len(view.source.entries) == 1 or quoted(recommendation.entry.name) in warning.message
        if is_here and method_warned_of(view, warning) in (None, performance.track.spec.name):
            yield warning.code


def _of_methods(recommendation: Recommendation, chosen: Performance) -> Iterator[str]:
    entry = recommendation.entry
    dummies = dummies_of(entry)

    def names(methods: set[int]) -> str:
        return in_words([method_title(entry.methods[method]) for method in sorted(methods)], most=3)

    if chosen.track.method in recommendation.lopsided:
        yield "It scores so only by putting most rows in one class."
    if chosen.track.is_external:
        yield "It was trained elsewhere, so its training could not be checked."
    if not recommendation.view.complete:
        return
    if len(chosen.pool.parts) < len(entry.facts):
        yield f"It has results on only {len(chosen.pool.parts)} of {len(entry.facts)} splits."
    unscored = {each.track.method for each in recommendation.performances if each.value is None}
    if lacking := (recommendation.lacking_splits | unscored) - dummies:
        yield f"For lack of results on some or all splits, this leaves out {names(lacking)}."
    if lopsided := recommendation.lopsided - dummies:
        yield f"For putting most rows in one class, this leaves out {names(lopsided)}."


def _of_data(recommendation: Recommendation) -> Iterator[str]:
    entry = recommendation.entry
    problem = entry.problem
    if shares := differing_prevalence(problem):
        low, high = shares
        yield f"The outcome's rate runs from {low:.0%} to {high:.0%} between sites, so risks may be off elsewhere."
    if has_clinics(entry):
        if problem.independent_count() < _FEW_CLINICS:
            yield f"With only {problem.independent_count()} sites, a new one may differ more."
    elif problem.classes:
        counts = problem.independent_class_counts()
        units = "rows" if problem.origins is None else "subjects"
        if counts.min() < _FEW:
            rarest = quoted(problem.classes[int(counts.argmin())])
            among = f"{counts.min()} of {problem.independent_count():,} {units}"
            yield f"Only {among} are in the class {rarest}, so this is a rough estimate."
    elif problem.event_count is not None and problem.event_count < _FEW:
        yield f"There are only {problem.event_count} events, so this is a rough estimate."
