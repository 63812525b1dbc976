"""Sentences on the statistics. Each asks what was computed, and says nothing of what was not."""

from collections.abc import Iterable, Mapping, Sequence

from doubleloop.errors import Invalid
from doubleloop.inference.calibration import risks_of
from doubleloop.inference.row_estimates import IntervalMethod
from doubleloop.learners.catalogue import is_baseline
from doubleloop.portable.follow_up import COMPETING
from doubleloop.rendering.typeset import in_words
from doubleloop.results.answer.recommendation import Recommendation
from doubleloop.results.answer.signal import signal_of
from doubleloop.results.comparison.gain import gains_on
from doubleloop.results.comparison.pairs import COMPARISON
from doubleloop.results.comparison.ranks import RANK_TESTS
from doubleloop.results.origins.heterogeneity import HETEROGENEITY
from doubleloop.results.scores.performance import Performance, has_clinics, overlap_of
from doubleloop.results.study.references import Cite, by_author_and_year
from doubleloop.results.view import View, main_metric
from doubleloop.tasks.metrics.titles import metric_title

# By an interval's method: its words, and its reference. None is the standard error of a mean over the rows.
_INTERVALS: dict[IntervalMethod | None, tuple[str, tuple[str, ...]]] = {
    "delong": ("DeLong's method", ("delong",)),
    "wilson": ("Wilson's method", ("wilson",)),
    "bootstrap": ("a bootstrap", ()),
    None: ("the standard error", ()),
}
_CORRECTIONS = {
    "inner_loop": "by repeating the choice within each training set",
    "bootstrap": "by repeating the choice on bootstrap samples of the test predictions",
}


def by_interval_method(titles_and_methods: Iterable[tuple[str, IntervalMethod | None]], cite: Cite) -> str:
    """Each way in which intervals were made, with the figures that it served, as in "a bootstrap for the MAE"."""
    titles_by_method: dict[IntervalMethod | None, list[str]] = {}
    for title, method in dict.fromkeys(titles_and_methods):
        titles_by_method.setdefault(method, []).append(title)
    clauses = []
    for method, titles in titles_by_method.items():
        words, references = _INTERVALS[method]
        clauses.append(f"{words}{cite(*references)} for {in_words(titles)}")
    return in_words(clauses)


def of_intervals(performances: Sequence[Performance], cite: Cite) -> str | None:
    """How the intervals of these cross-validated scores were made."""
    withheld = dict.fromkeys(each.track.entry.resampling.why_no_interval for each in performances)
    with_one = [(each, each.precision) for each in performances if each.precision]
    sentences = list(filter(None, withheld))
    if with_one:
        methods = by_interval_method(
            ((f"the {metric_title(each.metric)}", made.method) for each, made in with_one), cite
        )
        allowances = []
        if any(overlap_of(each.view, each.track.entry) for each, _ in with_one):
            allowances.append("the overlap of the training sets")
        if any(made.allows_for_clinics for _, made in with_one):
            allowances.append("the differences between origins")
        sentences.append(f"The 95% intervals of validated scores came from the test predictions, by {methods}.")
        if any(made.by_origin for _, made in with_one):
            sentences.append("Whole origins were resampled.")
        if allowances:
            sentences.append(f"They were widened for {in_words(allowances)}.")
    return " ".join(sentences) or None


def of_chance(recommendation: Recommendation, cite: Cite) -> str | None:
    """How the dataset's signal was tested, if it was."""
    signal = signal_of(recommendation)
    if signal.p is None:
        return None
    rivals = sum(bool(each.pool.parts) and not is_baseline(each.track.spec) for each in recommendation.performances)
    allowing = ", allowing for the number of methods" if rivals > 1 else ""
    if signal.is_by_permutation:
        return f"Chance was tested by repeating the validation on permuted outcomes{cite('permutation')}{allowing}."
    return f"Chance was tested by a rank test of the test predictions{allowing}."


def of_choice(recommendation: Recommendation) -> str | None:
    """How a method was recommended, and how its expected score allows for that."""
    if len(recommendation.candidates) < 2:
        return None
    margin = "1%" if recommendation.entry.task.metrics[recommendation.metric].loss else "0.01"
    twice = "2%" if margin == "1%" else "0.02"
    rule = f"The simplest method within {margin} of the best (or one standard error, up to {twice}) was preferred."
    return " ".join(filter(None, [rule, of_correction(recommendation)]))


def of_correction(recommendation: Recommendation) -> str | None:
    """How expected scores allow for the choice among the methods, if there was one."""
    correction = _CORRECTIONS.get(recommendation.correction) if recommendation.candidates else None
    return correction and f"Expected performance allows for choosing among methods, {correction}."


def of_pairs(view: View, cite: Cite) -> str | None:
    """How pairs of methods were compared, if any were."""
    if sum(not is_baseline(method) for method in view.methods) < 2:
        return None
    rows = COMPARISON.rows(view.narrowed_to_one_metric()).as_list()
    tested = [row for row in rows if row["p_adjusted"] is not None]
    if not tested:
        return None
    text = f"Methods were compared by paired t tests, corrected for overlapping splits{cite('corrected t')}"
    return f"{text}, with Holm's adjustment{cite('holm')}." if len(tested) > len(view.entries) else f"{text}."


def of_gains(view: View, cite: Cite) -> str | None:
    """How the gain over the kept columns was estimated, if it was."""
    by_dataset = [gains_on(view, entry, main_metric(entry)).values() for entry in view.entries]
    most = max(sum(row["p"] is not None for row in rows) for rows in by_dataset)
    if not most:
        return None
    adjusted = "only for the number of such gains" if most > 1 else "for no other comparison"
    return (
        "The gain over the kept predictors was the mean difference, split by split, from a model of those alone. Its "
        f"interval and t test were corrected for overlapping splits{cite('corrected t')}, and the test was adjusted "
        f"{adjusted}."
    )


def of_clinics(view: View, cite: Cite) -> str | None:
    """How the origins' scores were pooled, if they were."""
    clinics = {entry.name for entry in view.entries if has_clinics(entry)}
    rows = HETEROGENEITY.rows(view.narrowed_to_one_metric()).as_list() if clinics else []
    if not any(row["estimate"] is not None and row["dataset"] in clinics for row in rows):
        return None
    return (
        f"The origins' scores were pooled by random-effects meta-analysis{cite('meta-analysis')}, with restricted "
        "maximum likelihood and the Hartung-Knapp interval."
    )


def of_risks(performances: Sequence[Performance], cite: Cite) -> str | None:
    """How predicted risks were judged, if any of these methods gave them."""
    pools = [each.pool for each in performances if each.pool.problem.shown_risk is not None and risks_of(each.pool, 0)]
    if not pools:
        return None
    problem = pools[0].problem
    if problem.horizon is not None:
        has_competing = (problem.y[:, 0] == COMPETING).any()
        estimate = "Aalen-Johansen" if has_competing else "Kaplan-Meier"
        slope = "a regression weighted for censoring" if has_competing else "a Cox model"
        text = (
            f"Risks by the horizon were judged against {estimate} estimates{cite('survival validation')}: by the ratio "
            f"of observed to expected risk, the calibration slope from {slope}, and net benefit{cite('net benefit')}."
        )
        if has_competing:
            text += f" In every score, a competing event counted as never having the event{cite('competing events')}."
        return text
    return (
        "Risks were judged by the calibration intercept and slope, the ratio of observed to expected cases"
        f"{cite('calibration')}, and net benefit{cite('net benefit')}."
    )


def of_software(seed: int, versions: Mapping[str, str] | None, cite: Cite) -> str:
    """The software's versions, and the seed."""
    cited = ("scikit-learn", "scikit-survival")
    named = [
        f"{name} {version}{cite(name) if name in cited else ''}"
        for name, version in (versions or {}).items()
        if name != "training_code"
    ]
    return f"The software was {in_words(named)}, with the seed {seed}." if named else f"The seed was {seed}."


def of_ranks(view: View, cite: Cite) -> str | None:
    """How methods were compared across datasets, where there are several of both."""
    if len(view.entries) < 2 or len(view.methods) < 2:
        return None
    try:
        RANK_TESTS.rows(view).as_list(1)
    except Invalid:  # Too few datasets share a metric and the methods.
        return None
    return (
        "Across datasets, ranks were compared by Friedman's test, and each pair by Wilcoxon's signed-rank test"
        f"{cite('ranks')} with Holm's adjustment."
    )


def of_experiment(view: View, cite: Cite = by_author_and_year) -> list[str | None]:
    """Every sentence that holds for the experiment."""
    recommendations = [Recommendation.of(view, entry, main_metric(entry)) for entry in view.entries]
    chosen = [each.chosen for each in recommendations if each.candidates]
    in_all_metrics = [Performance.of(view, each.track, name) for each in chosen for name in each.track.entry.metrics]
    return [
        of_intervals(in_all_metrics, cite),
        *dict.fromkeys(of_chance(each, cite) for each in recommendations),
        *dict.fromkeys(map(of_choice, recommendations)),
        of_pairs(view, cite),
        of_gains(view, cite),
        of_ranks(view, cite),
        of_clinics(view, cite),
        of_risks([each for recommendation in recommendations for each in recommendation.performances], cite),
        of_software(view.entries[0].seed, view.study.run().versions, cite),
    ]
