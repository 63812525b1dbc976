"""Even out the classes of the training rows, with imbalanced-learn. New rows pass through unchanged."""

from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.preprocessing import FunctionTransformer

from .rows import SYNTHETIC, Array, Rows


class RandomResampler(BaseEstimator):  # type: ignore[misc]
    """Repeats or drops rows, which keep their weights and origins."""

    def __init__(self, sampler: Any) -> None:
        self.sampler = sampler

    def fitted_to(self, rows: Rows) -> tuple[Any, Rows]:
        """A transformer that does nothing, and the rows that were drawn."""
        if _meets_ratio(self.sampler, rows.y):
            return FunctionTransformer(), rows
        positions = np.arange(len(rows.y))
        drawn = self.sampler.fit_resample(positions[:, None], rows.y)[0].ravel()
        # Copies of a row belong together, as early stopping must know.
        repeats = rows.origins is None and len(np.unique(drawn)) < len(drawn)
        return FunctionTransformer(), (replace(rows, origins=positions) if repeats else rows).take(drawn)


class Smote(BaseEstimator):  # type: ignore[misc]
    """Adds rows between neighbours of a class. A new row's category is the commonest among its neighbours."""

    def __init__(self, sampler: Any) -> None:
        self.sampler = sampler

    def fitted_to(self, rows: Rows) -> tuple[Any, Rows]:
        """A transformer that does nothing, and the rows followed by the new ones."""
        if _meets_ratio(self.sampler, rows.y):
            return FunctionTransformer(), rows
        counts = np.unique(rows.y, return_counts=True)[1]
        neighbours = self.sampler.k_neighbors
        if counts.min() <= neighbours and counts.min() < counts.max():
            raise ValueError(
                f"SMOTE with k_neighbors {neighbours} needs {neighbours + 1} training rows of each class, and one has "
                f"{counts.min()} here. Lower k_neighbors, or use oversample."
            )
        has_categories = rows.categories is not None and (rows.categories >= 0).any()
        x, y = self._with_categories(rows) if has_categories else self.sampler.fit_resample(rows.x, rows.y)
        origins = np.arange(len(rows.y)) if rows.origins is None else rows.origins
        origins = np.append(origins, np.full(len(y) - len(origins), SYNTHETIC))
        return FunctionTransformer(), replace(rows, x=x, y=y, origins=origins)

    def _with_categories(self, rows: Rows) -> tuple[Array, Array]:
        """The rows and targets after SMOTE-NC.

        Each category's columns, however they were scaled, become one code for the sampler and are then put back.
        """
        from imblearn.over_sampling import SMOTEN, SMOTENC

        assert rows.categories is not None
        is_quantity = rows.categories < 0
        options = self.sampler.get_params()
        blocks = [rows.categories == category for category in dict.fromkeys(rows.categories[~is_quantity].tolist())]
        # Negated, so that the codes of one-hot columns follow the order of the levels.
        levels, codes = zip(
            *(np.unique(-rows.x[:, block], axis=0, return_inverse=True) for block in blocks), strict=True
        )
        first = int(is_quantity.sum())
        sampler = SMOTENC(list(range(first, first + len(blocks))), **options) if first else SMOTEN(**options)
        coded, y = sampler.fit_resample(np.column_stack([rows.x[:, is_quantity], *codes]), rows.y)
        x = np.empty((len(y), len(is_quantity)))
        x[:, is_quantity] = coded[:, :first]
        for block, values, column in zip(blocks, levels, coded.T[first:], strict=True):
            x[:, block] = -values[column.astype(int)]
        return x, y


def _meets_ratio(sampler: Any, y: Array) -> bool:
    """Whether the smaller class is so large that the sampler has no row to add or drop, which it would refuse."""
    from imblearn.under_sampling import RandomUnderSampler

    ratio = sampler.sampling_strategy
    if isinstance(ratio, str):
        return False
    counts = np.unique(y, return_counts=True)[1]
    if isinstance(sampler, RandomUnderSampler):
        return bool(int(counts.min() / ratio) > counts.max())
    return int(counts.max() * ratio - counts.min()) <= 0
