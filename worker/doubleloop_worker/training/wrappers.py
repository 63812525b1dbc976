"""Calibration and a threshold. They wrap the whole pipeline, and fit it on folds that respect the origins."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.calibration import CalibratedClassifierCV
from sklearn.metrics import make_scorer
from sklearn.model_selection import BaseCrossValidator, TunedThresholdClassifierCV

from doubleloop.arrays import Array, Floats, Ints
from doubleloop.learners.pipelines import with_seen_classes
from doubleloop.learners.recipes import Recipe
from doubleloop.learners.spec import Calibration, Threshold
from doubleloop.portable.thresholds import fit_for_purpose
from doubleloop.resampling.base import INNER_FOLDS
from doubleloop.resampling.wrapper_folds import wrapper_folds
from doubleloop.stages.batches import ReversedRanking
from doubleloop.tasks.outputs import Output
from doubleloop.tasks.problem import Problem
from doubleloop.tasks.scoring import score

_ROWS_PROBED = 200

# A calibration's curve for one class, from its scores to its probabilities.
Curve = Callable[[Array], Floats]


class OriginFolds(BaseCrossValidator):  # type: ignore[misc]
    """The service's stratified k-fold, as a scikit-learn splitter that asks for groups."""

    __metadata_request__split = {"groups": True}

    def __init__(self, folds: int | None, seed: int, grouped: bool) -> None:
        self.folds = folds
        self.seed = seed
        self.grouped = grouped

    def get_n_splits(self, X: object = None, y: object = None, groups: object = None) -> int:
        """The number of folds that was asked for, or the default."""
        return self.folds or INNER_FOLDS

    def split(self, X: object, y: Ints, groups: Ints | None = None) -> Iterator[tuple[Ints, Ints]]:
        """The training and test positions of each fold, with each of `groups` kept whole."""
        if self.grouped and groups is None:
            raise RuntimeError("scikit-learn did not pass the origins on to the splitter, so the folds would leak.")
        return iter(wrapper_folds(y, groups, self.folds, self.seed))


class _Calibrated(CalibratedClassifierCV):  # type: ignore[misc]
    def fit(self, X: Floats, y: Ints, sample_weight: Floats | None = None, **params: Ints) -> Any:
        # With ensemble=False, scikit-learn 1.9 accepts groups and then makes the folds without them.
        splitter: OriginFolds = self.get_params(deep=False)["cv"]
        self.set_params(cv=list(splitter.split(X, y, params.get("groups"))))
        try:
            return super().fit(X, y, sample_weight, **params)
        finally:
            self.set_params(cv=splitter)


def fit_wrapped(build: Callable[[Problem], Any], recipe: Recipe, training: Problem, x: Any, seed: int) -> Any:
    """The pipeline that `build` makes for some rows, fitted inside whichever wrappers the recipe has."""
    known = {"sample_weight": training.weights, "groups": training.groups}
    known = {name: values for name, values in known.items() if values is not None}
    if not (recipe.calibration or recipe.threshold):
        return build(training).fit(x, training.task.for_fitting(training.y), **known).plain()
    rows = with_seen_classes(training) if recipe.calibration else training
    model = build(rows)
    grouped = training.groups is not None
    with config_context(enable_metadata_routing=True):
        if recipe.calibration:
            folds = OriginFolds(recipe.calibration.folds, seed, grouped)
            model = _Calibrated(model, method=recipe.calibration.method, cv=folds, ensemble=False)
            model.set_fit_request(sample_weight=True)
        if recipe.threshold:
            model = _fit_with_threshold(model, recipe.threshold, training, x, known, seed)
        else:
            model.fit(x, rows.y, **known)
    if recipe.calibration:
        calibrated = model.estimator_ if recipe.threshold else model
        calibrated.classes_ = np.unique(training.y)
        _warn_if_reversed(calibrated, recipe.calibration, probed(x))
    return model


def _fit_with_threshold(
    model: Any, threshold: Threshold, training: Problem, x: Any, known: dict[str, Any], seed: int
) -> Any:
    if len(np.unique(training.y)) < 2:
        raise ValueError("These training rows have one class, which no threshold parts.")
    folds = OriginFolds(threshold.folds, seed, grouped=training.groups is not None)
    if threshold.metric:
        tuned = TunedThresholdClassifierCV(model, scoring=threshold_scorer(threshold.metric, training), cv=folds)
        return tuned.fit(x, training.y, **known)
    held_out = folds.split(x, training.y, training.groups) if threshold.is_learned else ()
    return fit_for_purpose(model, x, training.y, known, threshold.purpose, training.shown_class, held_out)


def threshold_scorer(metric: str, training: Problem) -> Any:
    """The metric as a scorer of scikit-learn that asks for weights. Metadata routing must be on."""

    def merit(truth: Array, predicted: Array, pos_label: object, sample_weight: Floats | None = None) -> float:
        # A fold where the metric is undefined scores the same at every threshold, and so has no say.
        return score(metric, training, truth, Output(predicted), sample_weight).value or 0.0

    scorer = make_scorer(merit, pos_label=1 if training.positive is None else training.positive)
    return scorer.set_score_request(sample_weight=True)


def probed(rows: Array) -> Array:
    """Those of the training rows on which a calibration's direction is judged."""
    return rows[:: max(len(rows) // _ROWS_PROBED, 1)]


def _warn_if_reversed(calibrated: Any, calibration: Calibration, x: Any) -> None:
    (fitted,) = calibrated.calibrated_classifiers_
    respond = getattr(fitted.estimator, "decision_function", None) or fitted.estimator.predict_proba
    if is_reversed([calibrator.predict for calibrator in fitted.calibrators], respond(x)):
        warn_of_reversal(calibration)


def is_reversed(curves: Sequence[Curve], scores: Array) -> bool:
    """Whether any class's curve gives the lowest of these rows' scores more probability than the highest."""
    # Two classes have one curve, which is for the last column.
    by_class = scores.reshape(len(scores), -1).T[-len(curves) :]
    ends = (curve(np.array([of_class.min(), of_class.max()])) for curve, of_class in zip(curves, by_class, strict=True))
    return any(of_lowest > of_highest for of_lowest, of_highest in ends)


def warn_of_reversal(calibration: Calibration) -> None:
    """Warn that this calibration has reversed its model's ranking."""
    outcome = (
        "Its probabilities run against its classes and decision values, so do not rely on them."
        if calibration.probabilities_only
        else 'That changes AUC and classes too. To keep those, set "probabilities_only": true in calibration.'
    )
    message = f"Calibration reversed the model's ranking, as happens where the signal is weak. {outcome}"
    warnings.warn(message, ReversedRanking, stacklevel=1)
