"""What a final model comes to on another dataset: scores with intervals, calibration, and warnings."""

from typing import Any

import numpy as np
import pandas as pd
from pydantic import BaseModel, Field

from doubleloop.data.table import Table
from doubleloop.inference.independence import has_large_origins
from doubleloop.inference.pooling import Pool, Tested
from doubleloop.inference.row_estimates import IntervalMethod, resamples_origins, row_estimate
from doubleloop.services.experiments.definition import Entry
from doubleloop.services.models import fitted
from doubleloop.services.models.matching import match
from doubleloop.services.models.overlap import of_shared_origins, of_shared_rows
from doubleloop.services.models.shifts import of_shifts
from doubleloop.services.results.risks import calibration_fields
from doubleloop.spec.base import Notice
from doubleloop.store.models import Dataset
from doubleloop.tasks.aggregation import scored_positions
from doubleloop.tasks.problem import Aggregate, features_of


class EvaluationScore(BaseModel):
    """One metric with its 95% interval. `reason` says why either is null, or gives a doubt about it."""

    metric: str
    value: float | None
    ci_low: float | None = None
    ci_high: float | None = None
    ci_method: IntervalMethod | None = None
    reason: str | None


class EvaluationCalibration(BaseModel):
    """How the risks of the class `positive` agree with the outcomes, with 95% intervals."""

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
    calibration: EvaluationCalibration | None = Field(description="Null unless the target has two classes.")
    calibration_by_class: list[EvaluationCalibration] = Field(description="For more classes, or several labels.")
    plots: list[str] = Field(description="The kinds of plot that apply.")
    warnings: list[Notice]


def evaluate(model: Any, entry: Entry, dataset: Dataset, table: Table) -> tuple[Findings, Pool]:
    """The findings for a model that was fitted on the entry, and the predictions that they rest on."""
    matched, trained = match(entry, dataset, table), entry.problem
    problem, old = matched.problem, _training_rows(entry)
    with fitted.refusing_failures("dataset"), fitted.one_thread():
        output = fitted.scored_output(model, matched.x, problem, trained)
    positions = scored_positions(problem, np.arange(len(problem.y)))
    pool = Pool(problem, [Tested(0, positions, output, trained.class_counts() / len(trained.y))])
    codes = [1 if problem.positive is None else problem.positive] if problem.is_binary else range(len(problem.classes))
    calibrations = [EvaluationCalibration(**calibration_fields(pool, code)) for code in codes]
    findings = Findings(
        dataset=dataset.name or "",
        rows=len(problem.y),
        rows_left_out=table.rows - len(problem.y),
        row_weight=matched.row_weight,
        origins=problem.independent_count() if problem.origins else None,
        aggregate=problem.aggregate,
        classes=dict(zip(problem.classes, problem.class_counts().tolist(), strict=True)),
        positive=problem.positive_label,
        scores=[_score(pool, metric) for metric in entry.metrics],
        calibration=calibrations[0] if problem.is_binary else None,
        calibration_by_class=[] if problem.is_binary else calibrations,
        plots=_plots(pool),
        warnings=[
            *of_shared_rows(old, matched.x, problem.rows, table.lines),
            *of_shared_origins(trained.origin_names(), matched.origin_names),
            *matched.notices,
            *problem.task.shift_notices(trained, problem),
            *of_shifts(trained, old, problem, matched.x),
        ],
    )
    return findings, pool


def _training_rows(entry: Entry) -> pd.DataFrame:
    problem = entry.problem
    features = features_of(entry.table, problem)
    columns: dict[str, Any] = {column.name: features.matrix[:, i] for i, column in enumerate(problem.numeric)}
    for column, levels, codes in zip(
        problem.categorical, features.levels, features.matrix.T[features.numeric :], strict=True
    ):
        named = np.array([*levels, np.nan], object)[np.nan_to_num(codes, nan=-1).astype(int)]
        columns[column.name] = pd.Series(named, dtype=object)
    return pd.DataFrame({column.name: columns[column.name] for column in problem.features})


def _score(pool: Pool, metric: str) -> EvaluationScore:
    problem, by_origin = pool.problem, resamples_origins(pool)
    try:
        score = pool.score(metric)
    except ValueError as error:  # The model lacks the scores that the metric needs, or the metric overflowed.
        return EvaluationScore(metric=metric, value=None, reason=str(error))
    found = row_estimate(pool, metric, score.value, by_origin=by_origin)
    reasons = [score.reason, found.reason]
    as_given = (
        not by_origin and not problem.aggregate and problem.independent_count() > 1 and has_large_origins(problem)
    )
    if as_given and found.low is not None:
        reasons.append("The interval holds for these origins, and not for new ones.")
    return EvaluationScore(
        metric=metric,
        value=score.value,
        ci_low=found.low,
        ci_high=found.high,
        ci_method=found.method,
        reason=" ".join(filter(None, reasons)) or None,
    )


def _plots(pool: Pool) -> list[str]:
    if not pool.problem.task.has_classes:
        return list(pool.problem.task.plots)
    counts = pool.problem.class_counts()
    ranks = pool.output.ranking is not None and bool(np.any((counts > 0) & (counts < len(pool.problem.y))))
    has_risks = pool.output.probability is not None
    return [*["roc", "precision-recall"] * ranks, *["calibration", "decision-curve"] * has_risks, "confusion"]
