"""What a sentence calls each metric, and what guessing scores in it."""

from doubleloop.tasks.problem import Problem

# Any other is called by its name, with spaces.
_TITLES = {
    "roc_auc": "AUC",
    "roc_auc_ovr": "one-against-rest AUC",
    "roc_auc_ovo": "pairwise AUC",
    "roc_auc_ovr_weighted": "weighted one-against-rest AUC",
    "roc_auc_ovo_weighted": "weighted pairwise AUC",
    "brier_score": "Brier score",
    "integrated_brier_score": "integrated Brier score",
    "concordance": "C-index",
    "concordance_ipcw": "Uno's C-index",
    "matthews_corrcoef": "MCC",
    "mcc": "MCC",
    "cohen_kappa": "kappa",
    "hamming_loss": "Hamming loss",
    "r2": "R\u00b2",
    "root_mean_squared_error": "RMSE",
    "rmse": "RMSE",
    "mae": "MAE",
    "f1": "F1 score",
    **{
        f"{rate}_{average}": f"{words} {title}"
        for rate, title in {"precision": "precision", "recall": "recall", "f1": "F1 score"}.items()
        for average, words in {"macro": "macro", "micro": "micro", "weighted": "weighted", "samples": "per-row"}.items()
    },
}
_ZERO_BY_CHANCE = ("matthews_corrcoef", "mcc", "cohen_kappa", "kappa", "r2")


def metric_title(metric: str) -> str:
    """What a sentence or a plot calls the metric, such as "AUC"."""
    return _TITLES.get(metric, metric.replace("_", " "))


def chance_level(metric: str, problem: Problem) -> float | None:
    """What a model that knows nothing scores, where that does not depend on what it guesses."""
    if metric.startswith(("roc_auc", "concordance")):
        return 0.5
    if metric == "balanced_accuracy":
        return 1 / len(problem.classes)
    return 0.0 if metric in _ZERO_BY_CHANCE else None
