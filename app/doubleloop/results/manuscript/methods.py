"""The paragraphs on the data, the modelling and the validation, which both manuscripts share."""

from collections.abc import Sequence

from doubleloop.experiment.entry import Entry
from doubleloop.experiment.write_up import Words
from doubleloop.learners import catalogue
from doubleloop.learners.recipes import passes_raw_columns
from doubleloop.methods.spec import ResolvedMethod
from doubleloop.methods.thresholds import threshold_of
from doubleloop.rendering.typeset import capitalised, counted, in_three_digits, in_words
from doubleloop.resampling.spec import load
from doubleloop.results.answer.tries import in_a_manuscript
from doubleloop.results.data.sample_size import SAMPLE_SIZE
from doubleloop.results.manuscript.paper import Paper
from doubleloop.results.manuscript.participants import MOST_DESCRIBED, outcome_of
from doubleloop.results.plain_names import method_title
from doubleloop.results.study.block_words import listed_columns, of_blocks, of_keep
from doubleloop.results.study.learner_words import kind_of, parameter_title, references_of, steps_of, threshold_in_words
from doubleloop.results.study.methods_text import of_gaps
from doubleloop.results.view import View
from doubleloop.spec.roles import target_names
from doubleloop.tasks import aggregation
from doubleloop.tasks.metrics.titles import metric_title

_MOST_NAMED = 6


def write_data(paper: Paper, entry: Entry) -> None:
    """The chapter on the outcome and the candidate predictors."""
    words = paper.view.words
    problem = entry.problem
    names = [words.name(column.name) for column in problem.features if column.name not in problem.set_aside]
    predictors = f"There were {len(names):,} candidate predictors."
    if len(names) <= MOST_DESCRIBED:
        verb = "predictor was" if len(names) == 1 else "predictors were"
        predictors = f"The candidate {verb} {in_words(names, most=MOST_DESCRIBED)}."
    paper.heading("Data")
    paper.leave_to_author("the source, dates and setting of the data, who was eligible, and any treatment.")
    paper.say(
        f"The outcome was {outcome_of(words, entry)}.",
        _of_competing_events(words, entry),
        f"Rows joined the risk sets at their {words.name(entry.spec.entry)}." if entry.spec.entry else None,
        predictors,
        of_blocks(problem, words.name),
        f"Rows were weighted by {words.name(entry.spec.row_weight)}, as sampling weights."
        if entry.spec.row_weight
        else None,
        covers="8a 9a",
    )
    paper.leave_to_author("how, when and by whom the outcome and the predictors were measured, and with what blinding.")


def _of_competing_events(words: Words, entry: Entry) -> str | None:
    if not entry.problem.competing:
        return None
    target = target_names(entry.spec)[0]
    others = in_words([f"\u201c{words.value(target, value)}\u201d" for value in entry.problem.competing])
    return (
        f"We took {others} as competing with it, so each risk is a cumulative incidence, from one model for the hazard "
        "of the event and one for that of the others."
    )


def write_sample_size(paper: Paper, of_method: View) -> bool:
    """The chapter on the sample size. It gives whether the sample is known to be smaller than the criteria ask."""
    (row,) = SAMPLE_SIZE.rows(of_method).as_list()
    if row["needed"] is None:
        return False
    has = f"{row['available']:,}"
    if row["events"] is not None:
        has += f", with {row['events']:,} events, or {in_three_digits(row['events_per_parameter'])} for each parameter"
    r2 = "an R\u00b2" if row["events"] is None else "a Cox-Snell R\u00b2"
    paper.heading("Sample size")
    paper.say(
        f"By the criteria of Riley and colleagues{paper.cite('sample size')}, a regression model with "
        f"{counted(row['parameters'], 'candidate parameter')} needs {row['needed']:,} {row['unit']}, assuming {r2} of "
        f"{row['cox_snell_r2']:.2g} ({row['r2_source']}). There were {has}.",
        "This was calculated after the data were collected. The criteria are made for regression models, and more "
        "flexible methods may need more.",
        covers="10",
    )
    return not row["is_enough"]


def listed_methods(paper: Paper, methods: Sequence[ResolvedMethod], entry: Entry) -> str:
    """The methods in a list for a sentence, each with what it is where its name does not say so."""
    items = []
    for method in methods:
        title = method_title(method)
        kind = kind_of(method, entry.task)
        needs_title = method.name != method.estimator or method.members or catalogue.is_baseline(method)
        described = f"{kind} ({title})" if needs_title else kind
        items.append(described + paper.cite(*references_of(method)))
    return in_words(items, most=12)


def fitting_of(paper: Paper, method: ResolvedMethod, entry: Entry) -> list[str | None]:
    """The sentences on how one method prepares its predictors, is tuned, and decides."""
    if catalogue.is_external(method):
        return ["It was trained elsewhere on the same splits, and how it was trained could not be checked."]
    if method.members:
        return [_of_combination(method, entry), _of_threshold(method, entry)]
    problem = entry.problem
    words = paper.view.words
    prepared = [*steps_of(method)]
    if method.confounds:
        prepared.insert(0, f"adjusted by least squares for {in_words(list(map(words.name, method.confounds)))}")
    tuner = method.tuner()
    tuned = dict.fromkeys(parameter_title(method, key) for key in (tuner.parameters() if tuner else ()))
    candidates = tuner.settings_tried(entry.seed) if tuner else 0
    has_class_weights = method.params.get("class_weight") is not None
    return [
        f"It used only {in_words(list(map(words.name, listed_columns(method))))}." if method.features else None,
        f"It was stratified by {words.name(method.strata)}." if method.strata else None,
        f"{of_gaps(method)}." if any(column.missing for column in problem.numeric) else None,
        _of_categories(method, entry, words),
        f"The predictors were {' and then '.join(prepared)}." if prepared else None,
        of_keep(method, entry.task, words.name),
        f"The {in_words(list(tuned))} {'was' if len(tuned) == 1 else 'were'} tuned on {candidates:,} settings."
        if tuned
        else None,
        "The classes were weighted in fitting, which shifts the predicted risks." if has_class_weights else None,
        f"Its scores were turned into risks by {method.calibration.method} calibration."
        if method.calibration
        else None,
        _of_threshold(method, entry),
    ]


def _of_combination(method: ResolvedMethod, entry: Entry) -> str:
    members = in_words([method_title(each) for each in entry.methods if each.name in (method.members or ())])
    if catalogue.is_ensemble(method):
        return (
            f"It averages {members}, with weights that were fitted to their cross-validated predictions within the "
            "training rows."
        )
    return f"It takes whichever of {members} scores best in cross-validation within the training rows."


def _of_categories(method: ResolvedMethod, entry: Entry, words: Words) -> str | None:
    categorical = [column for column in entry.problem.categorical if column.name != method.strata]
    if not categorical or passes_raw_columns(method):
        return None
    has_gaps = any(column.missing for column in categorical)
    coding = "indicators, with missing as a category of its own" if has_gaps else "indicators"
    if len(categorical) > _MOST_NAMED or not entry.problem.numeric:
        return f"Categorical predictors entered as {coding}."
    names = in_words([words.name(column.name) for column in categorical])
    return f"Of the predictors, {names} entered as {coding}, and the others as numbers."


def _of_threshold(method: ResolvedMethod, entry: Entry) -> str | None:
    threshold = threshold_of(method, entry.methods)
    if threshold is None:
        return None
    where = ", on cross-validated predictions within each training set" if threshold.is_learned else ""
    return f"The decision threshold was {threshold_in_words(threshold)}{where}."


def items_covered_by(method: ResolvedMethod) -> str:
    """The items of TRIPOD+AI that the sentences of `fitting_of` cover."""
    steps = catalogue.steps()
    resamples = any(steps[item.step].resamples for item in method.preprocess if item.step in steps)
    items = ["7 11 12b 12c"]
    if resamples or method.params.get("class_weight") is not None:
        items.append("13")
    if method.threshold:
        items.append("15")
    return " ".join(items)


def validation_of(paper: Paper, entry: Entry, methods: Sequence[ResolvedMethod]) -> list[str | None]:
    """The sentences on the outer and the inner loop."""
    problem = entry.problem
    outer = entry.resampling
    splits = outer.describe_splits(problem, entry.table, entry.facts).strip()
    inner = None
    if any(method.needs_inner_loop for method in methods):
        inner = (
            f"Within each training set, tuning sought the best {metric_title(entry.metrics[0])} by "
            f"{load(entry.inner).describe(problem)} (nested validation{paper.cite('nested')})."
        )
    is_grouped = problem.origins and problem.independent_count() < len(problem.y)
    here = " here" if any(map(catalogue.is_external, methods)) else ""
    return [
        f"Performance was measured by {outer.describe(problem)}"
        + (f", of which only {counted(len(entry.facts), 'split')} ran." if outer.only else "."),
        splits,
        "The rows of one origin were never on both sides of a split or a fold." if is_grouped else None,
        inner,
        f"Everything that was fitted{here} was learned from the training rows alone.",
        capitalised(f"each origin was given {aggregation.describe(problem)}, and origins were scored.")
        if problem.aggregate
        else None,
        in_a_manuscript(paper.view.study.tries(entry.index)),
    ]
