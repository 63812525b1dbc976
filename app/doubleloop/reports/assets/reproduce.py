"""Recompute this bundle's test scores with scikit-learn alone, and compare them: python reproduce.py

Each cell in cells.json holds a split's rows, its pipeline with the chosen hyperparameters, and the reported scores.
"""

import json
import re
import sys
import warnings
from functools import cache, partial
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import numpy as np
from sklearn import metrics
from sklearn.base import BaseEstimator, TransformerMixin, clone, is_regressor
from sklearn.calibration import CalibratedClassifierCV
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import TunedThresholdClassifierCV
from sklearn.preprocessing import FunctionTransformer

HERE = Path(__file__).parent
TOLERANCE = 1e-9


def mean_over_labels(function: Any, x: Any, y: Any) -> Any:
    """Each feature's score, averaged over the labels that vary."""
    scores = [function(x, label) for label in y.T if np.ptp(label)]
    return np.mean([each[0] if isinstance(each, tuple) else each for each in scores], axis=0)


class ConfoundRemover(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Encodes all columns, and gives what least squares on the confounds leaves of the others."""

    def __init__(self, encoder: Any, confounds: Any) -> None:
        self.encoder, self.confounds = encoder, confounds

    def fit(self, x: Any, y: Any = None) -> Any:
        """Learn the encoding and the regressions."""
        self.encoder_ = clone(self.encoder or FunctionTransformer(feature_names_out="one-to-one"))
        encoded, names = self.encoder_.fit_transform(x), self.encoder_.get_feature_names_out()
        self.mask_ = np.isin([int(re.findall(r"x(\d+)", name)[0]) for name in names], self.confounds)
        self.regression_, self.left_ = LinearRegression().fit(encoded[:, self.mask_], encoded[:, ~self.mask_]), True
        self.left_ = self.transform(x).std(axis=0) > 1e-9 * encoded[:, ~self.mask_].std(axis=0)
        return self

    def transform(self, x: Any) -> Any:
        """The residuals, or 0 where only rounding is left."""
        encoded = self.encoder_.transform(x)
        return (encoded[:, ~self.mask_] - self.regression_.predict(encoded[:, self.mask_])) * self.left_


def build(node: Any) -> Any:
    """The object, such as a pipeline, that a node of cells.json describes."""
    if isinstance(node, list):
        return [build(item) for item in node]
    if not isinstance(node, dict):
        return node
    if "items" in node:
        return {"tuple": tuple, "dict": dict}[node["type"]](build(node["items"]))
    own = {"mean_over_labels": mean_over_labels, "ConfoundRemover": ConfoundRemover}
    target: Any = own.get(node["path"]) or resolve_name(node["path"])
    return (
        target(*build(node["args"]), **{k: build(v) for k, v in node["params"].items()}) if "args" in node else target
    )


class ListedFolds:
    """Gives the folds that were used on these very rows."""

    def __init__(self, x: Any, listed: list[dict[str, Any]]) -> None:
        self.folds = {x[item["rows"]].tobytes(): item["folds"] for item in listed}

    def split(self, x: Any, y: Any = None, groups: Any = None) -> Any:
        """The training and test positions of each fold of these rows."""
        return ((np.array(a), np.array(b)) for a, b in self.folds[x.tobytes()])

    def get_n_splits(self, *_: Any) -> int:
        """The number of folds."""
        return len(next(iter(self.folds.values())))


class ByOrigin:
    """A fitted model that answers once for each origin, in the order of their codes. It is for `aggregate`."""

    def __init__(self, model: Any, origins: Any, dataset: dict[str, Any]) -> None:
        self.model, self.votes, self.positive = model, dataset["aggregate"] == "vote", positive_code(dataset)
        self.members = [np.flatnonzero(origins == code) for code in np.unique(origins)]
        self.classes_ = getattr(model, "classes_", None)
        self.kind = next((name for name in ("predict_proba", "decision_function") if hasattr(model, name)), None)
        if self.kind:
            setattr(self, self.kind, self.scores)

    def means(self, values: Any) -> Any:
        """Each origin's mean."""
        return np.array([values[rows].mean(axis=0) for rows in self.members])

    def scores(self, x: Any) -> Any:
        """Each origin's mean probabilities, or else decision values."""
        return rounded(self.means(as_matrix(getattr(self.model, self.kind or "")(x), self.model)))

    def predict(self, x: Any) -> Any:
        """Each origin's number, class or labels."""
        said = self.model.predict(x)
        if is_regressor(self.model):
            return self.means(said)
        shares = self.means(said if said.ndim == 2 else said[:, None] == self.classes_)
        scores = self.scores(x) if self.kind else shares
        if said.ndim == 2:
            even = 0 if self.kind == "decision_function" else 0.5
            return np.where(self.votes & (shares != 0.5), shares > 0.5, scores > even).astype(int)
        scores = np.column_stack([-scores, scores]) if scores.ndim == 1 else scores
        if hasattr(self.model, "best_threshold_"):
            positive = 1 if self.positive is None else self.positive
            reached = scores[:, positive] >= rounded(self.model.best_threshold_)
            scores = np.eye(2)[np.where(reached, positive, 1 - positive)]
        beaten = self.votes & (shares < shares.max(axis=1, keepdims=True))
        return np.asarray(self.classes_)[np.where(beaten, -np.inf, scores).argmax(axis=1)]


def rounded(scores: Any) -> Any:
    """To 40 bits, so that means which are equal but for rounding errors tie."""
    fraction, exponent = np.frexp(scores)
    return np.ldexp(np.round(np.ldexp(fraction, 40)), exponent - 40)


def as_matrix(scores: Any, model: Any) -> Any:
    """The scores in one array, where a multi-label model gives an array for each label."""
    if isinstance(scores, list):
        return np.column_stack([part @ classes for part, classes in zip(scores, model.classes_, strict=True)])
    return scores


def of_predictions(name: str, positive: int | None, y: Any, said: Any, **_: Any) -> Any:
    """The value of a metric that needs only the true targets and the predicted ones."""
    rate, _underscore, average = name.partition("_")
    if name == "specificity":
        return metrics.recall_score(y, said, pos_label=1 - (positive or 0))
    if rate in ("precision", "recall", "f1"):
        options = {"average": average} if average else {"pos_label": positive}
        return getattr(metrics, f"{rate}_score")(y, said, **options)
    return (getattr(metrics, f"{name}_score", None) or getattr(metrics, name))(y, said)


def positive_code(dataset: dict[str, Any]) -> int | None:
    """The positive class's position among the classes, which is how the tables hold it; or None."""
    return None if dataset["positive"] is None else int(dataset["classes"].index(dataset["positive"]))


def needs_probabilities(name: str) -> bool:
    """Whether the metric is one of probabilities, rather than of classes or of a ranking."""
    return name.startswith("roc_auc_") or name in ("log_loss", "brier_score")


def measure(name: str, model: Any, x: Any, y: Any, dataset: dict[str, Any]) -> Any:
    """A fitted model's score on these rows, by the metric of this name."""
    ranks, count, positive = name in ("roc_auc", "average_precision"), len(dataset["classes"]), positive_code(dataset)
    if not (ranks or needs_probabilities(name)):
        return of_predictions(name, positive, y, model.predict(x))
    decides = ranks and hasattr(model, "decision_function")
    scores = as_matrix(model.decision_function(x) if decides else model.predict_proba(x), model)
    if y.ndim == 1:
        seen = np.column_stack([-scores, scores]) if scores.ndim == 1 else scores
        scores = np.full((len(y), count), seen.min() - 1 if decides else 0.0)
        scores[:, model.classes_] = seen
    if name in ("log_loss", "brier_score"):
        return (metrics.log_loss if name == "log_loss" else metrics.brier_score_loss)(y, scores, labels=range(count))
    if y.ndim == 1 and count == 2:
        y, scores = y == (1 if positive is None else positive), scores[:, 1 if positive is None else positive]
    if name == "average_precision":
        return metrics.average_precision_score(y, scores)
    average = "weighted" if name.endswith("weighted") else "macro"
    return metrics.roc_auc_score(y, scores, multi_class="ovo" if "ovo" in name else "ovr", average=average)


def fit(cell: dict[str, Any], x: Any, y: Any, positive: int | None, *, calibrate: bool, threshold: bool) -> Any:
    """A cell's pipeline fitted on its training rows, inside the wrappers that are asked for."""
    model, labels = build(cell["pipeline"]), y[cell["train"]]
    if calibrate:
        # Calibration numbers the classes of the training rows afresh, and its pipeline names weights likewise.
        found, (seen, labels) = cell["calibration"], np.unique(labels, return_inverse=True)
        folds = ListedFolds(x, found["folds"])
        model = CalibratedClassifierCV(build(found["pipeline"]), method=found["method"], cv=folds, ensemble=False)
    if threshold:
        found = cell["threshold"]
        merit = partial(of_predictions, found["metric"], positive)
        scorer = metrics.make_scorer(lambda *pair, **_: merit(*pair), pos_label=1 if positive is None else positive)
        model = TunedThresholdClassifierCV(model, scoring=scorer, cv=ListedFolds(x, found["folds"]))
    model.fit(x[cell["train"]], labels)
    if calibrate and not threshold:
        model.classes_ = seen
    return model


def fit_both(cell: dict[str, Any], x: Any, y: Any, positive: int | None) -> tuple[Any, Any]:
    """The model that gives the classes and the ranking, and the one that gives the probabilities."""
    apart = cell.get("calibration", {}).get("probabilities_only", False)
    model = fit(cell, x, y, positive, calibrate="calibration" in cell and not apart, threshold="threshold" in cell)
    return model, fit(cell, x, y, positive, calibrate=True, threshold=False) if apart else model


def main() -> int:
    """Refit every cell, print the scores that differ, and return the exit status: 0 if all agree."""
    warnings.simplefilter("ignore")
    datasets, cells = (json.loads((HERE / f"{name}.json").read_text()) for name in ("datasets", "cells"))
    if not (HERE / "tables").is_dir():
        sys.exit("This bundle holds no data. Fetch it again with ?tables=true.")
    read, agreeing, differing = cache(lambda path: dict(np.load(HERE / path))), 0, 0
    for cell in cells:
        dataset = datasets[cell["dataset"]]
        x, y = (read(cell.get("table", dataset["table"]))[name] for name in "xy")
        model, calibrated = fit_both(cell, x, y, positive_code(dataset))
        truth = y[cell["test"]]
        if dataset["aggregate"]:
            origins = np.array(cell["test_origins"])
            model, calibrated = ByOrigin(model, origins, dataset), ByOrigin(calibrated, origins, dataset)
            truth = truth[np.unique(origins, return_index=True)[1]]
        for name, reported in cell["scores"].items():
            value = measure(name, calibrated if needs_probabilities(name) else model, x[cell["test"]], truth, dataset)
            if abs(value - reported) <= TOLERANCE * max(1, abs(reported)):
                agreeing += 1
            else:
                differing += 1
                print(f"{cell['dataset']}, {cell['method']}, split {cell['split']}: {name} is {value}, not {reported}")
    print(f"{agreeing} scores agree, and {differing} differ.")
    return 0 if agreeing and not differing else 1


if __name__ == "__main__":
    sys.exit(main())
