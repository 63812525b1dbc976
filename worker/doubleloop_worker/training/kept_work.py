"""Work that does not depend on the targets, kept for when the same rows come again with others."""

from collections.abc import Callable, Hashable
from dataclasses import is_dataclass
from typing import Any, TypeVar, cast

import numpy as np

T = TypeVar("T")


class KeptWork:
    """Keeps what is made first, until it is full. Folds come in a cycle, so evicting the oldest would keep none."""

    def __init__(self, most_bytes: int) -> None:
        self._room = most_bytes
        self._values: dict[Hashable, Any] = {}

    def get(self, key: Hashable, make: Callable[[], T]) -> T:
        """The value of this key, which is made unless it is kept."""
        if key in self._values:
            return cast(T, self._values[key])
        value = make()
        if (size := bytes_in(value) + 1000) <= self._room:
            self._room -= size
            self._values[key] = value
        return value


def bytes_in(value: Any) -> int:
    """The size of the arrays in a value, which may be a tuple or a dataclass of them."""
    if isinstance(value, np.ndarray):
        return value.nbytes
    if is_dataclass(value):
        return sum(bytes_in(part) for part in vars(value).values())
    if type(value) is tuple:
        return sum(bytes_in(part) for part in value)
    return 0
