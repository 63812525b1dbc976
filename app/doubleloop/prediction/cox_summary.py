"""What a paper says of a final Cox model beside its coefficients: their errors, a test of it, and its baseline."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, Self

import numpy as np
from pydantic import BaseModel, Field
from scipy import stats

from doubleloop.arrays import Floats
from doubleloop.data.table import Table
from doubleloop.inference.cox import FittedCox
from doubleloop.inference.independence import why_dependent
from doubleloop.inference.scales import Z
from doubleloop.learners import catalogue
from doubleloop.learners.recipes import Recipe, recipe_of
from doubleloop.learners.terms import Terms
from doubleloop.methods.spec import Method
from doubleloop.portable.cox_coefficients import within_strata
from doubleloop.portable.partial_likelihood import PartialLikelihood
from doubleloop.portable.strata import log_hazards_by_stratum
from doubleloop.prediction.cox_rows import CoxRows
from doubleloop.prediction.lineage import Update
from doubleloop.spec.base import Params
from doubleloop.tasks.problem import Problem

_MOST_ROUND_TIMES = 6
# With fewer, a sandwich gives errors that are far too small.
_FEWEST_CLUSTERS = 20
# Rows times the square of the terms, which takes a few seconds.
_MOST_WORK = 5e9
_OF_THE_EVENT = "They are of the cause-specific hazard of the event."


class ProportionalHazards(BaseModel):
    """The test that a column's hazard ratios are the same at all times. A small p says that they are not."""

    feature: str | None = Field(description="Null for the test of all columns at once.")
    chi_square: float
    degrees_of_freedom: int
    p: float


class BaselineSurvival(BaseModel):
    """The chance to outlast a time, for a row with every number 0 and every category its column's reference."""

    stratum: str | None
    time: float
    survival: float
    log_cumulative_hazard: float | None = Field(
        description="log(-log(survival)), which keeps its digits where survival is near 0 or 1. Null before any event."
    )

    @classmethod
    def of(cls, stratum: str | None, time: float, log_hazard: float) -> Self:
        """The baseline with this logarithm of the cumulative hazard."""
        return cls(
            stratum=stratum,
            time=time,
            survival=math.exp(-math.exp(min(log_hazard, 700))),
            log_cumulative_hazard=log_hazard if math.isfinite(log_hazard) else None,
        )


class CoxFindings(BaseModel):
    """What is known of a Cox model beside its coefficients. For other models all are null."""

    hazard_ratio_note: str | None = Field(None, description="How the hazard ratios' intervals were made.")
    hazard_ratio_reason: str | None = Field(None, description="Why some or all hazard ratios have no interval.")
    proportional_hazards: list[ProportionalHazards] | None = Field(None, description="As R's cox.zph.")
    proportional_hazards_reason: str | None = Field(None, description="Why it is not given, or is only a guide.")
    baseline_survival: list[BaselineSurvival] | None = Field(None, description="At the horizon and some round times.")
    baseline_survival_note: str | None = Field(None, description="How to get a row's risk from it.")
    baseline_survival_reason: str | None = Field(None, description="Why it is not given.")


class CoxSummary(CoxFindings):
    """The findings, and by a term's place among the terms, the 95% interval of its hazard ratio."""

    intervals: dict[int, tuple[float, float]] = {}

    @classmethod
    def lacking(cls, reason: str) -> Self:
        """No findings, all for this one reason."""
        return cls(hazard_ratio_reason=reason, proportional_hazards_reason=reason, baseline_survival_reason=reason)


def cox_summary(table: Table, problem: Problem, terms: Terms, method: Method, params: Params | None) -> CoxSummary:
    """The summary of a final model that was fitted on all of a problem's rows. It is empty for any but a Cox model.

    `problem` has the columns that the terms number, `method` is the one that was fitted, and `params` is what the
    final model chose: a candidate, or one of a combination's members.
    """
    learner = catalogue.estimators().get(method.estimator)
    if not (learner and learner.gives_log_hazard and not learner.provider):
        return CoxSummary()
    if not len(terms.coefficients):
        return CoxSummary.lacking("The model is not one linear score of its columns. Its predictions give its risks.")
    params = params or {}
    is_member = "tuned" in params
    recipe = recipe_of(method, params["tuned"].get(method.name, {}) if is_member else params, problem.task, 0)
    rows = CoxRows.of(table, problem, terms, recipe)
    if rows.has_imputed_values and recipe.impute.strategy not in ("mean", "median"):
        return CoxSummary.lacking(f"Gaps were filled in by {recipe.impute.strategy}. Use the median or the mean.")
    ties = "breslow" if recipe.estimator.params["l1_ratio"] else recipe.estimator.params["ties"]
    baseline = list(_baseline(rows, ties, problem.horizon))
    summary = CoxSummary(baseline_survival=baseline, baseline_survival_note=_how_to_use_baseline(problem))
    reason = _why_no_errors(method, recipe, rows, is_member=is_member)
    if reason is None:
        centred = replace(rows.rows, x=within_strata(rows.rows.x, rows.stratum_codes))
        fit = FittedCox(PartialLikelihood(centred, ties, rows.stratum_codes), rows.coefficients)
        if fit.is_at_peak:
            return summary.model_copy(update=_intervals(fit, rows, problem) | _tests(fit, rows, problem, terms))
        reason = "The coefficients are not the only best ones for these columns, or the fit did not converge."
    return summary.model_copy(update={"hazard_ratio_reason": reason, "proportional_hazards_reason": reason})


def after_update(update: Update, problem: Problem, terms: Terms) -> CoxSummary:
    """The summary of a model whose baseline an update has renewed."""
    assert update.log_baseline_hazard is not None and problem.horizon is not None
    at_reference = float(terms.against_references(len(problem.numeric)).intercepts[0])
    reason = "The model was updated on other rows. See the one that it came from."
    return CoxSummary(
        hazard_ratio_reason=reason,
        proportional_hazards_reason=reason,
        baseline_survival=[BaselineSurvival.of(None, problem.horizon, update.log_baseline_hazard + at_reference)],
        baseline_survival_note=_how_to_use_baseline(problem),
    )


def _why_no_errors(method: Method, recipe: Recipe, rows: CoxRows, *, is_member: bool) -> str | None:
    remedy = "For intervals and tests, fit cox without a penalty, a grid or a selection."
    if recipe.estimator.params["alpha"]:
        return f"A penalty biases the coefficients on purpose. {remedy}"
    if is_member or method.tuner():
        return f"The model was chosen among several on these very rows. {remedy}"
    if any(catalogue.steps()[step.name].uses_targets for step in recipe.steps):
        return f"The columns were selected on these very rows. {remedy}"
    if method.confounds:
        return "Confounds were regressed out first. For adjusted hazard ratios, make them ordinary features."
    count, width = rows.rows.x.shape
    if not width:
        return "No column has a coefficient."
    return f"The model has too many terms for them: {width:,}." if count * width**2 > _MOST_WORK else None


def _intervals(fit: FittedCox, rows: CoxRows, problem: Problem) -> dict[str, Any]:
    note = "The intervals are Wald's, at 95%"
    if dependence := why_dependent(problem):
        if problem.independent_count() < _FEWEST_CLUSTERS:
            return {"hazard_ratio_reason": f"Here {dependence}, and robust errors need {_FEWEST_CLUSTERS} origins."}
        assert problem.groups is not None
        errors = fit.robust_errors(problem.groups)
        note += ", from robust errors that take each origin's rows as a cluster."
    else:
        errors = fit.errors() if problem.weights is None else fit.robust_errors(np.arange(len(problem.y)))
        note += "." if problem.weights is None else ", from robust errors, as the rows have weights."
        note += " They take an origin's rows as independent." if problem.independent_count() < len(problem.y) else ""
    note += " They take imputed values as known." if rows.has_imputed_values else ""
    note += f" {_OF_THE_EVENT}" if problem.competing else ""
    with np.errstate(over="ignore"):
        ends = np.exp(rows.coefficients[:, None] + np.outer(errors, [-Z, Z]))
    is_given = fit.is_finite & np.isfinite(ends).all(axis=1)
    reason = "A ratio without an interval may be 0 or infinite, as where a category has no events. Merge categories."
    return {
        "intervals": dict(zip(rows.places[is_given].tolist(), map(tuple, ends[is_given].tolist()), strict=True)),
        "hazard_ratio_note": note,
        "hazard_ratio_reason": None if is_given.all() else reason,
    }


def _tests(fit: FittedCox, rows: CoxRows, problem: Problem, terms: Terms) -> dict[str, Any]:
    of_terms = terms.columns[rows.places]
    columns = problem.columns
    groups = {columns[place].name: np.flatnonzero(of_terms == place) for place in np.unique(of_terms)}
    named = [(column.name, groups[column.name]) for column in problem.features if column.name in groups]
    named_groups = [*named, (None, np.arange(len(of_terms)))]
    statistics = fit.drift_statistics(rows.y, [group for _, group in named_groups])
    if not np.isfinite(statistics).all():
        return {"proportional_hazards_reason": "Some column has too few events at distinct times for the test."}
    tests = [
        ProportionalHazards(
            feature=name, chi_square=value, degrees_of_freedom=len(group), p=stats.chi2.sf(value, len(group))
        )
        for (name, group), value in zip(named_groups, statistics, strict=True)
    ]
    is_exact = problem.weights is None and not why_dependent(problem)
    caveat = "As in R, the test takes weights as counts of rows, and rows as independent. So here it is only a guide."
    return {"proportional_hazards": tests, "proportional_hazards_reason": None if is_exact else caveat}


def _baseline(rows: CoxRows, ties: str, horizon: float | None) -> Iterator[BaselineSurvival]:
    first = 0 if rows.rows.entries is None else rows.rows.entries.min()
    times = np.unique([*_round_times(first, rows.y[:, 1].max()), *filter(None, [horizon])])
    table = log_hazards_by_stratum(rows.rows.x @ rows.coefficients, rows.rows, ties, rows.stratum_codes, times)
    names: list[str | None] = [*rows.strata.levels] if rows.strata else [None]
    for name, line in zip(names, table.tolist(), strict=True):
        for time, log_hazard in zip(times.tolist(), line, strict=True):
            # A stratum has none past its follow-up.
            if not math.isnan(log_hazard):
                yield BaselineSurvival.of(name, time, log_hazard)


def _round_times(first: float, last: float) -> Floats:
    """A few evenly spaced round times after the first, up to the last."""
    if last <= first:
        return np.array([last])
    digits = math.floor(math.log10((last - first) / _MOST_ROUND_TIMES))
    step = next(
        size * 10.0**digits for size in (1, 2, 5, 10) if size * 10.0**digits * _MOST_ROUND_TIMES >= last - first
    )
    times = np.round(step * np.arange(first // step + 1, last // step + 2), max(-digits, 0))
    return np.asarray(times[(first < times) & (times <= last)])


def _how_to_use_baseline(problem: Problem) -> str:
    score = "A row's score is the sum of its values times their coefficients, each against its reference."
    if problem.competing:
        return (
            f"{score} Its cause-specific cumulative hazard is -log(survival) * exp(score). Its risk also depends on "
            "the competing events, so take that from the predictions."
        )
    if problem.entries is not None:
        return f"{score} Its risk between two times is 1 - (later survival / earlier survival) ^ exp(score)."
    return f"{score} Its risk by a time is 1 - survival ^ exp(score)."
