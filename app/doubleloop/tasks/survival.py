"""Survival: `y` holds each row's status, its time, and any late entry, as `portable/follow_up.py` lays them out."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from typing_extensions import override

from doubleloop.arrays import Array, Bools, Floats, Ints
from doubleloop.data.table import Column, Table
from doubleloop.errors import Invalid, quoted
from doubleloop.portable.absolute_risk import censoring_terms, ranking_of
from doubleloop.portable.follow_up import CENSORED, COMPETING, EVENT, hazards, value_at
from doubleloop.portable.survival_scores import BRIER, IPCW, RISK, kaplan_meier, structured
from doubleloop.spec.base import Notice
from doubleloop.spec.roles import Roles
from doubleloop.spec.sample_size import SampleSize, StudyPlan
from doubleloop.tasks import sample_size
from doubleloop.tasks.base import Task
from doubleloop.tasks.event_coding import coding_notices, competing_among, event_among
from doubleloop.tasks.late_entry import at_risk_only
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
        competing = competing_among(labels.levels, roles)
        event = event_among([level for level in labels.levels if level not in competing], roles)
        codes = dict.fromkeys(labels.levels, CENSORED) | dict.fromkeys(competing, COMPETING) | {event: EVENT}
        status = np.array([*(codes[level] for level in labels.levels), np.nan])[labels.codes]
        y = np.column_stack([status, _times(table, roles)])
        if fault := self.why_invalid(y):
            where = f"In {quoted(roles.time)}, {fault[0]}: {table.lines.place(fault[1])}."
            raise Invalid.at("time", f"{where} Correct that; or if it is a code for unknown, list it in missing.")
        rows = np.flatnonzero(~np.isnan(y).any(axis=1))
        problem = Problem(self, y[rows], [], rows, horizon=roles.horizon, event=event, competing=competing)
        if roles.entry is not None:
            problem = at_risk_only(problem, table, roles.entry)
        if not problem.event_count:
            cause = f"No row has an event: {quoted(targets[0].name)} is never {quoted(event)} where there is a time."
            if event in labels.levels:
                raise Invalid.at("target", f"{cause} If another column has the events' times, name it in fill_from.")
            raise Invalid.at("target", f"{cause} Name the value that marks an event in positive.")
        _check_horizon(problem.y, roles.horizon)
        others = [level for level in labels.levels if codes[level] == CENSORED]
        notices = coding_notices(targets[0].name, event, others, problem.y, roles)
        return replace(problem, notices=notices + problem.notices)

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
        censored, events, competing = np.bincount(self.strata(problem.y), minlength=3)
        text = (
            f"There were {events:,} events, marked by the value {problem.event}, and {censored:,} "
            f"censored rows. The times reached {problem.y[:, 1].max():g}. "
        )
        text += f"The horizon was {problem.horizon:g}. " if problem.horizon else ""
        if problem.competing:
            text += (
                f"Another {competing:,} rows had a competing event ({', '.join(problem.competing)}). Risks were "
                "cumulative incidences, from one model of the event's cause-specific hazard and one of the competing "
                "events'. In the metrics, a row with a competing event counted as one that never had the event. "
            )
        if problem.entries is not None:
            return text + "Rows joined the risk sets at their time of entry, in fitting and in scoring. "
        return text + "Weights for censoring came from the Kaplan-Meier estimate on each fit's training rows. "

    @override
    def shift_notices(self, trained: Problem, tested: Problem) -> list[Notice]:
        if trained.entries is not None or tested.entries is not None:
            return []  # No metric is then weighted for censoring.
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
        return np.asarray(problem.y[:, 0] == EVENT)

    @override
    def planning_figures(self, problem: Problem, weights: Floats) -> dict[str, Any]:
        entries = problem.entries
        observed = problem.y[:, 1] - (0 if entries is None else entries)
        with_event, follow_up = np.average(np.column_stack([self.has_event(problem), observed]), 0, weights).tolist()
        if not (with_event and follow_up):
            raise Invalid.at("time", "These rows have no event, or no time of follow-up.")
        # The criterion for a horizon takes one rate to hold from time 0, which late entry says nothing of.
        horizon = problem.horizon if entries is None else None
        return {"rate": with_event / follow_up, "mean_follow_up": follow_up, "horizon": horizon}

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
        """The log-rank scores: each row's event, less the Nelson-Aalen hazard while it was at risk."""
        times, _, of_event, _ = hazards(problem.y, None)
        expected = value_at(times, np.cumsum(of_event), problem.y[:, 1])
        if problem.entries is not None:
            expected -= value_at(times, np.cumsum(of_event), problem.entries)
        return np.asarray(self.has_event(problem) - expected)[:, None]

    @override
    def risks_in(self, output: Output) -> Floats | None:
        terms = output.row_terms
        has_risks = terms is not None and terms.shape[1] > RISK and not np.isnan(terms[:, RISK]).any()
        return terms[:, [RISK]] if terms is not None and has_risks else None

    @override
    def why_no_risks(self, output: Output) -> str:
        if output.row_terms is None or output.row_terms.shape[1] <= RISK:
            return "Release 0.2.0 did not keep these risks. Run the experiment, or the evaluation, again."
        if not np.isnan(output.row_terms[:, RISK]).all():
            return "Some of these rows lie in a stratum that the fit never saw, or did not follow until the horizon."
        return "The method only ranks these rows, and gives no risk by the horizon. Use one with survival curves."

    @override
    def why_not_scored(self, metric: str, output: Output) -> str | None:
        needs = self.metrics[metric].needs
        if needs == "predictions":
            return None
        if output.row_terms is None:
            return f"These fits did not keep the weights for censoring. Run the experiment again with {metric}."
        if np.isnan(output.row_terms[:, IPCW]).any():
            return f"{metric} is weighted for censoring from time 0, and these rows or the model's own enter late."
        if needs == "probabilities" and np.isnan(output.row_terms[:, BRIER]).any():
            for_some = "" if np.isnan(output.row_terms[:, BRIER]).all() else " for some strata"
            return f"The model gives no survival curves{for_some}, which {metric} needs."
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
        return Output(finite(ranking_of(model, x, problem.horizon), "risks").ravel())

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
    first = y[y[:, 0] == EVENT, 1].min()
    last = y[:, 1].max()
    if horizon is not None and not first <= horizon < last:
        cause = "is past the follow-up" if horizon >= last else "lies before the first event"
        raise Invalid.at("horizon", f"The horizon {horizon:g} {cause}. Give one from {first:g} to under {last:g}.")
