"""The tables under /v1/experiments/{id}."""

from functools import partial
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from pydantic import Field

from doubleloop.api.tables import (
    UNCHANGED,
    ResultPage,
    Rope,
    TableQuery,
    WeightedQuery,
    WideTable,
    answer,
    open_view,
    table_route,
)
from doubleloop.reports import analysis_rows, rows
from doubleloop.services.results import (
    characteristics,
    classes,
    comparisons,
    confounds,
    confusion,
    diagnosis,
    failures,
    features,
    flow,
    origins,
    predictions,
    ranks,
    risks,
    scores,
    splits,
    tuning,
)
from doubleloop.services.results.answer import answer as one_answer
from doubleloop.services.results.options import note_idle_metric
from doubleloop.spec.base import ColumnName

router = APIRouter(prefix="/v1/experiments/{id}", tags=["results"], responses=UNCHANGED)


class ScoreQuery(WeightedQuery, TableQuery):
    """The options of a table of scores: filters, weighting, format and paging."""


class GroupQuery(ScoreQuery):
    """The options of the scores by group."""

    by: str | None = Field(None, description="The column to group by. Default: the origin.")


class CharacteristicsQuery(TableQuery):
    """The options of the table of characteristics."""

    by: str | None = Field(None, description="The column to group by. Default: large origins, or else the class.")


class SplitQuery(TableQuery):
    """The options of the table of splits."""

    inner: bool = Field(True, description="Whether to list the inner folds too.")


class ComparisonQuery(ScoreQuery):
    """The options of the comparison of methods."""

    rope: Rope = None
    scope: rows.Scope = Field(
        "new_data",
        description="`new_data`: which method will do better. `these_origins`: whether the fitted models differed.",
    )


class RiskQuery(TableQuery):
    """The options of a table about predicted risks."""

    label: ColumnName | None = Field(None, description="The class whose risk is judged. Default: the positive one.")


class CalibrationQuery(RiskQuery):
    """The options of the table of calibration."""

    by: str | None = Field(None, description="The column to group by. Default: the origin.")


class OperatingPointQuery(RiskQuery):
    """The options of the rates at a threshold."""

    threshold: float = Field(ge=0, le=1, description="A risk of this or more counts as positive.")


Plain = Annotated[TableQuery, Query()]
Scored = Annotated[ScoreQuery, Query()]


_table = partial(table_route, router)


@_table("/answer", ResultPage[rows.AnswerRow])
def get_answer(id: str, query: Scored, request: Request) -> Response:
    """Which method leads on the first metric, and whether it is shown to be better: as the report opens."""
    view = open_view(request, id, query)
    return answer(request, query, view, one_answer(view))


@_table("/flow", ResultPage[rows.FlowRow])
def get_flow(id: str, query: Plain, request: Request) -> Response:
    """How many rows were read, left out, only trained on, and tested."""
    view = open_view(request, id, query)
    note_idle_metric(view)
    return answer(request, query, view, flow.flow(view))


@_table("/classes", ResultPage[rows.ClassRow])
def get_classes(id: str, query: Plain, request: Request) -> Response:
    """Each class with its number of rows, as results name it and as the table writes it."""
    view = open_view(request, id, query)
    note_idle_metric(view)
    return answer(request, query, view, classes.classes(view))


@_table("/characteristics", ResultPage[rows.CharacteristicRow])
def get_characteristics(id: str, query: Annotated[CharacteristicsQuery, Query()], request: Request) -> Response:
    """The target and each feature, with missing values: in all rows, and by origin."""
    view = open_view(request, id, query)
    note_idle_metric(view)
    return answer(request, query, view, characteristics.characteristics(view, query.by))


@_table("/scores", ResultPage[rows.ScoreRow] | WideTable)
def get_scores(id: str, query: Scored, request: Request) -> Response:
    """Test scores by split. The wide layout shows one metric: by default, the first."""
    view = open_view(request, id, query)
    return answer(request, query, view, scores.scores(view))


@_table("/summary", ResultPage[rows.SummaryRow] | WideTable)
def get_summary(id: str, query: Scored, request: Request) -> Response:
    """Means over the splits with corrected 95% intervals, and the scores of all test predictions pooled."""
    view = open_view(request, id, query)
    return answer(request, query, view, scores.summary(view))


@_table("/group-scores", ResultPage[rows.GroupScoreRow] | WideTable)
def get_group_scores(id: str, query: Annotated[GroupQuery, Query()], request: Request) -> Response:
    """Scores for each origin, or for each value of another column: pooled, and as a mean over the splits."""
    view = open_view(request, id, query)
    return answer(request, query, view, origins.group_scores(view, query.by))


@_table("/heterogeneity", ResultPage[rows.HeterogeneityRow])
def get_heterogeneity(id: str, query: Annotated[GroupQuery, Query()], request: Request) -> Response:
    """The origins' scores pooled by random-effects meta-analysis, with the prediction interval for a new origin."""
    view = open_view(request, id, query)
    return answer(request, query, view, origins.heterogeneity(view, query.by))


@_table("/calibration", ResultPage[rows.CalibrationRow])
def get_calibration(id: str, query: Annotated[CalibrationQuery, Query()], request: Request) -> Response:
    """The calibration intercept, slope and observed/expected ratio with 95% intervals: overall, and by origin."""
    view = open_view(request, id, query)
    note_idle_metric(view)
    return answer(request, query, view, risks.calibration_table(view, query.label, query.by))


@_table("/decision-curve", ResultPage[rows.DecisionRow])
def get_decision_curve(id: str, query: Annotated[RiskQuery, Query()], request: Request) -> Response:
    """The net benefit of each method, and of treating all, at the thresholds from 0.01 to 0.99."""
    view = open_view(request, id, query)
    note_idle_metric(view)
    return answer(request, query, view, risks.decision_curve(view, query.label))


@_table("/operating-point", ResultPage[rows.OperatingPointRow])
def get_operating_point(id: str, query: Annotated[OperatingPointQuery, Query()], request: Request) -> Response:
    """Sensitivity, specificity, PPV and NPV at a threshold on the risk, with 95% intervals."""
    view = open_view(request, id, query)
    note_idle_metric(view)
    return answer(request, query, view, risks.operating_point(view, query.threshold, query.label))


@_table("/best-params", ResultPage[rows.BestParamsRow] | WideTable)
def get_best_params(id: str, query: Plain, request: Request) -> Response:
    """The hyperparameters chosen on each split, for the methods that are tuned."""
    view = open_view(request, id, query)
    return answer(request, query, view, tuning.best_params(view))


@_table("/cv-scores", ResultPage[rows.CvScoreRow] | WideTable)
def get_cv_scores(id: str, query: Plain, request: Request) -> Response:
    """Every inner cell, by split, fold and candidate."""
    view = open_view(request, id, query)
    return answer(request, query, view, tuning.cv_scores(view))


@_table("/failures", ResultPage[rows.FailureRow])
def get_failures(id: str, query: Plain, request: Request) -> Response:
    """Every cell that failed, with its message."""
    view = open_view(request, id, query)
    note_idle_metric(view)
    return answer(request, query, view, failures.failures(view))


@_table("/splits", ResultPage[rows.SplitRow] | ResultPage[rows.SplitMemberRow])
def get_splits(id: str, query: Annotated[SplitQuery, Query()], request: Request) -> Response:
    """The rows, origins and class counts on each side of each split and fold. With `layout=long`, an item a row."""
    view = open_view(request, id, query)
    note_idle_metric(view)
    table = splits.long_splits if request.query_params.get("layout") == "long" else splits.splits
    return answer(request, query, view, table(view, inner=query.inner))


@_table("/confusion", ResultPage[rows.ConfusionRow])
def get_confusion(id: str, query: Scored, request: Request) -> Response:
    """`matrix[i][j]` counts class `labels[i]` predicted as `labels[j]`: in test predictions, or in origins."""
    view = open_view(request, id, query)
    note_idle_metric(view)
    return answer(request, query, view, confusion.confusion(view))


@_table("/predictions", ResultPage[rows.PredictionRow])
def get_predictions(id: str, query: Plain, request: Request) -> Response:
    """Each test row's truth, prediction and class scores."""
    view = open_view(request, id, query)
    note_idle_metric(view)
    return answer(request, query, view, predictions.predictions(view))


@_table("/comparison", ResultPage[rows.ComparisonRow])
def get_comparison(id: str, query: Annotated[ComparisonQuery, Query()], request: Request) -> Response:
    """For each dataset and pair of methods: the corrected t-test, the Bayesian probabilities, and a verdict."""
    view = open_view(request, id, query)
    return answer(request, query, view, comparisons.comparison(view, query.rope, query.scope))


@_table("/ranks", ResultPage[rows.RankRow])
def get_ranks(id: str, query: Scored, request: Request) -> Response:
    """Across datasets: mean ranks, with Friedman's test."""
    view = open_view(request, id, query)
    return answer(request, query, view, ranks.ranks(view))


@_table("/rank-tests", ResultPage[rows.RankTestRow])
def get_rank_tests(id: str, query: Scored, request: Request) -> Response:
    """Across datasets: Wilcoxon's test for each pair of methods."""
    view = open_view(request, id, query)
    return answer(request, query, view, ranks.rank_tests(view))


@_table("/tuning", ResultPage[rows.TuningRow])
def get_tuning(id: str, query: Plain, request: Request) -> Response:
    """For each tuned method: how stable the choice was, edges of the grid, and the inner score's optimism."""
    view = open_view(request, id, query)
    return answer(request, query, view, diagnosis.diagnosis(view))


@_table("/features", ResultPage[analysis_rows.FeatureRow])
def get_features(id: str, query: Plain, request: Request) -> Response:
    """For each method and column: the share of the splits that used it, and a linear model's coefficients."""
    view = open_view(request, id, query)
    note_idle_metric(view)
    return answer(request, query, view, features.features(view))


@_table("/stability", ResultPage[analysis_rows.StabilityRow])
def get_stability(id: str, query: Plain, request: Request) -> Response:
    """How alike the splits' choices of columns are, by Nogueira's index, beside what noise would get."""
    view = open_view(request, id, query)
    note_idle_metric(view)
    return answer(request, query, view, features.stability(view))


@_table("/confounds", ResultPage[analysis_rows.ConfoundRow])
def get_confounds(id: str, query: Plain, request: Request) -> Response:
    """For each method with confounds: its score beside that without their removal, and that of the confounds alone."""
    view = open_view(request, id, query)
    note_idle_metric(view)
    return answer(request, query, view, confounds.confounds(view))
