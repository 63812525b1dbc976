"""Fill gaps with medians and give each category its column, without the checks that take longer than many fits.

The values and their layout in memory must equal those of `learners/encoding.py`, as later sums round by the layout.
"""

from typing import Any

import numpy as np

from doubleloop.arrays import Floats
from doubleloop.learners.encoding import build_encoder
from doubleloop.learners.recipes import Part, Recipe
from doubleloop.learners.spec import Imputation
from doubleloop.portable.columns import kept_among
from doubleloop.portable.rows import Rows
from doubleloop.tasks.problem import Features
from doubleloop_worker.training.shortcuts.guards import probe_rows, trusted


class BareEncoder:
    """The usual encoder, which is fitted on `x` as it is made. Each numeric column must have a value there."""

    def __init__(self, x: Floats, features: Features) -> None:
        self._numeric = features.numeric
        self._medians = _medians(x[:, : self._numeric]) if features.needs_imputing else None
        # Missing is a category too, and sorts last.
        self._categories = [np.unique(codes) for codes in x[:, self._numeric :].T]

    def transform(self, x: Floats) -> Floats:
        """The numeric columns with their gaps filled, and then a column of 0 and 1 for each category."""
        numbers = x[:, : self._numeric]
        if self._medians is not None:
            numbers = np.where(np.isnan(numbers), self._medians, numbers)
        columns = [numbers]
        for codes, categories in zip(x[:, self._numeric :].T, self._categories, strict=True):
            is_missing = np.isnan(codes)[:, None] & np.isnan(categories)
            columns.append((codes[:, None] == categories) | is_missing)
        return np.ascontiguousarray(np.hstack(columns))

    def encoded(self, rows: Rows) -> Rows:
        """The training rows as the steps take them."""
        categories = np.array([-1 if category is None else column for column, category in self.sources()], int)
        keep = None if rows.keep is None else kept_among(self.sources(), rows.keep)
        return Rows(self.transform(rows.x), rows.y, rows.weights, rows.origins, categories, keep=keep)

    def sources(self) -> list[tuple[int, Any]]:
        """For each column that it makes: which it comes from, and its category or else None."""
        by_output: list[tuple[int, Any]] = [(column, None) for column in range(self._numeric)]
        for column, categories in enumerate(self._categories, self._numeric):
            by_output += [(column, category) for category in categories.tolist()]
        return by_output


def _medians(x: Floats) -> Floats:
    # Gaps sort last.
    ordered = np.sort(x, axis=0)
    counts = np.count_nonzero(~np.isnan(x), axis=0)
    columns = np.arange(x.shape[1])
    return np.asarray((ordered[(counts - 1) // 2, columns] + ordered[counts // 2, columns]) / 2)


def suits_bare_encoder(recipe: Recipe, features: Features, train: Floats, test: Floats) -> bool:
    """Whether the recipe's encoder is the usual one, and would neither warn of these rows nor refuse them."""
    has_categories = features.numeric < train.shape[1]
    if features.confounds or (has_categories and recipe.keeps_categories):
        return False
    if not (features.needs_imputing or has_categories) or min(len(train), len(test)) < 2:
        return False
    if features.needs_imputing and recipe.impute != Imputation():
        return False
    if np.isnan(train[:, : features.numeric]).all(axis=0).any() or np.isinf(train).any() or np.isinf(test).any():
        return False
    # With one category in all, scikit-learn's table is laid out by columns.
    codes = train[:, features.numeric :]
    has_one_category = codes.shape[1] == 1 and len(np.unique(codes)) == 1
    return not has_one_category and kernel_is_trusted()


@trusted
def kernel_is_trusted() -> bool:
    """Whether this gives the installed scikit-learn's values, in its layout."""
    rows, _ = probe_rows()
    x = np.column_stack([rows.x, rows.y])
    x.flat[::11] = np.nan
    features = Features(x, rows.x.shape[1], needs_imputing=True)
    recipe = Recipe((), Part("", "", {}), None, None, scale_target=False, impute=Imputation(), keeps_categories=False)
    encoder: Any = build_encoder(recipe, features, 0)
    expected = encoder.fit_transform(x)
    encoded = BareEncoder(x, features).transform(x)
    return np.array_equal(encoded, expected) and encoded.strides == expected.strides
