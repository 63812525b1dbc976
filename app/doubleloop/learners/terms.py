"""The terms of a fitted model: the columns and categories that it uses, with their coefficients if it is linear."""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields, replace

import numpy as np

from doubleloop.arrays import Floats, Ints
from doubleloop.stored_arrays import arrays_from_bytes, arrays_to_bytes

# In place of a level.
NUMBER = -1
MISSING = -2


@dataclass(frozen=True)
class Terms:
    """Each term's column, as a position in the method's matrix, and its level among that column's."""

    columns: Ints
    levels: Ints
    # A row for each linear score: one for a number or for two classes, and otherwise one for each class or label.
    coefficients: Floats = field(default_factory=lambda: np.zeros((0, 0)))
    # Only a final model has them.
    intercepts: Floats = field(default_factory=lambda: np.zeros(0))

    def take(self, kept: Ints) -> "Terms":
        """Only these terms."""
        coefficients = self.coefficients[:, kept] if len(self.coefficients) else self.coefficients
        return Terms(self.columns[kept], self.levels[kept], coefficients, self.intercepts)

    @classmethod
    def union(cls, several: Sequence["Terms"]) -> "Terms":
        """Each term that any of these has, without coefficients."""
        pairs = np.unique(np.concatenate([np.column_stack([terms.columns, terms.levels]) for terms in several]), axis=0)
        return cls(pairs[:, 0], pairs[:, 1])

    def against_references(self, numeric_columns: int) -> "Terms":
        """The same scores with each column's first category at 0, and its coefficient in the intercept."""
        coefficients = self.coefficients.copy()
        intercepts = self.intercepts.copy()
        for column in np.unique(self.columns[self.columns >= numeric_columns]):
            categories = np.flatnonzero(self.columns == column)
            coefficients[:, categories] -= self.coefficients[:, categories[:1]]
            intercepts += self.coefficients[:, categories[0]]
        return replace(self, coefficients=coefficients, intercepts=intercepts)

    def among(self, places: Sequence[int]) -> "Terms":
        """These terms as those of a wider matrix, in which the method's columns have these places."""
        return replace(self, columns=np.array(places, np.int32)[self.columns])

    def to_bytes(self) -> bytes:
        """The stored form: the four fields as .npy arrays in a zlib stream."""
        return arrays_to_bytes(getattr(self, array.name) for array in fields(self))

    @classmethod
    def from_bytes(cls, data: bytes) -> "Terms":
        """The terms that `to_bytes` stored."""
        return cls(*arrays_from_bytes(data))
