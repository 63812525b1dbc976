"""Lead the columns that a method keeps round a step that would drop them, or mix them with others.

A downloaded model may hold no class of this package, so the fitted step is made of scikit-learn's own.
"""

from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin, VarianceThreshold
from sklearn.pipeline import FeatureUnion, make_pipeline

from .pipeline import fit_step
from .rows import Array, Rows

_OTHERS = "beside_kept"


class BesideKept(BaseEstimator):  # type: ignore[misc]
    """A step that sees only the columns that are not kept."""

    def __init__(self, step: Any) -> None:
        self.step = step

    def fitted_to(self, rows: Rows) -> tuple[Any, Rows]:
        """The fitted transformer of all the columns, and the rows that it gives."""
        assert rows.keep is not None
        if rows.keep.all():
            return _selecting(rows.keep), rows
        fitted, others = fit_step(self.step, without_kept(rows))
        if isinstance(fitted, SelectorMixin):
            is_chosen = rows.keep.copy()
            is_chosen[~rows.keep] = fitted.get_support()
            return _selecting(is_chosen), rows.with_columns(is_chosen)
        union = FeatureUnion(
            [("kept", _selecting(rows.keep)), (_OTHERS, make_pipeline(_selecting(~rows.keep), fitted))]
        )
        kept = rows.with_columns(rows.keep)
        x = np.column_stack([kept.x, others.x])
        categories = np.append(_categories(kept), _categories(others))
        return union, replace(rows, x=x, categories=categories, keep=np.arange(x.shape[1]) < kept.x.shape[1])


def without_kept(rows: Rows) -> Rows:
    """The rows with only the columns that are not kept."""
    assert rows.keep is not None
    return replace(rows.with_columns(~rows.keep), keep=None)


def within_union(fitted: Any) -> tuple[Array, Any] | None:
    """For a fitted `BesideKept` that is no selection: whether each column is kept, and the step of the others."""
    parts = dict(fitted.transformer_list) if isinstance(fitted, FeatureUnion) else {}
    return (parts["kept"].get_support(), parts[_OTHERS][-1]) if _OTHERS in parts else None


def _selecting(is_chosen: Array) -> Any:
    """A fitted selector of these columns. Only they vary in the two rows that it is shown."""
    return VarianceThreshold().fit(np.vstack([is_chosen, np.zeros(len(is_chosen))]))


def _categories(rows: Rows) -> Array:
    return np.full(rows.x.shape[1], -1) if rows.categories is None else rows.categories
