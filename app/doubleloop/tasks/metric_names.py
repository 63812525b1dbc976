"""The metrics that a spec may name. `protocol.scoring` computes them."""

from dataclasses import dataclass
from typing import Literal

from doubleloop.spec.base import Task

_CLASSES: tuple[Task, ...] = ("classification",)
_CLASSES_OR_LABELS: tuple[Task, ...] = ("classification", "multilabel")
_VALUES: tuple[Task, ...] = ("regression",)


@dataclass(frozen=True)
class Metric:
    description: str
    tasks: tuple[Task, ...] = _CLASSES
    needs: Literal["predictions", "ranking", "probabilities"] = "predictions"
    loss: bool = False
    # Set for a metric of two classes: what serves for more.
    for_many_classes: str | None = None
    needs_positive: bool = False


_RATES = {
    "precision": "The share of predicted positives that are right",
    "recall": "The share of true positives that are found (sensitivity)",
    "f1": "The harmonic mean of precision and recall",
}
_AVERAGES = {
    "macro": "averaged over the classes",
    "micro": "over all classes' counts together",
    "weighted": "averaged over the classes by their size",
}

METRICS: dict[str, Metric] = {
    "accuracy": Metric("The share of rows predicted correctly (multi-label: in every label).", _CLASSES_OR_LABELS),
    "balanced_accuracy": Metric("Recall averaged over the classes among the test rows."),
    **{
        rate: Metric(f"{words}.", for_many_classes=f"{rate}_macro", needs_positive=True)
        for rate, words in _RATES.items()
    },
    **{
        f"{rate}_{average}": Metric(f"{words}, {how}.", _CLASSES_OR_LABELS)
        for rate, words in _RATES.items()
        for average, how in _AVERAGES.items()
    },
    **{
        f"{rate}_samples": Metric(f"{words}, averaged over the rows.", ("multilabel",))
        for rate, words in _RATES.items()
    },
    "specificity": Metric(
        "The share of true negatives that are found.", for_many_classes="recall_macro", needs_positive=True
    ),
    "matthews_corrcoef": Metric("Matthews' correlation coefficient (MCC)."),
    "cohen_kappa": Metric("Cohen's kappa: agreement beyond chance."),
    "roc_auc": Metric(
        "The area under the ROC curve (multi-label: averaged over the labels).",
        _CLASSES_OR_LABELS,
        "ranking",
        for_many_classes="roc_auc_ovr",
    ),
    **{
        f"roc_auc_{scheme}{suffix}": Metric(f"ROC AUC of {words}, averaged{how}.", needs="probabilities")
        for scheme, words in (("ovr", "each class against the rest"), ("ovo", "each pair of classes"))
        for suffix, how in (("", ""), ("_weighted", " by class size"))
    },
    "average_precision": Metric(
        "The area under the precision-recall curve (more than two classes or labels: averaged).",
        _CLASSES_OR_LABELS,
        "ranking",
        needs_positive=True,
    ),
    "log_loss": Metric("The mean negative log probability of the true class.", needs="probabilities", loss=True),
    "brier_score": Metric("The mean squared error of the probabilities.", needs="probabilities", loss=True),
    "hamming_loss": Metric("The share of labels that are wrong.", ("multilabel",), loss=True),
    "r2": Metric("The share of the variance that is explained.", _VALUES),
    "root_mean_squared_error": Metric("RMSE, in the target's units.", _VALUES, loss=True),
    "mean_squared_error": Metric("The mean squared error.", _VALUES, loss=True),
    "mean_absolute_error": Metric("MAE, in the target's units.", _VALUES, loss=True),
}

_SHORT_NAMES = {
    "mcc": "matthews_corrcoef",
    "kappa": "cohen_kappa",
    "sensitivity": "recall",
    "rmse": "root_mean_squared_error",
    "mae": "mean_absolute_error",
}
# Results keep the name that the spec used.
METRICS |= {short: METRICS[name] for short, name in _SHORT_NAMES.items()}

DEFAULT_METRIC: dict[Task, str] = {"classification": "accuracy", "regression": "r2", "multilabel": "f1_macro"}


def full_name(metric: str) -> str:
    return _SHORT_NAMES.get(metric, metric)


def default_rope(metric: str) -> float | None:
    """The difference that is too small to matter. A score without an upper bound has no natural one."""
    return None if full_name(metric).endswith(("_error", "log_loss")) else 0.01
