"""Score each feature against a target that scikit-learn's own functions do not take."""

from typing import Any

import numpy as np

from .rows import Array


def mean_over_labels(function: Any, x: Array, y: Array) -> Array:
    """Each feature's score, averaged over the labels that vary."""
    scores = [function(x, label) for label in y.T if np.ptp(label)]
    return np.asarray(np.mean([result[0] if isinstance(result, tuple) else result for result in scores], axis=0))


def cox_score(x: Array, y: Array) -> Array:
    """For each column, the score test's chi-square in a Cox model of that column alone, with Breslow's ties."""
    order = np.argsort(-y["time"], kind="stable")
    x = x[order] - x.mean(axis=0)
    event = y["event"][order]
    time = y["time"][order]
    at_risk = np.searchsorted(-time, -time[event], side="right")
    sums = np.cumsum(x, axis=0)[at_risk - 1]
    squares = np.cumsum(x**2, axis=0)[at_risk - 1]
    if "entry" in (y.dtype.names or ()):
        entries = y["entry"][order]
        latest_first = np.argsort(-entries, kind="stable")
        waiting = np.searchsorted(-entries[latest_first], -time[event], side="right")
        by_entry = np.vstack([np.zeros(x.shape[1]), x[latest_first]])
        sums -= np.cumsum(by_entry, axis=0)[waiting]
        squares -= np.cumsum(by_entry**2, axis=0)[waiting]
        at_risk -= waiting
    mean = sums / at_risk[:, None]
    mean_square = squares / at_risk[:, None]
    score = np.sum(x[event] - mean, axis=0)
    information = np.sum(mean_square - mean**2, axis=0)
    chi_square: Array = np.divide(score**2, information, out=np.zeros_like(score), where=information > 0)
    return chi_square
