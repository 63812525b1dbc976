"""Boost for the most rounds once, and score the model as it stood after each smaller number."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from sklearn.base import is_classifier
from sklearn.ensemble import HistGradientBoostingClassifier

from doubleloop.arrays import Floats
from doubleloop.learners.pipelines import build_estimator
from doubleloop.learners.recipes import Recipe
from doubleloop.tasks.classification import class_output
from doubleloop.tasks.outputs import Output, finite
from doubleloop_worker.training.shortcuts.guards import probe_rows, trusted
from doubleloop_worker.training.shortcuts.histogram_boosting import Binned, bytes_needed, staged_scores
from doubleloop_worker.training.shortcuts.interface import Answer, Prepared

# Candidates that differ only in these are fitted to the same binned rows.
_AFTER_BINNING = (
    "learning_rate",
    "max_iter",
    "max_leaf_nodes",
    "max_depth",
    "min_samples_leaf",
    "l2_regularization",
    "max_features",
    "n_iter_no_change",
)


def staged_boosting(data: Prepared, recipes: Sequence[Recipe]) -> Answer | None:
    """The shortcut for boosting: one fit answers for every number of rounds."""
    fold = data.fold
    sizes = sorted({recipe.estimator.params["max_iter"] for recipe in recipes})
    model = build_estimator(recipes[0], fold.problem, fold.training.y, fold.training.weights)
    model.set_params(max_iter=sizes[-1])
    # The absolute error's leaves are medians, which no histogram gives.
    suits = model.loss != "absolute_error" and np.ptp(data.y) > 0
    if suits and bytes_needed(model, *data.train.shape) < fold.memory_bytes / 3 and kernel_is_trusted():
        binned = _binned(model, data, recipes[0].estimator.key(without=_AFTER_BINNING))
        outputs = [_output(binned.loss, scores, data) for scores in _at_sizes(staged_scores(model, binned), sizes)]
    elif len(sizes) > 1:
        outputs = list(_at_sizes(_by_library(data.fit(recipes[0], max_iter=sizes[-1]), data), sizes))
    else:
        return None
    return lambda recipe: outputs[sizes.index(recipe.estimator.params["max_iter"])]


def _binned(model: Any, data: Prepared, key: str) -> Binned:
    """The fold's binned rows. Only the latest are kept, as a search may try many numbers of bins."""
    latest: dict[str, Binned] = data.shared("binned rows", dict)
    if key not in latest:
        latest.clear()
        latest[key] = Binned.of(model, data.rows, data.test)
    return latest[key]


def _at_sizes(stages: Iterator[Any], sizes: Sequence[int]) -> Iterator[Any]:
    """The stage after each of these rising numbers of rounds. Early stopping ends every longer run at the same one."""
    waiting = list(sizes)
    for rounds, stage in enumerate(stages, 1):
        if rounds == waiting[0]:
            waiting.pop(0)
            yield stage
    for _ in waiting:
        yield stage


def _by_library(model: Any, data: Prepared) -> Iterator[Output]:
    if not is_classifier(model):
        return map(Output, model.staged_predict(data.test))
    stages = zip(model.staged_decision_function(data.test), model.staged_predict_proba(data.test), strict=True)
    return (_of_classes(scores, probability, data) for scores, probability in stages)


def _output(loss: Any, scores: Floats, data: Prepared) -> Output:
    """The output for the test rows' scores, which have a column for each tree of a round."""
    scores = np.array(scores, order="F")
    if data.fold.problem.classes:
        return _of_classes(scores, loss.predict_proba(scores), data)
    return Output(finite(loss.link.inverse(scores.ravel()), "predictions"))


def _of_classes(scores: Floats, probability: Floats, data: Prepared) -> Output:
    seen = np.unique(data.y)
    decision = scores.ravel() if len(seen) <= 2 else scores
    best = (decision > 0).astype(int) if decision.ndim == 1 else decision.argmax(axis=1)
    return class_output(seen[best], decision, probability if data.fold.with_scores else None, seen, data.fold.problem)


@trusted
def kernel_is_trusted() -> bool:
    """Whether the kernel grows the installed scikit-learn's boosted trees."""
    rows, test = probe_rows()
    options = {"max_iter": 2, "max_leaf_nodes": 4, "min_samples_leaf": 5, "max_features": 0.7, "random_state": 0}
    model = HistGradientBoostingClassifier(**options)
    *_, scores = staged_scores(model, Binned.of(model, rows, test))
    return np.array_equal(scores, model.fit(rows.x, rows.y).decision_function(test))
