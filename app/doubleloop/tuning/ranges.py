"""Ranges of parameters, and seeded draws from them."""

import json
import math
from collections.abc import Iterator
from typing import Any, ClassVar

import numpy as np
from typing_extensions import override

from doubleloop.spec.base import Params, Request
from doubleloop.tuning.base import Tuner

# How many draws may be spent on each distinct candidate, where few are left.
_PATIENCE = 20


class Range(Request):
    """The numbers from `low` to `high`, both included. They are whole if both ends are."""

    low: int | float
    high: int | float
    log: bool = False

    @property
    def is_whole(self) -> bool:
        """Whether it holds only whole numbers."""
        return isinstance(self.low, int) and isinstance(self.high, int)

    @property
    def size(self) -> float:
        """How many values it holds, which is infinite unless they are whole."""
        return self.high - self.low + 1 if self.is_whole else math.inf

    def rounded(self, value: float) -> float:
        """The value to six digits, which read well and hide the last-bit differences between machines."""
        return min(max(math.floor(value) if self.is_whole else float(f"{value:.6g}"), self.low), self.high)

    def at(self, quantile: float) -> float:
        """The value with this share of the range below it."""
        low = self.low
        high = self.high + 1 if self.is_whole else self.high
        return self.rounded(low * (high / low) ** quantile if self.log else low + (high - low) * quantile)


class RangeSearch(Tuner):
    """A tuner that takes `ranges`, and tries some number of `candidates` from them."""

    # Its name in a spec.
    strategy: ClassVar[str]

    ranges: Params
    candidates: int

    @override
    def spaces(self) -> list[Params]:
        return [self.ranges]

    def parsed(self) -> dict[str, list[Any] | Range]:
        """The ranges, in the order of their names."""
        spaces: dict[str, list[Any] | Range] = {}
        for key in sorted(self.ranges):
            space = self.ranges[key]
            spaces[key] = space if isinstance(space, list) else Range(**space)
        return spaces

    def draws(self, seed: int, count: int) -> Iterator[Params]:
        """`count` random candidates. Asking for more with the same seed keeps the earlier ones."""
        spaces = self.parsed()
        random = np.random.RandomState(seed)
        for _ in range(count):
            quantiles = random.random_sample(len(spaces)).tolist()
            candidate = {}
            for (key, space), quantile in zip(spaces.items(), quantiles, strict=True):
                candidate[key] = space[int(quantile * len(space))] if isinstance(space, list) else space.at(quantile)
            yield candidate

    def distinct_draws(self, seed: int) -> list[Params]:
        """The first `candidates` draws that differ; fewer only where the ranges hold no more."""
        sizes = [len(space) if isinstance(space, list) else space.size for space in self.parsed().values()]
        wanted = int(min(self.candidates, math.prod(sizes)))
        distinct: dict[str, Params] = {}
        for candidate in self.draws(seed, _PATIENCE * wanted + 100):
            distinct.setdefault(json.dumps(candidate), candidate)
            if len(distinct) == wanted:
                break
        return list(distinct.values())
