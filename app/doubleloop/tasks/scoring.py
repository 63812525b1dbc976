"""Score predictions as scikit-learn does, but say so where a score is undefined.

Metrics of counts are computed here, in scikit-learn's order of operations: its input checks take longer than many of
the fits, and a difference in the last bit could change which candidate wins.
"""

import math
from dataclasses import dataclass

import numpy as np
from sklearn import metrics as sk

from doubleloop.arrays import Array, Floats, Ints
from doubleloop.errors import listed
from doubleloop.tasks.metric_names import METRICS, full_name
from doubleloop.tasks.outputs import Output
from doubleloop.tasks.problem import Problem


@dataclass(frozen=True)
class Score:
    value: float | None
    # Why the value is None; or, beside a value, why it rests on a convention.
    reason: str | None = None


def score(metric: str, problem: Problem, truth: Array, output: Output, weights: Floats | None = None) -> Score:
    name = full_name(metric)
    if reason := why_undefined(name, problem, truth):
        return Score(None, reason)
    if problem.task == "regression":
        function = sk.r2_score if name == "r2" else getattr(sk, name)
        result = Score(float(function(truth, output.predicted, sample_weight=weights)))
    elif METRICS[name].needs != "predictions":
        result = Score(_of_scores(name, problem, truth, output, weights))
    elif problem.task == "multilabel":
        result = _of_labels(name, truth, output.predicted, weights)
    else:
        result = _of_classes(name, problem, truth, output.predicted, weights)
    if result.value is not None and not math.isfinite(result.value):
        raise ValueError(f"{metric} overflowed. The predictions are far out of scale: standardise the data.")
    return result


def confusion_matrix(classes: int, truth: Ints, predicted: Ints, weights: Floats | None = None) -> Array:
    return np.bincount(truth * classes + predicted, weights, classes * classes).reshape(classes, classes)


def origin_weights(groups: Ints) -> Floats:
    """Weights under which each origin counts once, however many rows it has."""
    _, inverse, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    return 1 / sizes[inverse]


def why_undefined(metric: str, problem: Problem, truth: Array) -> str | None:
    """Depends on the true labels alone, so it holds for every candidate alike."""
    name = full_name(metric)
    if name == "r2":
        return "R² is undefined where the true values do not vary." if np.ptp(truth) == 0 else None
    if problem.task == "multilabel":
        if METRICS[name].needs == "predictions":
            return None
        lacking = ~truth.any(axis=0) | truth.all(axis=0)
        names = listed(problem.classes[code] for code in np.flatnonzero(lacking))
        return f"{metric} is undefined where the label {names} is the same in every row." if names else None
    if name in ("matthews_corrcoef", "cohen_kappa"):
        return f"{metric} is undefined where all rows have one class." if np.ptp(truth) == 0 else None
    if name in ("recall", "f1") and problem.positive is not None:
        needed = [problem.positive]
    elif name == "specificity" and problem.positive is not None:
        needed = [1 - problem.positive]
    elif name.startswith("roc_auc") or name == "average_precision":
        needed = list(range(len(problem.classes)))
    else:
        return None
    counts = np.bincount(truth, minlength=len(problem.classes))
    names = listed(problem.classes[code] for code in needed if counts[code] == 0)
    return f"{metric} is undefined where no row has the class {names}." if names else None


def _of_classes(name: str, problem: Problem, truth: Ints, predicted: Ints, weights: Floats | None) -> Score:
    if name == "accuracy" and weights is None:
        return Score(int(np.count_nonzero(truth == predicted)) / len(truth))
    if name == "accuracy":
        return Score(float(np.average(truth == predicted, weights=weights)))
    matrix = confusion_matrix(len(problem.classes), truth, predicted, weights).astype(float)
    right, true, said = matrix.diagonal(), matrix.sum(axis=1), matrix.sum(axis=0)
    if name in ("precision", "recall", "f1", "specificity"):
        assert problem.positive is not None
        one = [1 - problem.positive if name == "specificity" else problem.positive]
        return _rate("recall" if name == "specificity" else name, right[one], true[one], said[one])
    if name == "balanced_accuracy":
        return Score(float(np.mean(right[true > 0] / true[true > 0])))
    occurring = (true + said) > 0
    right, true, said = right[occurring], true[occurring], said[occurring]
    total = said.sum()
    if name == "matthews_corrcoef":
        if np.count_nonzero(said) == 1:
            return Score(0.0, "Only one class was predicted, so MCC is taken as 0, as in scikit-learn.")
        spread = (total**2 - said @ said) * (total**2 - true @ true)
        return Score(float((right.sum() * total - true @ said) / np.sqrt(spread)))
    if name == "cohen_kappa":
        wrong = 1 - np.eye(len(true))
        by_chance = np.outer(said, true) / total
        return Score(float(1 - np.sum(wrong * matrix[np.ix_(occurring, occurring)]) / np.sum(wrong * by_chance)))
    return _averaged(name, right, true, said)


def _of_labels(name: str, truth: Ints, predicted: Ints, weights: Floats | None) -> Score:
    if name == "accuracy":
        return Score(float(np.average((truth == predicted).all(axis=1), weights=weights)))
    if name == "hamming_loss":
        return Score(float(sk.hamming_loss(truth, predicted, sample_weight=weights)))
    counted = (truth * predicted, truth, predicted)
    if name.endswith("_samples"):
        right, true, said = (part.sum(axis=1).astype(float) for part in counted)
        return _rate(name.removesuffix("_samples"), right, true, said, weights)
    right, true, said = ((np.ones(len(truth)) if weights is None else weights) @ part for part in counted)
    return _averaged(name, right, true, said)


def _averaged(name: str, right: Floats, true: Floats, said: Floats) -> Score:
    rate, _, average = name.partition("_")
    if average == "micro":
        right, true, said = (part.sum(keepdims=True) for part in (right, true, said))
    return _rate(rate, right, true, said, true if average == "weighted" and true.any() else None)


def _rate(rate: str, right: Floats, true: Floats, said: Floats, weights: Floats | None = None) -> Score:
    above, below = {"precision": (right, said), "recall": (right, true), "f1": (2 * right, true + said)}[rate]
    value = float(np.average(above / np.where(below == 0, 1, below), weights=weights))
    if below.all():
        return Score(value)
    cause = {"precision": "never predicted", "recall": "absent", "f1": "absent and never predicted"}[rate]
    return Score(value, f"A class was {cause}, so its {rate} is taken as 0, as in scikit-learn.")


def _of_scores(name: str, problem: Problem, truth: Array, output: Output, weights: Floats | None) -> float:
    scores = output.ranking if METRICS[name].needs == "ranking" else output.probability
    if scores is None:
        raise ValueError(f"The model gives no class scores, and {name} needs them. Add calibration to the method.")
    if np.isnan(scores).any():
        # A class that the model never saw ranks last.
        scores = np.nan_to_num(scores, nan=np.nanmin(scores) - 1)
    labels = np.arange(len(problem.classes))
    if name == "log_loss":
        return float(sk.log_loss(truth, scores, labels=labels, sample_weight=weights))
    if problem.task == "classification" and len(labels) == 2:
        positive = problem.positive if name == "average_precision" and problem.positive is not None else 1
        truth, scores = truth == positive, scores[:, positive]
    if name == "brier_score":
        known = labels if scores.ndim == 2 else None
        return float(sk.brier_score_loss(truth, scores, labels=known, sample_weight=weights))
    if name == "average_precision":
        return float(sk.average_precision_score(truth, scores, sample_weight=weights))
    average = "weighted" if name.endswith("_weighted") else "macro"
    if "_ovo" in name and scores.ndim == 2:
        return _pairwise_auc(truth, scores, weights, by_size=average == "weighted")
    if scores.ndim > truth.ndim:
        truth = truth[:, None] == labels  # Each class against the rest, which decision values can do too.
    return float(sk.roc_auc_score(truth, scores, average=average, sample_weight=weights))


def _pairwise_auc(truth: Ints, scores: Floats, weights: Floats | None, *, by_size: bool) -> float:
    """Hand and Till's measure. scikit-learn's takes no row weights."""
    values, shares = [], []
    for pair in zip(*np.triu_indices(scores.shape[1], 1), strict=True):
        rows = np.isin(truth, pair)
        kept = None if weights is None else weights[rows]
        values.append(sum(sk.roc_auc_score(truth[rows] == c, scores[rows, c], sample_weight=kept) for c in pair) / 2)
        shares.append(np.average(rows, weights=weights))
    return float(np.average(values, weights=shares if by_size else None))
