"""One item of each table about features, confounds and analyses."""

from typing import Literal

from typing_extensions import TypedDict

from doubleloop.reports.rows import OfMethod
from doubleloop.resampling.permutations import Scheme


class FeatureRow(OfMethod):
    """How often a method used one column. A linear model has an item for each `level` and `label`."""

    feature: str
    # The share of the splits whose fit used the column.
    selected: float
    level: str | None
    # The class whose score the coefficient raises.
    label: str | None
    # Over all those splits, with 0 for one that left the column out.
    coefficient_mean: float | None
    coefficient_sd: float | None
    scale: str | None
    splits: int
    reason: str | None


class StabilityRow(OfMethod):
    """How alike one method's choices of columns were: Nogueira's index, which is 1 for equal choices."""

    stability: float | None
    mean_selected: float | None
    features: int
    splits: int
    # What pure noise would get, as the training sets overlap; and the index with that as its 0.
    by_chance: float | None
    beyond_chance: float | None
    reason: str | None


class ConfoundRow(OfMethod):
    """A method's mean score with its confounds removed, beside three rivals on the same splits."""

    metric: str
    confounds: list[str]
    mean: float | None
    not_removed: float | None
    confounds_alone: float | None
    dummy: float | None
    splits: int
    confounds_predict: bool
    removal_raises_score: bool
    verdict: str


class PermutationRow(TypedDict):
    """The test of whether a method's score is better than chance."""

    metric: str
    observed: float
    permutations: int
    at_least_as_good: int
    p: float | None
    scheme: Scheme
    # Whether a score is the mean over the splits, or that of all test predictions together.
    statistic: Literal["mean", "pooled"]
    null_mean: float | None
    # Null if over a billion.
    distinct_permutations: int | None
    reason: str | None


class NullRow(TypedDict):
    """The score of one permutation."""

    permutation: int
    value: float | None


class LearningCurveRow(TypedDict):
    """The score of a method that was tuned and fitted on a share of each training set."""

    fraction: float
    # Means over the splits.
    train_rows: float
    train_origins: float | None
    metric: str
    mean: float | None
    ci_low: float | None
    ci_high: float | None
    splits: int
    reason: str | None


class ImportanceRow(TypedDict):
    """How much worse the test score gets when one column, or one named group of `columns`, is shuffled."""

    feature: str
    columns: list[str] | None
    metric: str
    mean: float | None
    ci_low: float | None
    ci_high: float | None
    splits: int
    reason: str | None
