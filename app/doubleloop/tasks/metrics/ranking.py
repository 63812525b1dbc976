"""Metrics of the order in which a model puts the rows: the areas under the ROC and precision-recall curves.

They are computed here, in scikit-learn's order of operations, as its input checks take longer than many of the fits.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import combinations

import numpy as np

from doubleloop.arrays import Array, Floats
from doubleloop.errors import listed
from doubleloop.tasks.metrics.base import Metric, Predictions, absent_classes
from doubleloop.tasks.problem import Problem

_Area = Callable[[Array, Floats, Floats | None], float]


def _any_class_absent(problem: Problem, truth: Array) -> str | None:
    return absent_classes(problem, truth, range(len(problem.classes)))


def _any_label_constant(problem: Problem, truth: Array) -> str | None:
    names = listed(problem.classes[code] for code in np.flatnonzero(~truth.any(axis=0) | truth.all(axis=0)))
    return f"the label {names} is the same in every row" if names else None


def _against_the_rest(rows: Predictions, scores: Floats, positive: int = 1) -> tuple[Array, Floats]:
    """Whether each row has each class, and its score for it. Of two classes, one is enough."""
    if rows.problem.is_binary:
        return rows.truth == positive, scores[:, positive]
    if rows.truth.ndim == 2:
        return rows.truth, scores
    return rows.truth[:, None] == np.arange(scores.shape[1]), scores


def _true_and_false_positives(is_positive: Array, scores: Floats, weights: Floats | None) -> tuple[Floats, Floats]:
    """The true and the false positives at each distinct score, from the highest down."""
    order = np.argsort(-scores, kind=None if weights is None else "stable")
    scores = scores[order]
    is_positive = is_positive[order] == 1
    ends = np.append(np.flatnonzero(scores[1:] != scores[:-1]), len(scores) - 1)
    weight = 1.0 if weights is None else weights[order]
    return np.cumsum(is_positive * weight)[ends], np.cumsum(~is_positive * weight)[ends]


def _roc_area(is_positive: Array, scores: Floats, weights: Floats | None) -> float:
    true_positives, false_positives = _true_and_false_positives(is_positive, scores, weights)
    # Only the corners of the curve are summed.
    kept = np.ones(len(true_positives), bool)
    kept[1:-1] = (np.diff(false_positives, 2) != 0) | (np.diff(true_positives, 2) != 0)
    x = np.append(0, false_positives[kept] / false_positives[-1])
    y = np.append(0, true_positives[kept] / true_positives[-1])
    return float(np.sum((x[1:] - x[:-1]) * (y[1:] + y[:-1]) / 2))


def _precision_area(is_positive: Array, scores: Floats, weights: Floats | None) -> float:
    true_positives, false_positives = _true_and_false_positives(is_positive, scores, weights)
    recall = (true_positives / true_positives[-1])[::-1]
    precision = (true_positives / (true_positives + false_positives))[::-1]
    return float(-np.sum(np.diff(np.append(recall, 0)) * precision))


def _averaged(area: _Area, truth: Array, scores: Floats, weights: Floats | None, *, by_size: bool = False) -> float:
    if truth.ndim == 1:
        return area(truth, scores, weights)
    sizes = np.sum(truth * (1.0 if weights is None else weights[:, None]), axis=0) if by_size else None
    areas = [area(has_class, of_class, weights) for has_class, of_class in zip(truth.T, scores.T, strict=True)]
    return float(np.average(areas, weights=sizes))


def _roc_auc(rows: Predictions, needs: str = "ranking", average: str = "macro") -> float:
    truth, scores = _against_the_rest(rows, rows.output.class_scores(needs))
    return _averaged(_roc_area, truth, scores, rows.weights, by_size=average == "weighted")


def _pairwise_auc(rows: Predictions, needs: str, average: str) -> float:
    """The AUC of each pair of classes, averaged: the measure of Hand and Till (2001)."""
    if rows.problem.is_binary:
        return _roc_auc(rows, needs)
    truth = rows.truth
    scores = rows.output.class_scores(needs)
    values = []
    shares = []
    for pair in combinations(range(scores.shape[1]), 2):
        in_pair = (truth == pair[0]) | (truth == pair[1])
        weights = None if rows.weights is None else rows.weights[in_pair]
        values.append(sum(_roc_area(truth[in_pair] == code, scores[in_pair, code], weights) for code in pair) / 2)
        shares.append(np.average(in_pair, weights=rows.weights))
    return float(np.average(values, weights=shares if average == "weighted" else None))


def _average_precision(rows: Predictions) -> float:
    positive = 1 if rows.problem.positive is None else rows.problem.positive
    truth, scores = _against_the_rest(rows, rows.output.class_scores("ranking"), positive)
    return _averaged(_precision_area, truth, scores, rows.weights)


_ranking = partial(Metric, needs="ranking", is_ranking=True, undefined_where=_any_class_absent)

OF_CLASSES = {
    "roc_auc": _ranking(
        "The area under the ROC curve (multi-label: averaged over the labels; survival: at the horizon).",
        _roc_auc,
        for_many_classes="roc_auc_ovr",
        is_auc=True,
    ),
    **{
        f"roc_auc_{scheme}{suffix}": _ranking(
            f"ROC AUC of {words}, averaged{how}.",
            partial(function, needs="probabilities", average=average),
            needs="probabilities",
            is_auc=True,
        )
        for scheme, words, function in (
            ("ovr", "each class against the rest", _roc_auc),
            ("ovo", "each pair of classes", _pairwise_auc),
        )
        for suffix, how, average in (("", "", "macro"), ("_weighted", " by class size", "weighted"))
    },
    "average_precision": _ranking(
        "The area under the precision-recall curve (more than two classes or labels: averaged).",
        _average_precision,
        needs_positive=True,
    ),
}

OF_LABELS = {
    name: replace(OF_CLASSES[name], undefined_where=_any_label_constant, for_many_classes=None)
    for name in ("roc_auc", "average_precision")
}
