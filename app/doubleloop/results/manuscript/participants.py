"""Who was studied: the outcome in the study's words, the counts, and the table of characteristics."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from doubleloop.data.deriving.history import Step
from doubleloop.experiment.entry import Entry
from doubleloop.experiment.write_up import Words
from doubleloop.inference.incidence import follow_up_quartiles
from doubleloop.inference.independence import why_dependent
from doubleloop.portable.follow_up import COMPETING
from doubleloop.prediction.training import rows_as_frame
from doubleloop.rendering.document import Grid
from doubleloop.rendering.typeset import MISSING, counted, in_three_digits, in_words, percentage
from doubleloop.results.data.characteristics import MOST_COUNTED, usual_grouping
from doubleloop.results.plain_names import by_the_horizon
from doubleloop.results.view import View
from doubleloop.spec.roles import target_names
from doubleloop.tasks.problem import Problem, features_of

# With more, a table of the predictors says nothing of who was studied.
MOST_DESCRIBED = 25
MOST_COLUMNS = 5
_MOST_LEVELS = 8
# Labels that say only that the outcome is present.
_PRESENT = ("1", "yes", "y", "true", "present", "positive")
# Names of a column that do not say what happened.
_ANY_EVENT = ("event", "status", "outcome", "censored", "cens")


def outcome_of(words: Words, entry: Entry) -> str:
    """What is predicted, as in "disease"; or where the positive class has a name of its own, that too."""
    targets = target_names(entry.spec)
    name = in_words([words.name(target) for target in targets], most=4)
    problem = entry.problem
    if problem.times is not None:
        event = event_of(words, entry)
        return f"{event} {by_the_horizon(words, entry.spec, problem)}" if problem.horizon else f"the time to {event}"
    if not problem.is_binary:
        return name
    label = problem.classes[problem.shown_class]
    called = words.value(targets[0], label)
    if called.lower() in _PRESENT:
        return name
    return f"{name} \u201c{label}\u201d" if called == label else called


def event_of(words: Words, entry: Entry) -> str:
    """What is waited for, as in "relapse": the name of its value, or where that is only a mark, of its column."""
    target = target_names(entry.spec)[0]
    called = words.value(target, entry.problem.event or "")
    if called.lower() not in _PRESENT and not called.isdigit():
        return called
    return "the event" if words.name(target).lower() in _ANY_EVENT else words.name(target)


def size_of(problem: Problem) -> str:
    """The rows, and any origins, as in "920 rows from 4 origins"."""
    origins = problem.independent_count() if problem.origins else 1
    return counted(len(problem.y), "row") + (f" from {origins:,} origins" if origins > 1 else "")


def outcomes_in(words: Words, entry: Entry, problem: Problem) -> str:
    """A clause on the outcomes of these rows, as in "509 (55%) had disease"."""
    if problem.is_binary:
        return f"{_share(problem.class_counts()[problem.shown_class], len(problem.y))} had {outcome_of(words, entry)}"
    if problem.event_count is not None:
        text = f"{event_of(words, entry)} occurred in {_share(problem.event_count, len(problem.y))}"
        if problem.competing:
            text += f", and a competing event in {_share(int(np.sum(problem.y[:, 0] == COMPETING)), len(problem.y))}"
        return text
    if problem.classes:
        counts = problem.class_counts()
        what = "labels" if problem.labels else "classes"
        sizes = " to ".join(f"{count:,}" for count in dict.fromkeys([counts.min(), counts.max()]))
        return f"the {len(counts)} {what} had {sizes} rows each"
    return f"the median {outcome_of(words, entry)} was {in_three_digits(float(np.median(problem.y)))}"


def follow_up_of(words: Words, entry: Entry, problem: Problem) -> str:
    """The sentence on how long these rows were followed, after a space; or nothing, if they have no times."""
    if problem.times is None:
        return ""
    y = problem.y
    if problem.entries is not None:
        y = np.column_stack([y[:, 0], problem.times - problem.entries])
    q1, median, q3 = (
        "not reached" if each is None else in_three_digits(each) for each in follow_up_quartiles(y, problem.weights)
    )
    time = words.name(entry.spec.time or "")
    return f" By the reverse Kaplan-Meier method, the median follow-up ({time}) was {median} (quartiles {q1} and {q3})."


def flow_of(words: Words, entry: Entry) -> str:
    """The sentences on the rows that were left out and used, and on missing values."""
    problem = entry.problem
    text = _of_derivation(words, entry)
    if left_out := entry.table.rows - len(problem.y):
        lacking = "an outcome" if problem.weights is None else "an outcome or a weight above 0"
        if problem.never_at_risk:
            lacking += ", or of any time under observation"
        which = f"the remaining {entry.table.rows:,}" if text else f"{entry.table.rows:,} rows"
        text += f"Of {which}, {left_out:,} were left out for lack of {lacking}. "
    text += f"The analysis included {size_of(problem)}; {outcomes_in(words, entry, problem)}."
    text += follow_up_of(words, entry, problem)
    with_gaps = [column for column in problem.features if column.missing]
    if not with_gaps:
        return f"{text} No predictor had missing values."
    is_missing = np.isnan(features_of(entry.table, replace(problem, features=with_gaps)).matrix)
    incomplete = _share(int(is_missing.any(axis=1).sum()), len(problem.y))
    return f"{text} At least one predictor was missing in {incomplete}."


def _of_derivation(words: Words, entry: Entry) -> str:
    """The sentence on the rows that joins, criteria and holding back removed, before a space; or nothing."""
    history = entry.derived_from
    if history is None or not history.steps:
        return ""
    clauses = [_of_step(words, step) for step in history.steps]
    return f"Of {history.rows_read:,} rows, {'; '.join(clauses)}. "


def _of_step(words: Words, step: Step) -> str:
    rule = step.rule(words.name, words.value)
    were = {0: "none was", 1: "1 was"}.get(step.removed, f"{step.removed:,} were")
    if step.kind == "held_back":
        return f"{were} held back for validation ({rule})"
    if step.kind == "unmatched":
        of_other = f", where {step.other_unmatched:,} had no match in turn" if step.other_unmatched else ""
        return f"{were} left out for lack of {rule}{of_other}"
    is_worth_saying = step.removed_as_missing and not any(each.missing is False for each in (step.where or {}).values())
    unknown = f", {step.removed_as_missing:,} of them as it was unknown" if is_worth_saying else ""
    return f"{were} ineligible by the criterion of {rule}{unknown}"


@dataclass(frozen=True)
class Sample:
    """One column of the table of characteristics: some rows, and their predictors where those are still stored."""

    title: str
    problem: Problem
    predictors: pd.DataFrame | None


def whole_sample(title: str, entry: Entry) -> Sample:
    """All the entry's rows, with its predictors if they are few enough to describe."""
    problem = entry.problem
    if len(problem.features) > MOST_DESCRIBED:
        return Sample(title, problem, None)
    return Sample(title, problem, rows_as_frame(problem, features_of(entry.table, problem)))


def samples_by_group(words: Words, entry: Entry) -> list[Sample]:
    """All the entry's rows, and then those of each clinic or class, if these are few."""
    whole = whole_sample("All", entry)
    grouping = usual_grouping(entry, MOST_COLUMNS - 1)
    samples = [whole]
    for code, level in enumerate(grouping.groups.levels if grouping else ()):
        assert grouping is not None
        positions = np.flatnonzero(grouping.groups.codes == code)
        title = words.value(grouping.column, level)
        if title.lower() in (*_PRESENT, "no", "false") or not any(map(str.isalpha, title)):
            title = f"{words.name(grouping.column)}: {title}"
        predictors = None if whole.predictors is None else whole.predictors.iloc[positions]
        samples.append(Sample(title, whole.problem.subset(positions), predictors))
    return samples


def characteristics(view: View, entry: Entry, samples: Sequence[Sample]) -> Grid | None:
    """The table of the outcome and the predictors in each sample. There is none if the predictors are too many."""
    first = samples[0].predictors
    if first is None:
        return None
    words = view.words
    rows = list(_of_outcome(words, entry, samples))
    for name in first.columns:
        # Of a cohort, only the columns that the model uses are read.
        columns = [None if sample.predictors is None else sample.predictors.get(name) for sample in samples]
        rows += _of_predictor(words, name, columns)
    notes = ["Values are the median (quartiles), or the count (share of the known values)."]
    if len(first.columns) < len(entry.problem.features):
        notes.append("Only the predictors that the model uses are shown.")
    if why_dependent(entry.problem):
        notes.append("They count rows, of which an origin may have several.")
    if entry.problem.weights is not None:
        notes.append("They are not weighted.")
    header = ["", *(f"{sample.title} (n\u00a0=\u00a0{len(sample.problem.y):,})" for sample in samples)]
    return Grid("Characteristics of the rows.", header, rows, notes=notes)


def _of_outcome(words: Words, entry: Entry, samples: Sequence[Sample]) -> Iterator[list[str]]:
    problem = entry.problem
    problems = [sample.problem for sample in samples]
    target = target_names(entry.spec)[0]
    if problem.times is not None:
        yield ["Events", *(_share(each.event_count or 0, len(each.y)) for each in problems)]
        times = [each.times for each in problems]
        yield [words.name(entry.spec.time or ""), *(_spread(pd.Series(each)) for each in times)]
    elif not problem.classes:
        yield [words.name(target), *(_spread(pd.Series(each.y)) for each in problems)]
    for code in [problem.shown_class] if problem.is_binary else range(min(len(problem.classes), _MOST_LEVELS)):
        label = problem.classes[code]
        title = words.name(label) if problem.labels else f"{words.name(target)}: {words.value(target, label)}"
        yield [title, *(_share(each.class_counts()[code], len(each.y)) for each in problems)]


def _of_predictor(words: Words, name: str, columns: Sequence["pd.Series[float] | None"]) -> Iterator[list[str]]:
    """A line for the predictor's spread or for each of its values, and one for its missing values."""
    known = pd.concat([column for column in columns if column is not None]).dropna()
    if known.dtype != object and known.nunique() > MOST_COUNTED:
        yield [words.name(name), *(MISSING if column is None else _spread(column) for column in columns)]
    else:
        levels = sorted(known.value_counts().index[:_MOST_LEVELS].tolist())
        # Of two values, one says it all.
        for level in levels[-1:] if len(levels) == 2 else levels:
            title = f"{words.name(name)}: {words.value(name, level if isinstance(level, str) else f'{level:g}')}"
            yield [
                title,
                *(MISSING if each is None else _share((each == level).sum(), each.count()) for each in columns),
            ]
    if any(column is not None and column.hasnans for column in columns):
        yield [
            "\u2003missing",
            *(MISSING if each is None else _share(each.isna().sum(), len(each)) for each in columns),
        ]


def _share(count: int, among: int) -> str:
    return percentage(count, among) if among else MISSING


def _spread(values: "pd.Series[float]") -> str:
    if not values.count():
        return MISSING
    median, q1, q3 = map(in_three_digits, values.quantile([0.5, 0.25, 0.75]))
    return f"{median} ({q1} to {q3})"
