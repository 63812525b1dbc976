"""Calibration and a threshold with shared work. The answers must be those of `wrappers.py` to the last bit.

The pipelines are fitted through the shared steps and the shortcuts, once for a whole block on each of a wrapper's
folds. The wrapper then learns from their scores.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from doubleloop.arrays import Array
from doubleloop.learners import catalogue
from doubleloop.learners.pipelines import estimator_params
from doubleloop.learners.recipes import Recipe
from doubleloop.learners.spec import Calibration, Threshold
from doubleloop.portable.thresholds import scores_for
from doubleloop.resampling.splits import Splits
from doubleloop.tasks.outputs import Output, finite
from doubleloop.tasks.problem import Problem
from doubleloop_worker.training.given_scores import Scores, calibrate, choose_threshold
from doubleloop_worker.training.messages import merged, noting
from doubleloop_worker.training.shared_fits import RowFit
from doubleloop_worker.training.wrapper_folds import WrapperFold
from doubleloop_worker.training.wrappers import is_reversed, warn_of_reversal

# Beyond any model's scores.
_FAR = 1e30


class WrappedBlock:
    """The fits of a block's recipes on one fold. Its wrappers share the fits that they have in common."""

    def __init__(self, whole: WrapperFold, recipes: Sequence[Recipe]) -> None:
        self._whole = whole
        self._pipelines = {_name(recipe): _pipeline_of(recipe, whole.fold.training) for recipe in recipes}
        self._block = list(self._pipelines.values())
        self._score_type = np.dtype(catalogue.estimators()[recipes[0].estimator.name].score_type)

    def fit(self, recipe: Recipe) -> RowFit | None:
        """The recipe within its wrappers. None if any fit would lack a class, which is left to the plain fit."""
        learned = recipe.threshold if recipe.threshold and recipe.threshold.is_learned else None
        wrappers = [wrapper for wrapper in (learned, recipe.calibration) if wrapper]
        if (wrappers or recipe.threshold) and not _has_every_class(self._whole, wrappers):
            return None
        pipeline = self._pipelines[_name(recipe)]
        if recipe.threshold:
            return self._with_threshold(pipeline, recipe.calibration, recipe.threshold)
        return self._calibrated(self._whole, pipeline, recipe.calibration)

    def _with_threshold(self, pipeline: Recipe, calibration: Calibration | None, threshold: Threshold) -> RowFit:
        def scores_of(output: Output) -> Scores:
            score_type = np.dtype(float) if calibration else self._score_type
            return Scores.of(output, score_type, prefers_probabilities=True)

        training = self._whole.fold.training
        of_whole = self._calibrated(self._whole, pipeline, calibration)
        tested = scores_of(of_whole.output).values
        if threshold.risk is not None:
            return _decided(of_whole, tested, threshold.risk, training.shown_class)
        splits, folds = self._whole.divided(threshold.folds)
        of_folds = [self._calibrated(fold, pipeline, calibration) for fold in folds]
        held_out = scores_of(_in_row_order(of_folds, splits))
        with noting() as notes:
            least_score = choose_threshold(held_out, training, splits, threshold)
        of_whole = replace(of_whole, notes=merged(of_whole.notes, *(fitted.notes for fitted in of_folds), notes))
        return _decided(of_whole, tested, least_score, training.shown_class)

    def _calibrated(self, fold: WrapperFold, pipeline: Recipe, calibration: Calibration | None) -> RowFit:
        if calibration is None:
            return fold.fit(self._block, pipeline)

        def scores_of(output: Output) -> Scores:
            return Scores.of(output, self._score_type, prefers_probabilities=False)

        splits, folds = fold.divided(calibration.folds)
        of_folds = [each.fit(self._block, pipeline) for each in folds]
        of_whole = fold.fit(self._block, pipeline)
        with noting() as notes:
            calibrated = calibrate(scores_of(_in_row_order(of_folds, splits)), fold.fold.training, calibration)
            probability = finite(calibrated.probabilities(scores_of(of_whole.output).values), "probabilities")
            # Only a calibration that falls somewhere can reverse a ranking, so the others need no further fit.
            extremes: Array = np.tile([[-_FAR], [_FAR]], len(calibrated.curves))
            if fold is self._whole and is_reversed(calibrated.curves, extremes):
                of_probe = fold.probe.fit(self._block, pipeline)
                if is_reversed(calibrated.curves, scores_of(of_probe.output).values):
                    warn_of_reversal(calibration)
        return RowFit(
            Output(probability.argmax(axis=1), None, probability),
            merged(*(fitted.notes for fitted in of_folds), of_whole.notes, notes),
            of_whole.parts,
        )


def _decided(fitted: RowFit, scores: Array, threshold: float, positive: int) -> RowFit:
    """The fit, with the positive class for each row whose score reaches the threshold."""
    predicted = np.where(scores_for(positive, scores) >= threshold, positive, 1 - positive)
    return replace(fitted, output=replace(fitted.output, predicted=predicted), threshold=threshold)


def _name(recipe: Recipe) -> str:
    """What tells a block's recipes apart, whichever of their wrappers they have."""
    return recipe.estimator.key()


def _pipeline_of(recipe: Recipe, training: Problem) -> Recipe:
    """The recipe without wrappers. Its class weights follow all the training rows, on the wrappers' folds too."""
    estimator = recipe.estimator
    if estimator.params.get("class_weight") == "inverse_positive":
        by_code = estimator_params(estimator, training, training.y, training.weights)["class_weight"]
        by_label = {training.classes[code]: weight for code, weight in by_code.items()}
        estimator = replace(estimator, params=estimator.params | {"class_weight": by_label})
    return replace(recipe, estimator=estimator, calibration=None, threshold=None)


def _has_every_class(fold: WrapperFold, wrappers: Sequence[Calibration | Threshold]) -> bool:
    """Whether every fit within these wrappers, of which the outermost is first, is trained on every class."""
    if not fold.has_every_class:
        return False
    if not wrappers:
        return True
    _, folds = fold.divided(wrappers[0].folds)
    return all(_has_every_class(each, wrappers[1:]) for each in (fold, *folds))


def _in_row_order(of_folds: Sequence[RowFit], splits: Splits) -> Output:
    """The output for every training row, each from the fit that held it out."""
    held = np.concatenate([held for _, held in splits])
    return Output.joining([fitted.output for fitted in of_folds]).take(np.argsort(held))
