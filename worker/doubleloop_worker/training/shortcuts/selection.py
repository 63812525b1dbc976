"""Score the features once for every number of them that is kept.

The F ratios of Fisher's (1925) one-way analysis of variance must equal scikit-learn's `f_classif` to the last bit.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.feature_selection import SelectorMixin, f_classif

from doubleloop.arrays import Array, Floats, Ints
from doubleloop.learners.recipes import Part
from doubleloop_worker.training.messages import noting
from doubleloop_worker.training.shortcuts.columns_kernel import is_summed_by_rows, sums_by_class
from doubleloop_worker.training.shortcuts.guards import probe_rows, trusted
from doubleloop_worker.training.shortcuts.interface import Prepared


class _Kept(SelectorMixin):  # type: ignore[misc]
    """Keeps some columns that are already chosen."""

    def __init__(self, columns: Ints, width: int) -> None:
        self.mask = np.zeros(width, bool)
        self.mask[columns] = True

    def _get_support_mask(self) -> Array:
        return self.mask

    def transform(self, x: Floats, y: object = None) -> Floats:
        return x[:, self.mask]

    fit_transform = transform


def one_scoring(data: Prepared, step: Part, selector: Any) -> tuple[Any, Sequence[str]]:
    """The shortcut for univariate selection."""
    name = step.params["score_func"]
    k = step.params.get("k")

    def scored() -> tuple[Floats, list[str]]:
        is_usual = name == "f_classif" and data.y.ndim == 1 and is_summed_by_rows(data.train) and kernel_is_trusted()
        if is_usual:
            ratios = _f_ratios(data.train, data.y)
            # A ratio that is 0 or not finite may call for one of scikit-learn's warnings.
            if np.isfinite(ratios).all() and ratios.all():
                return ratios, []
        with noting() as notes:
            result = selector.score_func(data.train, data.y)
        return result[0] if isinstance(result, tuple) else result, notes

    scores, notes = data.shared(name, scored)
    if (
        isinstance(k, int)
        and k <= len(scores)
        and np.isfinite(scores).all()
        and data.is_ordinary
        and kernel_is_trusted()
    ):
        order = data.shared(f"order by {name}", lambda: np.argsort(scores, kind="stable"))
        return _Kept(order[-k:], len(scores)), notes
    return selector.set_params(score_func=lambda *_: scores), notes


def _f_ratios(x: Floats, y: Ints) -> Floats:
    """Each column's F ratio in a one-way analysis of variance, with its terms added in scikit-learn's order."""
    _, codes, sizes = np.unique(y, return_inverse=True, return_counts=True)
    sums, squares = sums_by_class(x, np.zeros(x.shape[1]), codes, len(sizes))
    with np.errstate(all="ignore"):
        of_mean = sum(sums) ** 2 / len(x)
        between = sum(sums**2 / sizes[:, None]) - of_mean
        within = sum(squares) - of_mean - between
        return np.asarray(between / (len(sizes) - 1) / (within / (len(x) - len(sizes))))


@trusted
def kernel_is_trusted() -> bool:
    """Whether this gives the installed scikit-learn's F ratios to the last bit."""
    rows, _ = probe_rows()
    return np.array_equal(_f_ratios(rows.x, rows.y), f_classif(rows.x, rows.y)[0])
