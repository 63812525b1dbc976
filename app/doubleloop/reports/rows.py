"""One item of each result table. A value that is not defined is None, beside a `reason`."""

from typing import Any, Literal, NotRequired

from typing_extensions import TypedDict

from doubleloop.inference.comparing import PMethod
from doubleloop.tuning.edges import Edge

ONE_CLASS_NOTE = "Many test sets hold one class only, so a mean over the splits can mislead."
Weight = Literal["row", "origin"]


class OfMethod(TypedDict):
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
    counts: Literal["predictions", "origins"]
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


class FailureRow(OfMethod):
    """A fit that failed, and its error. `fold` is null for an outer fit."""

    split: int
    fold: int | None
    params: dict[str, Any] | None
    error: str


class ComparisonRow(TypedDict):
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


class RankRow(TypedDict):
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


class RankTestRow(TypedDict):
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
