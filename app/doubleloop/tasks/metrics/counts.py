"""Metrics of how many predicted classes or labels are right.

They are computed here, in scikit-learn's order of operations: its input checks take longer than many of the fits, and a
difference in the last bit could change which candidate wins.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from doubleloop.arrays import Array, Floats, Ints
from doubleloop.tasks.metrics import resampled_counts as resampled
from doubleloop.tasks.metrics.base import Metric, Predictions, Score, absent_classes, short_names
from doubleloop.tasks.problem import Problem

# For each class or label: the rows that are right, that have it, and that are predicted to have it.
_Counts = tuple[Floats, Floats, Floats]

_RATES = {
    "precision": "The share of predicted positives that are right",
    "recall": "The share of true positives that are found (sensitivity)",
    "f1": "The harmonic mean of precision and recall",
}
_AVERAGES = {
    "macro": "averaged over the classes",
    "micro": "over all classes' counts together",
    "weighted": "averaged over the classes by their size",
}


def confusion_matrix(classes: int, truth: Ints, predicted: Ints, weights: Floats | None = None) -> Array:
    """The counts, or summed weights, with a row for each true class and a column for each predicted one."""
    return np.bincount(truth * classes + predicted, weights, classes * classes).reshape(classes, classes)


def _matrix(rows: Predictions) -> Floats:
    return confusion_matrix(len(rows.problem.classes), rows.truth, rows.output.predicted, rows.weights).astype(float)


def _class_counts(rows: Predictions) -> _Counts:
    matrix = _matrix(rows)
    return matrix.diagonal(), matrix.sum(axis=1), matrix.sum(axis=0)


def _occurring_counts(rows: Predictions) -> _Counts:
    right, true, predicted = _class_counts(rows)
    occurring = (true + predicted) > 0
    return right[occurring], true[occurring], predicted[occurring]


def _label_counts(rows: Predictions) -> _Counts:
    weights = np.ones(len(rows.truth)) if rows.weights is None else rows.weights
    predicted = rows.output.predicted
    return weights @ (rows.truth * predicted), weights @ rows.truth, weights @ predicted


def _rate(rate: str, right: Floats, true: Floats, predicted: Floats, weights: Floats | None = None) -> Score:
    numerator, denominator = {
        "precision": (right, predicted),
        "recall": (right, true),
        "f1": (2 * right, true + predicted),
    }[rate]
    rates = numerator / np.where(denominator == 0, 1, denominator)
    value = float(rates.sum() / len(rates) if weights is None else np.average(rates, weights=weights))
    if denominator.all():
        return Score(value)
    cause = {"precision": "never predicted", "recall": "absent", "f1": "absent and never predicted"}[rate]
    return Score(value, f"A class was {cause}, so its {rate} is taken as 0, as in scikit-learn.")


def _side(problem: Problem, *, positive: bool) -> list[int]:
    assert problem.positive is not None
    return [problem.positive if positive else 1 - problem.positive]


def _of_one_class(rate: str, description: str, *, positive: bool = True) -> Metric:
    def compute(rows: Predictions) -> Score:
        right, true, predicted = _class_counts(rows)
        one = _side(rows.problem, positive=positive)
        return _rate(rate, right[one], true[one], predicted[one])

    def undefined_where(problem: Problem, truth: Array) -> str | None:
        return None if rate == "precision" else absent_classes(problem, truth, _side(problem, positive=positive))

    def row_values(rows: Predictions) -> Floats:
        (one,) = _side(rows.problem, positive=positive)
        counted_by = rows.output.predicted if rate == "precision" else rows.truth
        return np.where(counted_by == one, _right(rows), np.nan)

    return Metric(
        description,
        compute,
        undefined_where=undefined_where,
        for_many_classes=f"{rate}_macro",
        needs_positive=True,
        row_values=None if rate == "f1" else row_values,
        is_proportion=rate != "f1",
        of_resamples=partial(resampled.rate, rate, "") if rate == "f1" else None,
    )


def _averaged_rates(count: Callable[[Predictions], _Counts]) -> dict[str, Metric]:
    def compute(rate: str, average: str, rows: Predictions) -> Score:
        right, true, predicted = count(rows)
        if average == "micro":
            right, true, predicted = (part.sum(keepdims=True) for part in (right, true, predicted))
        return _rate(rate, right, true, predicted, true if average == "weighted" and true.any() else None)

    return {
        f"{rate}_{average}": Metric(
            f"{words}, {how}.", partial(compute, rate, average), of_resamples=partial(resampled.rate, rate, average)
        )
        for rate, words in _RATES.items()
        for average, how in _AVERAGES.items()
    }


def _rate_by_row(rate: str, rows: Predictions) -> Score:
    counted = (rows.truth * rows.output.predicted, rows.truth, rows.output.predicted)
    right, true, predicted = (part.sum(axis=1).astype(float) for part in counted)
    return _rate(rate, right, true, predicted, rows.weights)


def _right(rows: Predictions) -> Array:
    right: Array = rows.truth == rows.output.predicted
    return right if right.ndim == 1 else np.asarray(right.all(axis=1))


def _accuracy(rows: Predictions) -> float:
    right = _right(rows)
    if rows.weights is None:
        return int(np.count_nonzero(right)) / len(right)
    return float(np.average(right, weights=rows.weights))


def _balanced_accuracy(rows: Predictions) -> float:
    right, true, _ = _class_counts(rows)
    return float(np.mean(right[true > 0] / true[true > 0]))


def _matthews(rows: Predictions) -> Score:
    right, true, predicted = _occurring_counts(rows)
    if np.count_nonzero(predicted) == 1:
        return Score(0.0, "Only one class was predicted, so MCC is taken as 0, as in scikit-learn.")
    total = predicted.sum()
    spread = (total**2 - predicted @ predicted) * (total**2 - true @ true)
    return Score(float((right.sum() * total - true @ predicted) / np.sqrt(spread)))


def _kappa(rows: Predictions) -> float:
    matrix = _matrix(rows)
    true = matrix.sum(axis=1)
    predicted = matrix.sum(axis=0)
    occurring = (true + predicted) > 0
    by_chance = np.outer(predicted[occurring], true[occurring]) / predicted[occurring].sum()
    wrong = 1 - np.eye(len(by_chance))
    return float(1 - np.sum(wrong * matrix[np.ix_(occurring, occurring)]) / np.sum(wrong * by_chance))


def _hamming_loss(rows: Predictions) -> float:
    wrong = rows.truth != rows.output.predicted
    weights = np.ones(len(rows.truth)) if rows.weights is None else rows.weights
    return float(weights @ wrong.sum(axis=1) / (wrong.size * weights.mean()))


def _one_class(_: Problem, truth: Array) -> str | None:
    return "all rows have one class" if np.ptp(truth) == 0 else None


_ACCURACY = Metric(
    "The share of rows predicted correctly (multi-label: in every label).",
    _accuracy,
    row_values=lambda rows: _right(rows).astype(float),
    is_proportion=True,
)

OF_CLASSES = {
    "accuracy": _ACCURACY,
    "balanced_accuracy": Metric(
        "Recall averaged over the classes among the test rows.",
        _balanced_accuracy,
        of_resamples=resampled.balanced_accuracy,
    ),
    **{rate: _of_one_class(rate, f"{words}.") for rate, words in _RATES.items()},
    **_averaged_rates(_occurring_counts),
    "specificity": _of_one_class("recall", "The share of true negatives that are found.", positive=False),
    "matthews_corrcoef": Metric(
        "Matthews' correlation coefficient (MCC).",
        _matthews,
        (-1, 1),
        undefined_where=_one_class,
        of_resamples=partial(resampled.agreement, as_correlation=True),
    ),
    "cohen_kappa": Metric(
        "Cohen's kappa: agreement beyond chance.",
        _kappa,
        (-1, 1),
        undefined_where=_one_class,
        of_resamples=partial(resampled.agreement, as_correlation=False),
    ),
}
OF_CLASSES |= short_names(OF_CLASSES, mcc="matthews_corrcoef", kappa="cohen_kappa", sensitivity="recall")

OF_LABELS = {
    "accuracy": _ACCURACY,
    **_averaged_rates(_label_counts),
    **{
        f"{rate}_samples": Metric(f"{words}, averaged over the rows.", partial(_rate_by_row, rate))
        for rate, words in _RATES.items()
    },
    "hamming_loss": Metric(
        "The share of labels that are wrong.",
        _hamming_loss,
        loss=True,
        row_values=lambda rows: np.mean(rows.truth != rows.output.predicted, axis=1),
    ),
}
