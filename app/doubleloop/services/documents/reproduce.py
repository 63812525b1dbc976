"""Recompute this bundle's test scores without doubleloop, and compare them: python reproduce.py

Each cell in cells.json holds a split's rows, its pipeline with the chosen hyperparameters, and the reported scores.
An ensemble's cell holds a pipeline and a weight for each of its members.
The folder `portable` holds the little that fitting needs beyond the libraries in requirements.txt.
"""

import json
import sys
import warnings
from functools import cache
from itertools import combinations
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import numpy as np
from sklearn import config_context, metrics
from sklearn.base import is_regressor
from sklearn.calibration import CalibratedClassifierCV
from sklearn.model_selection import TunedThresholdClassifierCV
from threadpoolctl import threadpool_limits

HERE = Path(__file__).parent
TOLERANCE = 1e-9

# Some rows' x and y, and any sample_weight and groups.
Rows = dict[str, Any]


def build(node: Any) -> Any:
    """The object, such as a pipeline, that a node of cells.json describes."""
    if isinstance(node, list):
        return [build(item) for item in node]
    if not isinstance(node, dict):
        return node
    if "items" in node:
        return {"tuple": tuple, "dict": dict}[node["type"]](build(node["items"]))
    target: Any = resolve_name(node["path"])
    return (
        target(*build(node["args"]), **{k: build(v) for k, v in node["params"].items()}) if "args" in node else target
    )


class ListedFolds:
    """Gives the folds that were used on these very rows."""

    def __init__(self, cell: dict[str, Any], x: Any, listed: list[dict[str, Any]]) -> None:
        place = {row: index for index, row in enumerate(cell["train"])}
        self.folds = {x[[place[row] for row in item["rows"]]].tobytes(): item["folds"] for item in listed}

    def split(self, x: Any, y: Any = None, groups: Any = None) -> Any:
        """The training and test positions of each fold of these rows."""
        return ((np.array(a), np.array(b)) for a, b in self.folds[x.tobytes()])

    def get_n_splits(self, *_: Any) -> int:
        """The number of folds."""
        return len(next(iter(self.folds.values())))


class ByOrigin:
    """A fitted model that answers once for each origin, in the order of their codes. It is for `aggregate`."""

    def __init__(self, model: Any, origins: Any, dataset: dict[str, Any]) -> None:
        self.model = model
        self.votes = dataset["aggregate"] == "vote"
        self.positive = positive_code(dataset)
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


class Ensemble:
    """The weighted mean of what a cell's members say of its test rows, each from its own columns."""

    def __init__(self, cell: dict[str, Any], dataset: dict[str, Any]) -> None:
        self.mean: Any = 0.0
        self.positive = positive_code(dataset)
        self.threshold = cell["least_risk"]
        for member in cell["members"]:
            train, test = sides(cell | member, dataset)
            _, model = fitted(cell | member, train, test, dataset)
            self.classes_: Any = model.classes_ if dataset["classes"] else None
            said = model.predict_proba(test["x"]) if dataset["classes"] else model.predict(test["x"])
            self.mean = self.mean + member["weight"] * np.asarray(said, float)

    def predict_proba(self, x: Any) -> Any:
        """The mean probabilities."""
        return self.mean

    def predict(self, x: Any) -> Any:
        """The class by its threshold, or else the most probable one; or the mean number."""
        if self.threshold is not None and self.positive is not None:
            return np.where(self.mean[:, self.positive] >= self.threshold, self.positive, 1 - self.positive)
        return self.mean if self.classes_ is None else np.asarray(self.classes_)[self.mean.argmax(axis=1)]


def rounded(scores: Any) -> Any:
    """To 40 bits, so that means which are equal but for rounding errors tie."""
    fraction, exponent = np.frexp(scores)
    return np.ldexp(np.round(np.ldexp(fraction, 40)), exponent - 40)


def as_matrix(scores: Any, model: Any) -> Any:
    """The scores in one array, where a multi-label model gives an array for each label."""
    if isinstance(scores, list):
        return np.column_stack([part @ classes for part, classes in zip(scores, model.classes_, strict=True)])
    return scores


def of_predictions(name: str, positive: int | None, y: Any, said: Any, weights: Any) -> Any:
    """The value of a metric that needs only the true targets and the predicted ones."""
    rate, _underscore, average = name.partition("_")
    weighing = {} if weights is None else {"sample_weight": weights}
    if name == "specificity":
        return metrics.recall_score(y, said, pos_label=1 - (positive or 0), **weighing)
    if rate in ("precision", "recall", "f1"):
        options = {"average": average} if average else {"pos_label": positive}
        return getattr(metrics, f"{rate}_score")(y, said, **options, **weighing)
    return (getattr(metrics, f"{name}_score", None) or getattr(metrics, name))(y, said, **weighing)


def positive_code(dataset: dict[str, Any]) -> int | None:
    """The positive class's position among the classes, which is how the tables hold it; or None."""
    return None if dataset["positive"] is None else int(dataset["classes"].index(dataset["positive"]))


def needs_probabilities(name: str) -> bool:
    """Whether the metric is one of probabilities, rather than of classes or of a ranking."""
    return name.startswith("roc_auc_") or name in ("log_loss", "brier_score")


def measure(name: str, model: Any, test: Rows, dataset: dict[str, Any]) -> Any:
    """A fitted model's score on the test rows, by the metric of this name."""
    x = test["x"]
    y = test["y"]
    weights = test.get("sample_weight")
    ranks = name in ("roc_auc", "average_precision")
    count = len(dataset["classes"])
    positive = positive_code(dataset)
    if not (ranks or needs_probabilities(name)):
        return of_predictions(name, positive, y, model.predict(x), weights)
    decides = ranks and hasattr(model, "decision_function")
    scores = as_matrix(model.decision_function(x) if decides else model.predict_proba(x), model).astype(float)
    if y.ndim == 1:
        seen = np.column_stack([-scores, scores]) if scores.ndim == 1 else scores
        scores = np.full((len(y), count), seen.min() - 1 if decides else 0.0)
        scores[:, model.classes_] = seen
    if name in ("log_loss", "brier_score"):
        loss = metrics.log_loss if name == "log_loss" else metrics.brier_score_loss
        return loss(y, scores, labels=range(count), sample_weight=weights)
    if y.ndim == 1 and count == 2:
        y = y == (1 if positive is None else positive)
        scores = scores[:, 1 if positive is None else positive]
    if name == "average_precision":
        return metrics.average_precision_score(y, scores, sample_weight=weights)
    average = "weighted" if name.endswith("weighted") else "macro"
    if "ovo" in name and scores.ndim == 2:
        return one_against_one(y, scores, np.ones(len(y)) if weights is None else weights, average)
    return metrics.roc_auc_score(y, scores, multi_class="ovr", average=average, sample_weight=weights)


def one_against_one(y: Any, scores: Any, weights: Any, average: str) -> Any:
    """The mean AUC over the pairs of classes. scikit-learn's own takes no weights."""
    values = []
    sizes = []
    for pair in combinations(np.unique(y), 2):
        of_pair = weights * np.isin(y, pair)
        values.append(
            np.mean([metrics.roc_auc_score(y == code, scores[:, code], sample_weight=of_pair) for code in pair])
        )
        sizes.append(of_pair.sum())
    return np.average(values, weights=sizes if average == "weighted" else None)


def fitted(cell: dict[str, Any], train: Rows, test: Rows, dataset: dict[str, Any]) -> tuple[Any, Any]:
    """The model that gives a cell's classes or numbers, and the one that gives its probabilities."""
    if "pipeline" not in cell:
        ensemble = Ensemble(cell, dataset)
        return ensemble, ensemble
    apart = cell.get("calibration", {}).get("probabilities_only", False)
    positive = positive_code(dataset)
    model = fit(cell, train, positive, calibrate="calibration" in cell and not apart, threshold="threshold" in cell)
    calibrated = fit(cell, train, positive, calibrate=True, threshold=False) if apart else model
    if dataset["aggregate"]:
        return ByOrigin(model, test["groups"], dataset), ByOrigin(calibrated, test["groups"], dataset)
    return model, calibrated


def of_classes_or_numbers(cell: dict[str, Any], train: Rows, test: Rows, dataset: dict[str, Any]) -> dict[str, Any]:
    """A cell's scores, by name."""
    model, calibrated = fitted(cell, train, test, dataset)
    if dataset["aggregate"]:
        firsts = np.unique(test["groups"], return_index=True)[1]
        test = {name: values if name == "x" else values[firsts] for name, values in test.items()}
    return {n: measure(n, calibrated if needs_probabilities(n) else model, test, dataset) for n in cell["scores"]}


def of_survival(cell: dict[str, Any], train: Rows, test: Rows, dataset: dict[str, Any]) -> dict[str, Any]:
    """A cell's scores, by name."""
    survival = resolve_name("portable.survival_scores")
    horizon = dataset["horizon"]
    model = build(cell["pipeline"]).fit(train["x"], survival.structured(train["y"]), **known_of(train))
    y = test["y"]
    risks = resolve_name("portable.absolute_risk")
    risk = risks.ranking_of(model, test["x"], horizon)
    weights = test.get("sample_weight", np.ones(len(test["y"])))
    terms = risks.censoring_terms(model, test["x"], y, train["y"], train.get("sample_weight"), horizon)
    ipcw, brier = terms.T[:2]
    return {
        "concordance": survival.concordance(y, risk, weights),
        "concordance_ipcw": survival.concordance(y, risk, weights, survival.uno_weights(y, ipcw, horizon)),
        "integrated_brier_score": np.average(brier, weights=weights),
        "roc_auc": horizon and survival.auc_at(horizon, y, risk, weights, terms),
    }


def known_of(rows: Rows) -> Rows:
    """The weights and origins that these rows have, as `fit` takes them."""
    return {name: rows[name] for name in ("sample_weight", "groups") if name in rows}


def fit(cell: dict[str, Any], train: Rows, positive: int | None, *, calibrate: bool, threshold: bool) -> Any:
    """A cell's pipeline fitted on its training rows, inside the wrappers that are asked for."""
    model = build(cell["pipeline"])
    labels = train["y"]
    if not (calibrate or threshold):
        return model.fit(train["x"], labels, **known_of(train))

    def merit(y: Any, said: Any, pos_label: Any, sample_weight: Any = None) -> Any:
        return of_predictions(cell["threshold"]["metric"], positive, y, said, sample_weight)

    with config_context(enable_metadata_routing=True):
        if calibrate:
            # Calibration numbers the classes of the training rows afresh, and its pipeline names weights likewise.
            calibration = cell["calibration"]
            seen, labels = np.unique(labels, return_inverse=True)
            folds = ListedFolds(cell, train["x"], calibration["folds"])
            model = CalibratedClassifierCV(
                build(calibration["pipeline"]), method=calibration["method"], cv=folds, ensemble=False
            )
            model.set_fit_request(sample_weight=True)
        if threshold and "purpose" in cell["threshold"]:
            return fit_for_purpose(model, cell, train, positive)
        if threshold:
            scorer = metrics.make_scorer(merit, pos_label=1 if positive is None else positive)
            folds = ListedFolds(cell, train["x"], cell["threshold"]["folds"])
            model = TunedThresholdClassifierCV(model, scoring=scorer.set_score_request(sample_weight=True), cv=folds)
        model.fit(train["x"], labels, **known_of(train))
    if calibrate and not threshold:
        model.classes_ = seen
    return model


def fit_for_purpose(model: Any, cell: dict[str, Any], train: Rows, positive: int | None) -> Any:
    """The model with a fixed risk as its threshold, or with the one for a sensitivity or a specificity."""
    rule = cell["threshold"]
    folds = ListedFolds(cell, train["x"], rule["folds"]).split(train["x"]) if rule["folds"] else ()
    fit_with_threshold = resolve_name("portable.thresholds:fit_for_purpose")
    return fit_with_threshold(model, train["x"], train["y"], known_of(train), rule["purpose"], positive, folds)


@cache
def read(path: str) -> Rows:
    """The arrays of a table in the bundle."""
    return dict(np.load(HERE / path))


def sides(cell: dict[str, Any], dataset: dict[str, Any]) -> list[Rows]:
    """A cell's training rows and its test rows."""
    table = read(cell.get("table", dataset["table"]))
    return [{name: values[cell[side]] for name, values in table.items()} for side in ("train", "test")]


def main() -> int:
    """Refit every cell, print the scores that differ, and return the exit status: 0 if all agree."""
    warnings.simplefilter("ignore")
    sys.path.insert(0, str(HERE))
    threadpool_limits(1)  # As in the service. Sums in another order could round otherwise.
    datasets, cells = (json.loads((HERE / f"{name}.json").read_text()) for name in ("datasets", "cells"))
    if not (HERE / "tables").is_dir():
        sys.exit("This bundle holds no data. Fetch it again with ?tables=true.")
    agreeing = 0
    differing = 0
    for cell in cells:
        dataset = datasets[cell["dataset"]]
        train, test = sides(cell, dataset)
        refit = of_survival if dataset["has_times"] else of_classes_or_numbers
        scores = refit(cell, train, test, dataset)
        for name, reported in cell["scores"].items():
            value = scores[name]
            if abs(value - reported) <= TOLERANCE * max(1, abs(reported)):
                agreeing += 1
            else:
                differing += 1
                print(f"{cell['dataset']}, {cell['method']}, split {cell['split']}: {name} is {value}, not {reported}")
    print(f"{agreeing} scores agree, and {differing} differ.")
    return 0 if agreeing and not differing else 1


if __name__ == "__main__":
    sys.exit(main())
