"""Fit a survival estimator once for each cause: for the event, and for the competing events together.

A downloaded model may hold no class of this package. So the fitted model is the event's, and has the other as an
attribute. `absolute_risk.py` combines them.
"""

from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import clone

from .pipeline import Fit
from .rows import Array, Rows


def fit_by_cause(model: Any, rows: Rows, fit: Fit, has_competing: bool) -> Any:
    """The model of the event's hazard, from targets with all the fields of `structured`.

    With competing events, it has `cause_times_`, at which any event happened, and `competing_model_`. That is None if
    these rows have no such event.
    """
    fields = rows.y.dtype.names or ()
    entries = rows.y["entry"] if "entry" in fields else None

    def fitted_to(happened: Array) -> Any:
        y = np.empty(len(happened), [("event", bool), ("time", float)])
        y["event"] = happened
        y["time"] = rows.y["time"]
        return fit(clone(model), replace(rows, y=y, entries=entries, of_one_cause=has_competing))

    of_event = fitted_to(rows.y["event"])
    if has_competing:
        competes = rows.y["competing"] if "competing" in fields else np.zeros(len(rows.y), bool)
        of_event.competing_model_ = fitted_to(competes) if competes.any() else None
        of_event.cause_times_ = np.unique(rows.y["time"][rows.y["event"] | competes])
    return of_event


def models_of_causes(estimator: Any) -> list[Any]:
    """A fitted estimator, and its model of the competing events if it has one."""
    competing = getattr(estimator, "competing_model_", None)
    return [estimator] if competing is None else [estimator, competing]
