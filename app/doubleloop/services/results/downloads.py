"""The tables that the bundle holds and the result page offers."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial

from doubleloop.errors import Conflict, Invalid
from doubleloop.services.results import (
    characteristics,
    comparisons,
    confounds,
    failures,
    features,
    flow,
    origins,
    predictions,
    risks,
    scores,
    splits,
    tuning,
)
from doubleloop.services.results.table import ResultTable
from doubleloop.services.results.view import View

_TABLES: dict[str, Callable[[View], ResultTable]] = {
    "summary": scores.summary,
    "scores": scores.scores,
    "comparison": partial(comparisons.comparison, rope=None),
    "best-params": tuning.best_params,
    "cv-scores": tuning.cv_scores,
    "predictions": predictions.predictions,
    "splits": partial(splits.splits, inner=True),
    "failures": failures.failures,
    "flow": flow.flow,
    "characteristics": partial(characteristics.characteristics, by=None),
    "group-scores": partial(origins.group_scores, by=None),
    "heterogeneity": partial(origins.heterogeneity, by=None),
    "calibration": partial(risks.calibration_table, label=None, by=None),
    "decision-curve": partial(risks.decision_curve, label=None),
    "features": features.features,
    "stability": features.stability,
    "confounds": confounds.confounds,
}


def tables_of(view: View) -> dict[str, ResultTable]:
    """Those that apply to this experiment, by the names of their routes."""
    found = {}
    for name, table in _TABLES.items():
        with suppress(Invalid, Conflict):
            found[name] = table(view).marking(view.external)
    return found
