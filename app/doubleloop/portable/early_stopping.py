"""Early stopping on whole origins. Among rows of the origins that it trains on, a model seems to improve for ever."""

import warnings
from copy import deepcopy
from typing import Any

import numpy as np
from sklearn.base import is_classifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import GroupShuffleSplit

from .class_weights import with_class_weights
from .pipeline import with_weights
from .rows import SYNTHETIC, Rows

_DRAWS = 20
# scikit-learn's boosting stops early by default past this.
_MANY_ROWS = 10_000


def hold_back(rows: Rows, fraction: float, estimator: Any, seed: int) -> tuple[Rows, Rows] | None:
    """The rows to train on, and this share of the origins, or else of the rows, to judge by.

    Of a few draws it takes the first that leaves every class in training and holds back the most classes. It warns and
    gives None if there is none.
    """
    origins = np.arange(len(rows.y)) if rows.origins is None else rows.origins
    classes = rows.y if is_classifier(estimator) and rows.y.ndim == 1 else np.zeros(len(rows.y))
    count = len(np.unique(origins))
    draws = []
    if count > 1 and SYNTHETIC not in origins:
        size = int(np.clip(np.ceil(fraction * count), 1, count - 1))
        draws = list(GroupShuffleSplit(_DRAWS, test_size=size, random_state=seed).split(origins, groups=origins))
    draws = [(train, held) for train, held in draws if np.array_equal(np.unique(classes[train]), np.unique(classes))]
    if not draws:
        warnings.warn("No whole origins can be held back here, so these fits did not stop early.", stacklevel=1)
        return None
    train, held = max(draws, key=lambda draw: len(np.unique(classes[draw[1]])))
    return rows.take(train), rows.take(held)


def fit_boosting(model: Any, rows: Rows) -> Any:
    """scikit-learn's histogram boosting, fitted. Without origins, it holds back rows in its own way."""
    changes, train, held = boosting_parts(model, rows)
    asked = {name: getattr(model, name) for name in changes if name != "early_stopping"}
    judged = {} if held is None else {"X_val": held.x, "y_val": held.y, "sample_weight_val": held.weights}
    return model.set_params(**changes).fit(train.x, train.y, train.weights, **judged).set_params(**asked)


def boosting_parts(model: Any, rows: Rows) -> tuple[dict[str, Any], Rows, Rows | None]:
    """The parameters to change for a fit of histogram boosting, the rows to train on, and any origins to judge by."""
    changes: dict[str, Any]
    if is_classifier(model):
        # It would not give the classes' weights to rows that are held back for it.
        changes = {"class_weight": None}
        rows = with_class_weights(rows, model.class_weight)
    else:
        # tol is in the units of the loss, so a small target would never seem to improve.
        changes = {"tol": model.tol * min(float(rows.y.var()), 1.0)}
    size = model.validation_fraction
    if not stops_early(model, rows) or rows.origins is None or size is None:
        return changes, rows, None
    parts = hold_back(rows, size / len(rows.y) if isinstance(size, int) else size, model, model.random_state)
    if parts is None:
        return changes | {"early_stopping": False}, rows, None
    return changes | {"early_stopping": True}, *parts


def stops_early(model: Any, rows: Rows) -> bool:
    """Whether this histogram boosting stops early on these rows."""
    return len(rows.y) > _MANY_ROWS if model.early_stopping == "auto" else bool(model.early_stopping)


def fit_network(model: Any, rows: Rows) -> Any:
    """A multi-layer perceptron, fitted. It takes no validation rows, so to stop early it is run pass by pass."""
    if not model.early_stopping or model.solver == "lbfgs":
        return with_weights(model, rows)
    if rows.origins is None and not is_classifier(model):
        return with_weights(model, rows)
    seed = model.random_state
    if (parts := hold_back(rows, model.validation_fraction, model, seed)) is None:
        return with_weights(model.set_params(early_stopping=False), rows)
    train, held = parts
    best = None
    best_score = -np.inf
    idle = 0
    classes = np.unique(rows.y) if rows.y.ndim == 1 else np.arange(rows.y.shape[1])
    # Given a number, each pass would shuffle the rows alike.
    model.set_params(early_stopping=False, random_state=np.random.RandomState(seed))
    for _ in range(model.max_iter):
        model.partial_fit(train.x, train.y, train.weights, **({"classes": classes} if is_classifier(model) else {}))
        score = _merit(model, held)
        idle = 0 if score >= best_score + model.tol else idle + 1
        if best is None or score > best_score:
            best = deepcopy((model.coefs_, model.intercepts_))
            best_score = score
        if idle > model.n_iter_no_change:
            break
    else:
        warnings.warn("The network was still improving after max_iter passes.", ConvergenceWarning, stacklevel=1)
    assert best is not None
    model.coefs_, model.intercepts_ = best
    return model.set_params(random_state=seed)


def _merit(network: Any, held: Rows) -> float:
    """R², or for classes the mean log likelihood. Accuracy stays flat while a network learns a rare class."""
    if not is_classifier(network):
        return float(network.score(held.x, held.y, **held.weighing))
    probability = network.predict_proba(held.x)
    if held.y.ndim == 1:
        of_truth = np.take_along_axis(probability, np.searchsorted(network.classes_, held.y)[:, None], axis=1)
    else:
        of_truth = np.where(held.y, probability, 1 - probability)
    return float(np.average(np.log(of_truth.clip(min=1e-15)).mean(axis=1), weights=held.weights))
