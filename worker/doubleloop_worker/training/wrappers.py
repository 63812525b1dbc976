"""Calibration and a tuned threshold. They wrap the whole pipeline, and fit it on folds that respect the origins."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.calibration import CalibratedClassifierCV
from sklearn.metrics import make_scorer
from sklearn.model_selection import BaseCrossValidator, TunedThresholdClassifierCV

from doubleloop.protocol import design
from doubleloop.protocol.arrays import Array, Floats, Ints
from doubleloop.protocol.outputs import Output
from doubleloop.protocol.problem import Problem
from doubleloop.protocol.scoring import score
from doubleloop.protocol.wrapper_folds import wrapper_folds
from doubleloop.spec.candidates import Recipe


class OriginFolds(BaseCrossValidator):  # type: ignore[misc]
    """The service's stratified k-fold, as a scikit-learn splitter that asks for groups."""

    __metadata_request__split = {"groups": True}

    def __init__(self, folds: int | None, seed: int, grouped: bool) -> None:
        self.folds, self.seed, self.grouped = folds, seed, grouped

    def get_n_splits(self, X: object = None, y: object = None, groups: object = None) -> int:
        return self.folds or design.INNER_FOLDS

    def split(self, X: object, y: Ints, groups: Ints | None = None) -> Iterator[tuple[Ints, Ints]]:
        if self.grouped and groups is None:
            raise RuntimeError("scikit-learn did not pass the origins on to the splitter, so the folds would leak.")
        return iter(wrapper_folds(y, groups, self.folds, self.seed))


class _Calibrated(CalibratedClassifierCV):  # type: ignore[misc]
    def fit(self, X: Floats, y: Ints, sample_weight: None = None, **params: Ints) -> Any:
        # With ensemble=False, scikit-learn 1.9 accepts groups and then makes the folds without them.
        splitter: OriginFolds = self.get_params(deep=False)["cv"]
        self.set_params(cv=list(splitter.split(X, y, params.get("groups"))))
        try:
            return super().fit(X, y)
        finally:
            self.set_params(cv=splitter)


def fit_wrapped(
    pipeline: Any, recipe: Recipe, training: Problem, x: Any, seed: int, labels: Array | None = None
) -> Any:
    """`labels` stand for the class codes, if the model is to know the classes by name."""
    named = np.arange(len(training.classes)) if labels is None else labels
    model, grouped = pipeline, training.groups is not None
    if recipe.calibration:
        folds = OriginFolds(recipe.calibration.folds, seed, grouped)
        model = _Calibrated(model, method=recipe.calibration.method, cv=folds, ensemble=False)
    if recipe.threshold:
        metric = recipe.threshold.metric

        def merit(truth: Array, predicted: Array, pos_label: object) -> float:
            # A fold where the metric is undefined scores the same at every threshold, and so has no say.
            return score(metric, training, (truth == named[1]) * 1, Output((predicted == named[1]) * 1)).value or 0.0

        scorer = make_scorer(merit, pos_label=named[1 if training.positive is None else training.positive].item())
        model = TunedThresholdClassifierCV(model, scoring=scorer, cv=OriginFolds(recipe.threshold.folds, seed, grouped))
    with config_context(enable_metadata_routing=True):
        return model.fit(x, named[training.y], **({"groups": training.groups} if grouped else {}))
