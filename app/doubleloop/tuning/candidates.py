"""From a method to its candidates, and from a candidate to the recipe of one pipeline."""

import json
import math
from collections.abc import Iterator
from itertools import product
from typing import Any

import numpy as np

from doubleloop.spec.base import Params
from doubleloop.tuning.spec import Method, Range, Search


def grids_of(method: Method) -> list[dict[str, list[Any]]]:
    if not method.grid:
        return []
    return method.grid if isinstance(method.grid, list) else [method.grid]


def spaces_of(method: Method) -> list[Params]:
    """The grids, or the ranges of a random search."""
    return [method.search.ranges] if method.search else grids_of(method)


def is_tuned(method: Method) -> bool:
    return bool(method.grid or method.search)


def count_candidates(method: Method) -> int:
    """Without expanding them, as a grid may hold billions."""
    if method.search:
        return method.search.candidates
    return sum(math.prod(map(len, grid.values())) for grid in grids_of(method))


def candidates_of(method: Method, seed: int) -> list[Params]:
    """In the order of scikit-learn's ParameterGrid, or as drawn. Empty for a method that is not tuned."""
    if method.search:
        drawn = {json.dumps(params): params for params in _draw(method.search, seed)}
        return list(drawn.values())
    found = []
    for grid in grids_of(method):
        keys = sorted(grid)
        found += [dict(zip(keys, values, strict=True)) for values in product(*(grid[key] for key in keys))]
    return found


def _draw(search: Search, seed: int) -> Iterator[Params]:
    # One number a parameter, in order, so that asking for more candidates keeps the earlier ones.
    keys = sorted(search.ranges)
    spaces = [space if isinstance(space, list) else Range(**space) for space in (search.ranges[key] for key in keys)]
    for quantiles in np.random.RandomState(seed).random_sample((search.candidates, len(keys))).tolist():
        yield dict(zip(keys, map(_value_at, spaces, quantiles), strict=True))


def _value_at(span: list[Any] | Range, quantile: float) -> Any:
    if isinstance(span, list):
        return span[int(quantile * len(span))]
    discrete = isinstance(span.low, int) and isinstance(span.high, int)
    low, high = span.low, span.high + discrete
    value = low * (high / low) ** quantile if span.log else low + (high - low) * quantile
    # Six digits read well in a table, and hide the last-bit differences between machines.
    return min(max(math.floor(value) if discrete else float(f"{value:.6g}"), span.low), span.high)
