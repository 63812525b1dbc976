"""Grid search."""

import math
from itertools import product
from typing import Any

from typing_extensions import override

from doubleloop.spec.base import Params
from doubleloop.tuning.base import History, Round, Tuner, as_settings


class GridSearch(Tuner):
    """Every combination of the listed values, in the order of scikit-learn's ParameterGrid."""

    grids: list[dict[str, list[Any]]]

    @override
    def spaces(self) -> list[Params]:
        return self.grids

    @override
    def round_sizes(self, seed: int) -> list[int]:
        # Without expanding them, as a grid may hold billions.
        return [sum(math.prod(map(len, grid.values())) for grid in self.grids)]

    @override
    def propose(self, history: History) -> Round | None:
        if history.rounds:
            return None
        candidates = []
        for grid in self.grids:
            keys = sorted(grid)
            candidates += [dict(zip(keys, values, strict=True)) for values in product(*(grid[key] for key in keys))]
        return Round(candidates)

    @override
    def describe(self, seed: int) -> str:
        return f"over {' or '.join(map(as_settings, self.grids))}"
