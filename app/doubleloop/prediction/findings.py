"""What a final model comes to on another dataset: scores with intervals, calibration, and warnings."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from pydantic import BaseModel, Field

from doubleloop.arrays import pack
from doubleloop.errors import quoted
from doubleloop.inference.below_chance import below_chance
from doubleloop.inference.calibration import calibration_fields, risks_of
from doubleloop.inference.independence import has_large_origins
from doubleloop.inference.pooling import Pool, Tested
from doubleloop.inference.rates import rates
from doubleloop.inference.row_estimates import IntervalMethod, resamples_origins, row_estimate
from doubleloop.inference.shifts import Evidence
from doubleloop.prediction import fitted
from doubleloop.prediction.cohort import Cohort, Matched, match
from doubleloop.prediction.odd_rows import OddRows
from doubleloop.prediction.overlap import of_shared_origins, of_shared_rows
from doubleloop.prediction.shifts import of_new_rows, row_worth
from doubleloop.prediction.training import Training
from doubleloop.spec.base import Notice
from doubleloop.tasks.aggregation import scored_positions
from doubleloop.tasks.problem import Aggregate


class EvaluationScore(BaseModel):
    """One metric with its 95% interval. `reason` says why either is null, or gives a doubt about it."""

    metric: str
    value: float | None
    ci_low: float | None = None
    ci_high: float | None = None
    ci_method: IntervalMethod | None = None
    reason: str | None


class EvaluationCalibration(BaseModel):
    """How the risks of the class `positive`, or of the event by the horizon, agree with the outcomes."""

    positive: str
    intercept: float | None
    intercept_low: float | None
    intercept_high: float | None
    slope: float | None
    slope_low: float | None
    slope_high: float | None
    observed_expected: float | None
    observed_expected_low: float | None
    observed_expected_high: float | None
    observed: float | None = Field(None, description="The share that had the outcome.")
    expected: float | None = Field(None, description="The mean risk.")
    brier: float | None = None
    null_brier: float | None = Field(None, description="The Brier score of giving every row the observed share.")
    reason: str | None


class Findings(BaseModel):
    """The part of an evaluation that is computed once, and stored."""

    dataset: str = Field(description="The name of the dataset that the model was scored on.")
    rows: int = Field(description="Those that were scored.")
    rows_left_out: int = Field(description="For lack of a target, or with a weight of 0.")
    row_weight: str | None = Field(None, description="The column by which the rows are weighted.")
    origins: int | None
    aggregate: Aggregate | None = Field(description="If set, the scores are of one prediction for each origin.")
    classes: dict[str, int] = Field(description="For each class or label of the model, the rows that have it.")
    positive: str | None
    scores: list[EvaluationScore]
    calibration: EvaluationCalibration | None = Field(description="Null unless there are two classes, or a horizon.")
    calibration_by_class: list[EvaluationCalibration] = Field(description="For more classes, or several labels.")
    threshold: float | None = Field(None, description="The model's own, if it has one.")
    rates: list[EvaluationScore] = Field([], description="At that threshold: sensitivity, specificity, ppv and npv.")
    folds: int | None = Field(
        None, description="Set where these rows updated the model: each was predicted by an update on the other folds."
    )
    plots: list[str] = Field(description="The kinds of plot that apply.")
    warnings: list[Notice]


@dataclass(frozen=True)
class Validation:
    """A final model, as its skops file and the versions that fitted it, and the cohort to score it on."""

    model_file: bytes
    versions: Mapping[str, str] | None
    training: Training
    cohort: Cohort
    # The cohorts that updated the model, as far as they are still stored.
    updated_on: Sequence[Cohort] = ()


@dataclass(frozen=True)
class Evaluated:
    """An evaluation's findings, and the predictions that they rest on."""

    findings: Findings
    pool: Pool
    origin_column: str | None

    def as_cell(self) -> dict[str, Any]:
        """The columns of its stored cell."""
        problem = self.pool.problem
        origins = problem.origins
        return {
            "findings": self.findings.model_dump(mode="json"),
            "truth": pack(problem.y),
            "weights": None if problem.weights is None else pack(problem.weights),
            "rows": pack(problem.rows),
            "origin_codes": pack(origins.codes) if origins else None,
            "origins": {"column": self.origin_column, "names": origins.levels} if origins else None,
            "output": self.pool.output.to_bytes(),
        }


def evaluate(model: Any, validation: Validation, trained_rows: pd.DataFrame) -> Evaluated:
    """Scores the loaded model on the cohort. Raises Invalid or Conflict."""
    matched, pool = predicted(model, validation)
    return judged(pool, matched, validation, trained_rows, getattr(model, "best_threshold_", None))


def predicted(model: Any, validation: Validation) -> tuple[Matched, Pool]:
    """The cohort's rows in the model's terms, and its predictions for them. Raises Invalid or Conflict."""
    trained = validation.training.problem
    matched = match(validation.training, validation.cohort)
    problem = matched.problem
    with fitted.refusing_failures("dataset"), fitted.one_thread():
        output = fitted.scored_output(model, matched.x, problem, trained)
    positions = scored_positions(problem, np.arange(len(problem.y)))
    return matched, Pool(problem, [Tested(0, positions, output, trained.class_counts() / len(trained.y))])


def judged(
    pool: Pool, matched: Matched, validation: Validation, trained_rows: pd.DataFrame, threshold: float | None
) -> Evaluated:
    """What the predictions of a model with this threshold come to on the cohort."""
    problem = matched.problem
    cohort = validation.cohort
    has_one_risk = problem.shown_risk is not None
    codes = range(len(problem.classes)) if problem.shown_risk is None else [problem.shown_risk]
    calibrations = [EvaluationCalibration(**calibration_fields(pool, code)) for code in codes]
    findings = Findings(
        dataset=cohort.name,
        rows=len(problem.y),
        rows_left_out=cohort.table.rows - len(problem.y),
        row_weight=matched.row_weight,
        origins=problem.independent_count() if problem.origins else None,
        aggregate=problem.aggregate,
        classes=dict(zip(problem.classes, problem.class_counts().tolist(), strict=True)),
        positive=problem.positive_label,
        scores=[_score(pool, metric) for metric in validation.training.metrics],
        calibration=calibrations[0] if has_one_risk else None,
        calibration_by_class=[] if has_one_risk else calibrations,
        threshold=threshold,
        rates=[] if threshold is None else _rates(pool),
        plots=_plots(pool),
        warnings=[*_of_reversed_ranking(pool, matched), *_of_rows(validation, matched, trained_rows)],
    )
    return Evaluated(findings, pool, _origin_column(validation))


def _origin_column(validation: Validation) -> str | None:
    """The column that `match` takes the origins from: the upload's, unless rows are combined by the experiment's."""
    columns = [validation.cohort.roles.origin, validation.training.roles.origin]
    if validation.training.problem.aggregate:
        columns.reverse()
    return next((name for name in columns if name in validation.cohort.table.by_name), None)


def _of_reversed_ranking(pool: Pool, matched: Matched) -> list[Notice]:
    if (sentence := below_chance(pool.problem, pool.parts)) is None:
        return []
    advice = "Check that this dataset codes its outcome and its columns as the training data did."
    if matched.other_positive is None:
        return [Notice(code="below_chance", message=f"{sentence} {advice}")]
    advice += f" If {quoted(matched.other_positive)} is its positive class, upload it with that in positive."
    return [Notice(code="below_chance", message=f"{sentence} {advice}", remedy={"positive": matched.other_positive})]


def _of_rows(validation: Validation, matched: Matched, trained_rows: pd.DataFrame) -> list[Notice]:
    trained = validation.training.problem
    problem = matched.problem
    lines = validation.cohort.table.lines
    old = trained_rows[matched.x.columns]
    of_updates = [match(validation.training, cohort).x for cohort in validation.updated_on]
    odd_rows = OddRows(old)
    odd_rows.look_at(matched.x)
    evidence = Evidence(len(trained.features), row_worth(trained), row_worth(problem))
    return [
        *of_shared_rows(pd.concat([old, *of_updates]), matched.x, problem.rows, lines),
        *of_shared_origins(trained.origin_names(), matched.origin_names),
        *matched.notices,
        *problem.task.shift_notices(trained, problem),
        *of_new_rows(old, matched.x, evidence, odd_rows, lines),
        *fitted.of_version(validation.versions),
    ]


def _score(pool: Pool, metric: str) -> EvaluationScore:
    problem = pool.problem
    by_origin = resamples_origins(pool)
    try:
        score = pool.score(metric)
    except ValueError as error:  # The model lacks the scores that the metric needs, or the metric overflowed.
        return EvaluationScore(metric=metric, value=None, reason=str(error))
    estimate = row_estimate(pool, metric, score.value, by_origin=by_origin)
    reasons = [score.reason, estimate.reason]
    as_given = (
        not by_origin and not problem.aggregate and problem.independent_count() > 1 and has_large_origins(problem)
    )
    if as_given and estimate.low is not None:
        reasons.append("The interval holds for these origins, and not for new ones.")
    return EvaluationScore(
        metric=metric,
        value=score.value,
        ci_low=estimate.low,
        ci_high=estimate.high,
        ci_method=estimate.method,
        reason=" ".join(filter(None, reasons)) or None,
    )


def _rates(pool: Pool) -> list[EvaluationScore]:
    return [
        EvaluationScore(
            metric=name, value=rate.value, ci_low=rate.low, ci_high=rate.high, ci_method=rate.method, reason=rate.reason
        )
        for name, rate in rates(pool, pool.problem.shown_class, None).items()
    ]


def _plots(pool: Pool) -> list[str]:
    if not pool.problem.classes:
        risks = risks_of(pool, 0)
        of_risks = ["calibration", "decision-curve"] if risks and not risks.why_unknown else []
        return [] if pool.problem.times is None else ["kaplan-meier", *of_risks]
    counts = pool.problem.class_counts()
    ranks = pool.output.ranking is not None and bool(np.any((counts > 0) & (counts < len(pool.problem.y))))
    kinds = ["roc", "precision-recall"] if ranks else []
    if pool.output.probability is not None:
        kinds += ["calibration", "decision-curve"]
    return [*kinds, "confusion"]
