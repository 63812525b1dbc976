"""Inner cells' outputs, held in a worker's memory until the out-of-fold stage asks for those of the winner.

That stage's fits are those of the inner loop again. Whatever this worker does not hold is simply fitted.
"""

import threading
from collections.abc import Hashable, Mapping

from cachetools import LRUCache

from doubleloop.resampling.splits import digest
from doubleloop.stages.batches import MOST_SPARE_BYTES, Batch, CellId, Outcome

# One fold's outcomes that have a spare output, by their recipe's key.
_OfFold = dict[str, Outcome]
# Beside the arrays, for each outcome.
_OVERHEAD_BYTES = 2000


def _size(of_fold: _OfFold) -> int:
    return sum(_OVERHEAD_BYTES + outcome.spare.nbytes for outcome in of_fold.values() if outcome.spare)


class SpareOutputs:
    """The latest spare outputs of one worker process, which its slots share. `track` tells whose they are."""

    def __init__(self, most_bytes: int = MOST_SPARE_BYTES) -> None:
        self._folds: LRUCache[Hashable, _OfFold] = LRUCache(most_bytes, _size)
        self._lock = threading.Lock()

    def keep(self, track: Hashable, batch: Batch, outcomes: Mapping[CellId, Outcome]) -> None:
        """Holds the spare outputs that the batch's cells have left."""
        if not batch.wants_spare_outputs:
            return
        for index, group in enumerate(batch.groups):
            fitted = ((recipe, outcomes.get((index, cell))) for cell, recipe in group.recipes.items())
            new = {recipe.key: outcome for recipe, outcome in fitted if outcome and outcome.spare}
            key = track, digest(group.train, group.test)
            with self._lock:
                of_fold = self._folds.pop(key, {}) | new
                if 0 < _size(of_fold) <= self._folds.maxsize:
                    self._folds[key] = of_fold

    def take(self, track: Hashable, batch: Batch) -> dict[CellId, Outcome]:
        """The outcomes of those out-of-fold cells of the batch that need no fit. Their rivals are forgotten."""
        if batch.product != "out_of_fold":
            return {}
        outcomes = {}
        for index, group in enumerate(batch.groups):
            key = track, digest(group.train, group.test)
            with self._lock:
                of_fold = self._folds.pop(key, {})
            for cell, recipe in group.recipes.items():
                inner = of_fold.get(recipe.key)
                if inner and inner.spare:
                    outcomes[index, cell] = Outcome(notes=inner.notes, output=inner.spare.to_bytes())
        return outcomes
