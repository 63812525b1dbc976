"""Calibration and a tuned threshold. They wrap the whole pipeline, and fit it on folds that respect the origins."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.calibration import CalibratedClassifierCV
from sklearn.metrics import make_scorer
from sklearn.model_selection import BaseCrossValidator, TunedThresholdClassifierCV

from doubleloop.protocol import design
from doubleloop.protocol.arrays import Floats, Ints
from doubleloop.protocol.outputs import Output
from doubleloop.protocol.problem import Problem
from doubleloop.protocol.scoring import score
from doubleloop.protocol.splitters import outer_splits
from doubleloop.protocol.table import Coded
from doubleloop.spec.candidates import Recipe
from doubleloop.spec.experiment import SplitSpec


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
        origins = None if groups is None else Coded(groups, [])
        rows = Problem("classification", y, list(map(str, range(y.max() + 1))), np.arange(len(y)), origins=origins)
        folds = self.folds or min(design.INNER_FOLDS, design.most_folds(rows, stratify=True))
        if not 2 <= folds <= rows.independent_count():
            unit = "rows" if groups is None else "origins"
            raise ValueError(f"These training rows have too few {unit} of each class to calibrate or set a threshold.")
        return iter(outer_splits(rows, SplitSpec(kind="kfold", folds=folds, repeats=1, stratify=True), self.seed))


class _Calibrated(CalibratedClassifierCV):  # type: ignore[misc]
    def fit(self, X: Floats, y: Ints, sample_weight: None = None, **params: Ints) -> Any:
        # With ensemble=False, scikit-learn 1.9 accepts groups and then makes the folds without them.
        splitter: OriginFolds = self.get_params(deep=False)["cv"]
        self.set_params(cv=list(splitter.split(X, y, params.get("groups"))))
        try:
            return super().fit(X, y)
        finally:
            self.set_params(cv=splitter)


def fit_wrapped(pipeline: Any, recipe: Recipe, training: Problem, x: Floats, seed: int) -> Any:
    model, grouped = pipeline, training.groups is not None
    if recipe.calibration:
        folds = OriginFolds(recipe.calibration.folds, seed, grouped)
        model = _Calibrated(model, method=recipe.calibration.method, cv=folds, ensemble=False)
    if recipe.threshold:
        metric = recipe.threshold.metric

        def merit(truth: Ints, predicted: Ints, pos_label: int) -> float:
            # A fold where the metric is undefined scores the same at every threshold, and so has no say.
            return score(metric, training, truth, Output(predicted)).value or 0.0

        scorer = make_scorer(merit, pos_label=1 if training.positive is None else training.positive)
        model = TunedThresholdClassifierCV(model, scoring=scorer, cv=OriginFolds(recipe.threshold.folds, seed, grouped))
    with config_context(enable_metadata_routing=True):
        return model.fit(x, training.y, **({"groups": training.groups} if grouped else {}))
