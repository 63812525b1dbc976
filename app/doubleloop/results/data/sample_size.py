"""Whether each dataset has the rows that the criteria of Riley and colleagues ask for."""

from typing import Literal

import numpy as np
from typing_extensions import TypedDict

from doubleloop.arrays import Floats
from doubleloop.errors import Invalid, quoted
from doubleloop.experiment.entry import Entry
from doubleloop.inference.independence import why_dependent
from doubleloop.methods.parameter_count import parameters_of_columns, parameters_of_method
from doubleloop.rendering.typeset import in_three_digits, sentences
from doubleloop.results.base import DESCRIBES_THE_DATASET, ResultTable
from doubleloop.results.options import Options
from doubleloop.results.rows import Rows
from doubleloop.results.view import View
from doubleloop.spec.sample_size import Criterion, Expectation, SampleSize, StudyPlan


class SampleSizeOptions(Options, Expectation):
    """How well a model was expected to fit, before the study."""

    model_config = Options.model_config


class SampleSizeRow(TypedDict):
    """The rows and events that a dataset has, and the rows that a regression model of its columns needs."""

    dataset: str
    # The method whose columns are counted. It is empty for all the features.
    method: str | None
    # The rows in use.
    rows: int
    # What `available`, `events` and `needed` count: origins where each is one patient with several rows.
    unit: Literal["rows", "origins"]
    # How many there are.
    available: int
    # Those with the event, or with the rarer class.
    events: int | None
    # The coefficients that a regression model would have.
    parameters: int
    # The events for each of them.
    events_per_parameter: float | None
    # How many the strictest criterion asks for.
    needed: int | None
    # Whether there are so many.
    is_enough: bool | None
    # What each criterion asks for.
    criteria: list[Criterion]
    # The fit that was assumed.
    cox_snell_r2: float | None
    # Where that came from.
    r2_source: str | None
    reason: str | None


def _sample_size(view: View, options: SampleSizeOptions) -> Rows:
    return Rows.of(SampleSizeRow, [_row(entry, view.filters.method, options) for entry in view.entries])


def _row(entry: Entry, method: str | None, options: SampleSizeOptions) -> SampleSizeRow:
    problem = entry.problem
    dependence = why_dependent(problem)
    units = problem.groups if dependence and problem.groups is not None else np.arange(len(problem.y))
    available = len(np.unique(units))
    has_event = entry.task.has_event(problem)
    events = None if has_event is None else len(np.unique(units[has_event]))
    parameters = _parameters(entry, method)
    size, why_none = _needed(entry, parameters, 1 / np.bincount(units)[units], options)
    remarks = [why_none]
    if dependence:
        remarks.append(f"Each origin counts once, as {dependence}. Its further rows may add a little.")
    if problem.weights is not None:
        remarks.append("The rows' weights are ignored. Unequal sampling weights call for more rows.")
    if len(problem.classes) > 2 and has_event is not None:
        remarks.append(f"The events are those of the rarest class, {quoted(problem.named(problem.y[has_event][0]))}.")
    if problem.is_binary and events and parameters and available - events < events:
        others = available - events
        remarks.append(f"Those without the event are fewer: {others:,}, or {others / parameters:.3g} a parameter.")
    return SampleSizeRow(
        dataset=entry.name,
        method=method,
        rows=len(problem.y),
        unit="origins" if dependence else "rows",
        available=available,
        events=events,
        parameters=parameters,
        events_per_parameter=events / parameters if events is not None and parameters else None,
        needed=size.needed if size else None,
        is_enough=available >= size.needed if size else None,
        criteria=size.criteria if size else [],
        cox_snell_r2=size.cox_snell_r2 if size else None,
        r2_source=size.r2_source if size else None,
        reason=sentences(*remarks),
    )


def _parameters(entry: Entry, name: str | None) -> int:
    if name is None:
        return parameters_of_columns(entry.problem, entry.table)
    method = next(method for method in entry.methods if method.name == name)
    return parameters_of_method(method, entry.methods, entry.problem, entry.table, entry.seed)


def _needed(
    entry: Entry, parameters: int, weights: Floats, options: SampleSizeOptions
) -> tuple[SampleSize | None, str | None]:
    """The sample size, or why there is none. An option may suit one dataset of an experiment and not another."""
    if not parameters:
        return None, "There is no parameter to estimate, beyond the intercept."
    try:
        figures = entry.task.planning_figures(entry.problem, weights)
        plan = StudyPlan.model_construct(task=entry.task.name, parameters=parameters, **options.model_dump(), **figures)
        return entry.task.sample_size(plan), None
    except Invalid as error:
        return None, str(error)


def in_a_sentence(row: SampleSizeRow) -> str | None:
    """How the dataset compares with what is needed, or None where that is unknown."""
    if row["needed"] is None:
        return None
    has = f"{row['available']:,}"
    r2 = "R²"
    if row["events"] is not None:
        r2 = "Cox-Snell R²"
        has += f", with {row['events']:,} events ({in_three_digits(row['events_per_parameter'] or 0)} a parameter)"
    return (
        f"By the criteria of Riley and colleagues, a regression model with {row['parameters']:,} candidate "
        f"parameter{'' if row['parameters'] == 1 else 's'} needs {row['needed']:,} {row['unit']} if its {r2} is "
        f"{row['cox_snell_r2']:.2g} ({row['r2_source']}), and there are {'' if row['is_enough'] else 'only '}{has}."
    )


SAMPLE_SIZE = ResultTable(
    id="sample-size",
    title="Sample size",
    description="The rows that a regression model of each dataset's columns needs, by Riley and colleagues' criteria.",
    row_types=(SampleSizeRow,),
    options=SampleSizeOptions,
    heeds=("method",),
    refuses={"split": DESCRIBES_THE_DATASET["split"]},
    build=_sample_size,
)
