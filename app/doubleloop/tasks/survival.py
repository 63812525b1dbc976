"""Survival: `y` holds each row's event, as 1 or as 0 for censored, and its time."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from typing_extensions import override

from doubleloop.arrays import Array, Bools, Floats, Ints
from doubleloop.data.table import Column, Table
from doubleloop.errors import Invalid, quoted
from doubleloop.portable.survival_scores import BRIER, censoring_terms, in_parts, kaplan_meier, structured
from doubleloop.spec.base import Notice
from doubleloop.spec.roles import Roles
from doubleloop.spec.sample_size import SampleSize, StudyPlan
from doubleloop.tasks import sample_size
from doubleloop.tasks.base import Task
from doubleloop.tasks.event_coding import coding_notices, event_among
from doubleloop.tasks.metrics import survival
from doubleloop.tasks.outputs import Output, finite
from doubleloop.tasks.problem import Problem

_NOTABLE_CENSORING = 0.15


class Survival(Task):
    """A time to an event, which for some rows had not happened when their follow-up ended."""

    name = "survival"
    metrics = survival.METRICS
    default_metric = "concordance"
    variant = "survival"
    special_roles = frozenset({"positive", "time"})
    why_not_aggregated = "Survival curves are not combined. Leave aggregate out, or give one row each."
    prediction_kind = "risk_score"
    advice_if_reversed = (
        "A higher number must mean an earlier event. Of times or chances of survival, send the negative."
    )

    @override
    def encode(self, table: Table, targets: Sequence[Column], roles: Roles) -> Problem:
        labels = table.labels(targets[0])
        event = event_among(labels.levels, roles)
        happened = np.array([*(level == event for level in labels.levels), np.nan])[labels.codes]
        y = np.column_stack([happened, _times(table, roles)])
        if fault := self.why_invalid(y):
            where = f"In {quoted(roles.time)}, {fault[0]}: {table.lines.place(fault[1])}."
            raise Invalid.at("time", f"{where} Correct that; or if it is a code for unknown, list it in missing.")
        rows = np.flatnonzero(~np.isnan(y).any(axis=1))
        if not y[rows, 0].any():
            cause = f"No row has an event: {quoted(targets[0].name)} is never {quoted(event)} where there is a time."
            if event in labels.levels:
                raise Invalid.at("target", f"{cause} If another column has the events' times, name it in fill_from.")
            raise Invalid.at("target", f"{cause} Name the value that marks an event in positive.")
        _check_horizon(y[rows], roles.horizon)
        others = [level for level in labels.levels if level != event]
        notices = coding_notices(targets[0].name, event, others, y[rows], is_stated=roles.positive is not None)
        return Problem(self, y[rows], [], rows, notices=notices, horizon=roles.horizon, event=event)

    @override
    def why_invalid(self, y: Array) -> tuple[str, Ints] | None:
        wrong = np.flatnonzero((y[:, 1] < 0) | np.isinf(y[:, 1]))
        return ("a time is negative or infinite", wrong) if len(wrong) else None

    @override
    def named(self, classes: Sequence[str], value: Any) -> float:
        """A predicted risk; or of a true target, its event."""
        return float(np.ravel(value)[0])

    @override
    def truth_and_times(self, y: Array) -> tuple[Array, Array]:
        return y[:, 0], y[:, 1]

    @override
    def describe(self, classes: Sequence[str]) -> str:
        return "a time to an event"

    @override
    def describe_problem(self, problem: Problem) -> str:
        event, time = problem.y.T
        text = (
            f"There were {event.sum():,.0f} events, marked by the value {problem.event}, and {np.sum(event == 0):,} "
            f"censored rows. The times reached {time.max():g}. "
        )
        text += f"The horizon was {problem.horizon:g}. " if problem.horizon else ""
        return text + "Weights for censoring came from the Kaplan-Meier estimate on each fit's training rows. "

    @override
    def shift_notices(self, trained: Problem, tested: Problem) -> list[Notice]:
        time = trained.horizon or float(np.median(trained.y[:, 1]))
        before = _chance_of_being_followed(trained, time)
        now = _chance_of_being_followed(tested, time)
        message = (
            f"The chance of being followed to the time {time:g} is {now:.0%} here, and was {before:.0%} in training. "
            "Every metric but concordance is weighted for the training rows' censoring, and so is biased here."
        )
        return [Notice(code="shifted_censoring", message=message)] if abs(now - before) > _NOTABLE_CENSORING else []

    @override
    def has_event(self, problem: Problem) -> Bools:
        return np.asarray(problem.y[:, 0] == 1)

    @override
    def planning_figures(self, problem: Problem, weights: Floats) -> dict[str, Any]:
        with_event, follow_up = np.average(problem.y, axis=0, weights=weights).tolist()
        if not (with_event and follow_up):
            raise Invalid.at("time", "These rows have no event, or no time of follow-up.")
        return {"rate": with_event / follow_up, "mean_follow_up": follow_up, "horizon": problem.horizon}

    @override
    def sample_size(self, plan: StudyPlan) -> SampleSize:
        return sample_size.for_times(plan)

    @override
    def strata(self, y: Array) -> Ints:
        return y[:, 0].astype(np.intp)

    @override
    def outcomes(self, y: Array) -> list[tuple[Array, bool]]:
        return [(self.strata(y), True), (y[:, 1], False)]

    @override
    def outcome_scores(self, problem: Problem) -> Floats:
        """The log-rank scores: each row's event, less the Nelson-Aalen hazard up to its time."""
        event, time = problem.y.T
        _, place, leaving = np.unique(time, return_inverse=True, return_counts=True)
        at_risk = np.cumsum(leaving[::-1])[::-1]
        hazard = np.cumsum(np.bincount(place, event) / at_risk)
        return np.asarray(event - hazard[place])[:, None]

    @override
    def why_not_scored(self, metric: str, output: Output) -> str | None:
        needs = self.metrics[metric].needs
        if needs == "predictions":
            return None
        if output.row_terms is None:
            return f"These fits did not keep the weights for censoring. Run the experiment again with {metric}."
        if needs == "probabilities" and np.isnan(output.row_terms[:, BRIER]).any():
            return f"The model gives no survival curves, which {metric} needs."
        return None

    @override
    def for_fitting(self, y: Array) -> Array:
        return structured(y)

    @override
    def example_targets(self, outcome: Floats, class_count: int) -> tuple[Array, int]:
        """Times that are shorter for a higher outcome, of which about 15% are censored."""
        random = np.random.RandomState(0)
        time = np.exp(-outcome) * random.uniform(0.9, 1.1, len(outcome))
        has_event = random.uniform(size=len(outcome)) < 0.85
        return np.column_stack([has_event, time]), 0

    @override
    def output_of(self, model: Any, x: Any, problem: Problem, *, with_scores: bool) -> Output:
        return Output(finite(np.concatenate([model.predict(part) for part in in_parts(x)]), "risks").ravel())

    @override
    def with_row_terms(self, output: Output, model: Any, x: Any, truth: Array, training: Problem) -> Output:
        terms = censoring_terms(model, x, truth, training.y, training.weights, training.horizon)
        return replace(output, row_terms=terms)


def _chance_of_being_followed(problem: Problem, time: float) -> float:
    """The Kaplan-Meier estimate of not being censored by this time."""
    times, shares = kaplan_meier(problem.y, problem.weights, of_censoring=True)
    return float(np.append(1, shares)[np.searchsorted(times, time, side="right")])


def _times(table: Table, roles: Roles) -> Floats:
    if roles.time is None:
        raise Invalid.at("time", "Survival needs a time beside the event. Name its column in time.")
    column = table.by_name[roles.time]
    if column.type != "numeric":
        advice = "Give the time since entry as a number; or for dates, name the column of starts in elapsed_since."
        raise Invalid.at("time", f"{quoted(roles.time)} holds text or dates. {advice}")
    return table.numbers(column)


def _check_horizon(y: Array, horizon: float | None) -> None:
    first = y[y[:, 0] == 1, 1].min()
    last = y[:, 1].max()
    if horizon is not None and not first <= horizon < last:
        cause = "is past the follow-up" if horizon >= last else "lies before the first event"
        raise Invalid.at("horizon", f"The horizon {horizon:g} {cause}. Give one from {first:g} to under {last:g}.")
