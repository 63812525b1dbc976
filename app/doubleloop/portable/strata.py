"""A model with a baseline hazard for each stratum.

The column of strata goes round the encoder and the steps, and reaches the estimator as its last column: a number for
each stratum of the training rows, and -1 for any other.
"""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from sklearn.pipeline import FeatureUnion, Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer

from .absolute_risk import WITH_STRATUM
from .baseline_curves import curve_functions
from .hazards import log_baseline_hazard
from .rows import Array, Rows

Steps = list[tuple[str, Any]]


def beside_stratum(steps: Steps, rows: Rows, numbering: Any, given: Any) -> tuple[Steps, Rows]:
    """Fitted steps and the rows that they gave, with the strata that `numbering` finds in the `given` columns."""
    x = np.column_stack([rows.x, numbering.fit_transform(given)])
    union = FeatureUnion([("features", Pipeline(steps)), ("stratum", numbering)])
    return [(WITH_STRATUM, union)], replace(rows, x=x, categories=None)


def unfolded(steps: Steps) -> Steps:
    """A fitted pipeline's steps, with those that `beside_stratum` joined standing by themselves again."""
    (name, first), *later = steps
    return [*first.transformer_list[0][1].steps, *later] if name == WITH_STRATUM else steps


def log_hazards_by_stratum(risk: Array, rows: Rows, ties: str, strata: Array, times: Array) -> Array:
    """For each stratum and time, the logarithm of the cumulative hazard for a risk of 0. NaN past its follow-up."""
    table = np.empty((strata.max() + 1, len(times)))
    for stratum, line in enumerate(table):
        positions = np.flatnonzero(strata == stratum)
        part = rows.take(positions)
        steps, log_hazard = log_baseline_hazard(risk[positions], part.y, part.weights, ties, part.entries)
        line[:] = np.append(-np.inf, log_hazard)[np.searchsorted(steps, times, side="right")]
        line[times > steps[-1]] = np.nan
    return table


def with_curves_by_stratum(pipeline: Any, rows: Rows, strata: Array) -> Any:
    """A pipeline that drops the strata and ends in a fitted Cox model, with each row's curves from its own stratum.

    `rows` are as that Cox model takes them. A downloaded model must load without this package, so the curves come from
    chains of NumPy's functions.
    """
    dropping, model = pipeline
    ends = np.array([rows.y["time"][strata == stratum].max() for stratum in range(strata.max() + 1)])
    just_past = np.nextafter(ends[ends < ends.max()], np.inf)
    times = np.unique(np.concatenate([[0], rows.y["time"][rows.y["event"]], ends, just_past]))
    table = log_hazards_by_stratum(model.predict(rows.x), rows, model.ties, strata, times)
    # The number of an unknown stratum, -1, finds the last line.
    table = np.vstack([table, np.full(len(times), np.nan)])
    risks = make_pipeline(
        dropping, _applying(np.dot, b=model.coef_[:, None]), _applying(np.repeat, repeats=len(times), axis=1)
    )
    baselines = make_pipeline(
        _applying(np.take, indices=-1, axis=1),
        _applying(np.asarray, dtype="int64"),
        _applying(partial(np.take, table), axis=0),
    )
    to_logs = [
        FeatureUnion([("risk", risks), ("baseline", baselines)]),
        _applying(np.hsplit, indices_or_sections=2),
        _applying(np.sum, axis=0),
    ]
    pipeline.predict_cumulative_hazard_function, pipeline.predict_survival_function = curve_functions(to_logs, times)
    model._baseline_model.unique_times_ = times
    return pipeline


def _applying(function: Any, **options: Any) -> Any:
    return FunctionTransformer(function, kw_args=options)
