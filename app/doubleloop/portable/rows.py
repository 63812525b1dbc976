"""The training rows of one fit, with all that is known of them."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

# The origin of a row that was made up from others.
SYNTHETIC = -1


@dataclass(frozen=True)
class Rows:
    """Features and targets, and each row's weight and origin if it has them."""

    x: Any
    y: Array
    weights: Array | None = None
    origins: Array | None = None
    # For each column: a number that it shares with the other columns of its category, or -1 for a quantity.
    categories: Array | None = None
    # For a survival estimator, where rows enter late: the time after which each is at risk.
    entries: Array | None = None
    # Whether the events are those of one cause among several, each of which gets a model.
    of_one_cause: bool = False
    # Where a method keeps columns: whether each column comes from one of those.
    keep: Array | None = None

    def take(self, positions: Array) -> Self:
        """Only these rows."""
        weights = None if self.weights is None else self.weights[positions]
        origins = None if self.origins is None else self.origins[positions]
        entries = None if self.entries is None else self.entries[positions]
        return replace(
            self, x=self.x[positions], y=self.y[positions], weights=weights, origins=origins, entries=entries
        )

    def with_columns(self, is_chosen: Array) -> Self:
        """Only these columns."""
        categories = None if self.categories is None else self.categories[is_chosen]
        keep = None if self.keep is None else self.keep[is_chosen]
        return replace(self, x=np.compress(is_chosen, self.x, axis=1), categories=categories, keep=keep)

    @property
    def weighing(self) -> dict[str, Array]:
        """The keyword that gives `fit` or `score` the weights, if there are any."""
        return {} if self.weights is None else {"sample_weight": self.weights}
