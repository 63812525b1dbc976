"""Standardise in three passes over the table, where scikit-learn takes more than a dozen.

The variance is the corrected two-pass one of Chan, Golub and LeVeque (1983), with their bound for a constant column.
The values must equal those of scikit-learn's `StandardScaler` to the last bit.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.base import OneToOneFeatureMixin
from sklearn.preprocessing import StandardScaler

from doubleloop.arrays import Floats
from doubleloop.learners.recipes import Part
from doubleloop_worker.training.shortcuts.columns_kernel import is_summed_by_rows, standardised, sums_by_class
from doubleloop_worker.training.shortcuts.guards import probe_rows, trusted
from doubleloop_worker.training.shortcuts.interface import Prepared

_EPSILON = np.finfo(float).eps


class _Scaler(OneToOneFeatureMixin):  # type: ignore[misc]
    """A `StandardScaler` that is fitted on `x` as it is made."""

    def __init__(self, x: Floats) -> None:
        self.mean = x.sum(axis=0) / len(x)
        (gaps,), (squares,) = sums_by_class(x, self.mean, np.zeros(len(x), np.intp), 1)
        variance = (squares - gaps**2 / len(x)) / len(x)
        is_constant = variance <= len(x) * _EPSILON * variance + (len(x) * self.mean * _EPSILON) ** 2
        self.scale = np.sqrt(np.where(is_constant, 1.0, variance))

    def transform(self, x: Floats, y: object = None) -> Floats:
        return standardised(x, self.mean, self.scale) if is_summed_by_rows(x) else (x - self.mean) / self.scale

    fit_transform = transform


def few_passes(data: Prepared, step: Part, scaler: Any) -> tuple[Any, Sequence[str]]:
    """The shortcut for standardising."""
    if all(step.params.values()) and is_summed_by_rows(data.train) and data.is_ordinary and kernel_is_trusted():
        return _Scaler(data.train), ()
    return scaler, ()


@trusted
def kernel_is_trusted() -> bool:
    """Whether this gives the installed scikit-learn's values to the last bit."""
    rows, test = probe_rows()
    return np.array_equal(_Scaler(rows.x).transform(test), StandardScaler().fit(rows.x).transform(test))
