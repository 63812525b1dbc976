"""One item of each result table. A value that is not defined is None, beside a `reason`."""

from collections.abc import Sequence
from typing import Any, Literal, NotRequired

from typing_extensions import TypedDict

from doubleloop.inference.comparing import PMethod
from doubleloop.inference.row_estimates import IntervalMethod
from doubleloop.tuning.edges import Edge

ONE_CLASS_NOTE = "Many test sets hold one class only, so a mean over the splits can mislead."
FROM_ROWS_NOTE = "The interval is from the test rows, and takes the fitted models as given."
Scope = Literal["new_data", "these_origins"]
Weight = Literal["row", "origin"]


class Marked(TypedDict):
    """A row about one method or two."""

    # Whether one was trained elsewhere. Only experiments that have such a method give it.
    external: NotRequired[bool]


class OfMethod(Marked):
    """The dataset and the method that a result row is about."""

    dataset: str
    method: str


class ScoreRow(OfMethod):
    """One metric's test score on one outer split."""

    split: int
    metric: str
    value: float | None
    reason: str | None
    positive: str | None
    weight: Weight


class BestParamsRow(OfMethod):
    """The parameters that tuning chose on one outer split, with their inner score and ties."""

    split: int
    params: dict[str, Any] | None
    inner_score: float | None
    ties: list[dict[str, Any]]
    metric: str
    reason: str | None
    positive: str | None


class CvScoreRow(OfMethod):
    """One candidate's score on one inner fold."""

    split: int
    fold: int
    params: dict[str, Any]
    value: float | None
    metric: str
    reason: str | None
    positive: str | None
    round: int
    # Halving: the rows, or the value of the parameter, that the round may spend.
    resource: int | None


class SummaryRow(OfMethod):
    """One metric of one method over the outer splits: its mean, spread, interval and pooled value."""

    metric: str
    mean: float | None
    sd: float | None
    ci_low: float | None
    ci_high: float | None
    splits: int
    distinct_splits: int
    planned_splits: int
    reason: str | None
    pooled: float | None
    pooled_reason: str | None
    positive: str | None
    one_class_tests: bool
    weight: Weight
    ci_method: IntervalMethod | None
    # From the rows, where the splits' spread gives no interval or means little.
    pooled_ci_low: float | None
    pooled_ci_high: float | None


class GroupScoreRow(OfMethod):
    """One metric on the test rows that share a value of a column."""

    column: str
    group: str | None
    metric: str
    pooled: float | None
    rows: int
    predictions: int
    reason: str | None
    positive: str | None
    weight: Weight
    # Over the `splits` on which the group has a score of its own.
    mean: float | None
    splits: int
    # Of `pooled`, from the group's rows.
    se: float | None
    ci_low: float | None
    ci_high: float | None
    ci_method: IntervalMethod | None
    # Why there is no interval, or a doubt about it.
    ci_reason: str | None
    positives: int | None


class HeterogeneityRow(OfMethod):
    """The random-effects mean of one metric over the origins, and the prediction interval for a new origin."""

    metric: str
    column: str
    groups: int
    estimate: float | None
    ci_low: float | None
    ci_high: float | None
    prediction_low: float | None
    prediction_high: float | None
    # The variance between the groups, on the scale of the analysis: for AUC, the logit.
    tau2: float | None
    i2: float | None
    reason: str | None
    positive: str | None
    weight: Weight


class CalibrationRow(OfMethod):
    """How well one method's risks agree with the outcomes. `column` and `group` are None for all rows."""

    column: str | None
    group: str | None
    intercept: float | None
    intercept_low: float | None
    intercept_high: float | None
    slope: float | None
    slope_low: float | None
    slope_high: float | None
    observed_expected: float | None
    observed_expected_low: float | None
    observed_expected_high: float | None
    rows: int
    positive: str
    reason: str | None


class DecisionRow(OfMethod):
    """The net benefit of treating where one method's risk reaches a threshold, and that of treating all."""

    threshold: float
    net_benefit: float | None
    treat_all: float | None
    positive: str
    reason: str | None


class OperatingPointRow(OfMethod):
    """One method's rates of right answers, where a risk of `threshold` or more counts as positive."""

    threshold: float
    sensitivity: float | None
    sensitivity_low: float | None
    sensitivity_high: float | None
    specificity: float | None
    specificity_low: float | None
    specificity_high: float | None
    ppv: float | None
    ppv_low: float | None
    ppv_high: float | None
    npv: float | None
    npv_low: float | None
    npv_high: float | None
    positive: str
    reason: str | None


class SplitRow(TypedDict):
    """The rows on each side of one outer split, or of one of its folds."""

    dataset: str
    split: int
    fold: int | None
    train: list[int]
    test: list[int]
    test_fraction: float
    train_origins: list[str] | None
    test_origins: list[str] | None
    train_classes: dict[str, int] | None
    test_classes: dict[str, int] | None
    # Only for splits in time: each side's first and last time, and how many earlier rows of tested origins are unused.
    train_period: NotRequired[list[str]]
    test_period: NotRequired[list[str]]
    left_out: NotRequired[int]


Counted = Literal["predictions", "origins", "weights"]


class ConfusionRow(OfMethod):
    """A confusion matrix of the test predictions, added up over the outer splits."""

    # Multi-label: the label that this matrix is about.
    label: str | None
    labels: list[str]
    matrix: list[list[int | float]]
    distinct_rows: int
    splits: int
    planned_splits: int
    positive: str | None
    weight: Weight
    # What the matrix adds up to: a row that two splits test is two predictions.
    counts: Counted
    distinct_origins: int | None


class PredictionRow(OfMethod):
    """The prediction for one test row of one outer split, beside the truth."""

    split: int
    row: int
    origin: str | None
    truth: str | float | list[str]
    predicted: str | float | list[str]
    scores: dict[str, float | None] | None
    score_kind: Literal["probability", "decision"] | None
    reason: str | None
    # Survival: `truth` is 1 for an event at this time or 0 for censoring, and `predicted` is a risk.
    time: float | None
    row_weight: float | None
    sample_id: str | None


class SplitMemberRow(TypedDict):
    """One row's side in one outer split, or in one of its folds."""

    dataset: str
    split: int
    fold: int | None
    row: int
    sample_id: str | None
    role: Literal["train", "test"]


class ClassRow(TypedDict):
    """A class or a label: its name in the results, its text in the table, and how many rows have it."""

    dataset: str
    label: str
    written: str
    rows: int
    is_positive: bool


class FailureRow(OfMethod):
    """A fit that failed, and its error. `fold` is null for an outer fit."""

    split: int
    fold: int | None
    params: dict[str, Any] | None
    error: str
    # Set for a fit that checks the confounds: which of the rivals in /confounds it was for.
    rival: str | None


class ComparisonRow(Marked):
    """The difference between two methods on one dataset, with its interval and tests."""

    dataset: str
    metric: str
    a: str
    b: str
    difference: float | None
    ci_low: float | None
    ci_high: float | None
    t: float | None
    degrees_of_freedom: int | None
    p: float | None
    p_holm: float | None
    rope: float | None
    p_a_better: float | None
    p_equivalent: float | None
    p_b_better: float | None
    splits: int
    winner: str | None
    verdict: str
    reason: str | None
    positive: str | None
    weight: Weight
    scope: Scope
    se: float | None
    # What p_holm must fall below for a winner.
    level: float


class RankRow(Marked):
    """One method's mean rank over the datasets, with the test of whether the methods' ranks differ."""

    method: str
    metric: str
    mean_rank: float
    datasets: int
    chi_square: float
    f: float | None
    p: float
    critical_difference: float
    verdict: str
    reason: str | None
    weight: Weight
    p_method: PMethod


class RankTestRow(Marked):
    """A test of whether two methods differ across the datasets."""

    metric: str
    a: str
    b: str
    datasets: int
    statistic: float
    p: float
    p_holm: float
    winner: str | None
    verdict: str
    weight: Weight


class TuningRow(OfMethod):
    """How one method's tuning went: its most frequent choice, stability, grid edges and optimism."""

    metric: str
    splits: int
    most_chosen: dict[str, Any]
    stability: float
    edges: list[Edge]
    inner_mean: float
    test_mean: float | None
    optimism: float | None
    verdict: str
    positive: str | None
    # Whether a ranking metric chose a model whose probabilities or classes are poor.
    poor_choice: bool


class AnswerRow(TypedDict):
    """The one answer on a metric: for a dataset, or across the datasets where `dataset` is None."""

    dataset: str | None
    metric: str
    # The method with the best mean score, or mean rank, however slight its lead.
    leader: str | None
    # The leader, if it is shown to beat every other method.
    winner: str | None
    verdict: str
    weight: Weight


class FlowRow(TypedDict):
    """How many of a dataset's rows reached one step on the way from the file to a test set, or were lost at it."""

    dataset: str
    step: Literal["read", "no_target", "no_weight", "used", "in_no_split", "only_trained", "tested"]
    rows: int
    origins: int | None
    # The rows of each class, and the origins that have any.
    classes: dict[str, int] | None
    origins_by_class: dict[str, int] | None


class CharacteristicRow(TypedDict):
    """One variable in one group of rows: a level's count, or a number's spread. `column` is None for all rows."""

    dataset: str
    column: str | None
    group: str | None
    variable: str
    level: str | None
    rows: int
    missing: int
    count: int | None
    mean: float | None
    sd: float | None
    median: float | None
    q1: float | None
    q3: float | None


def fields_of(row_type: type) -> list[str]:
    """The fields of a kind of row, less the mark that only some experiments add."""
    return [name for name in row_type.__annotations__ if name not in Marked.__annotations__]


def external_note(names: Sequence[str]) -> str:
    """The sentence that goes with the results of methods that were trained elsewhere."""
    return f"External: {', '.join(names)}. Trained elsewhere, so nothing here shows that the test rows went unseen."
