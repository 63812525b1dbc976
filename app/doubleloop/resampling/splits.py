"""A sequence of train/test splits, and its compact stored form."""

import hashlib
import struct
import zlib
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import accumulate

import numpy as np

from doubleloop.abandonment import stop_if_abandoned
from doubleloop.arrays import Ints

NEVER_TESTED = -1
_HEADER = struct.Struct("<II")


@dataclass(frozen=True)
class SplitFacts:
    """What scheduling and statistics need to know of an outer split."""

    split: int
    train_rows: int
    test_rows: int
    # The first split that has the same rows; its own number unless it is a duplicate.
    same_as: int
    folds: int = 0


@dataclass(frozen=True)
class Draw:
    """One division of the rows: a hold-out, or all the folds of one repeat.

    `order` lists positions in fitting order. Split `i` tests those whose `side` is `i`, and trains on the others.
    """

    order: Ints
    side: Ints

    @classmethod
    def of(cls, side: Ints) -> "Draw":
        """The division with these sides, and the rows in their own order."""
        return cls(np.arange(len(side)), side)

    @classmethod
    def joining(cls, train: Ints, test: Ints) -> "Draw":
        """One split, with each side in the order given."""
        return cls(np.concatenate([train, test]), np.repeat([NEVER_TESTED, 0], [len(train), len(test)]))


class Splits:
    """The training and test positions of each split, by its number."""

    def __init__(self, counts: list[int], packed: list[bytes]) -> None:
        self._counts = counts
        self._packed = packed
        self._starts = [0, *accumulate(counts)]
        self._latest: tuple[int, Draw] | None = None

    @classmethod
    def of(cls, draws: Iterable[Draw]) -> "Splits":
        """The splits of these divisions, one after another."""
        counts = []
        packed = []
        for draw in draws:
            stop_if_abandoned()
            counts.append(int(draw.side.max()) + 1)
            # Differences turn rows in file order, and leave-one-out, into runs that compress to almost nothing.
            steps = np.diff(np.stack([draw.order, draw.side]), prepend=0)
            packed.append(zlib.compress(steps.astype("<i4").tobytes(), 1))
        return cls(counts, packed)

    @classmethod
    def of_everything(cls, rows: int) -> "Splits":
        """One split that trains on every row, and tests none."""
        return cls([1], cls.of([Draw.of(np.full(rows, NEVER_TESTED))])._packed)

    @classmethod
    def from_bytes(cls, data: bytes) -> "Splits":
        """The splits that `to_bytes` stored."""
        counts = []
        packed = []
        offset = 0
        while offset < len(data):
            count, size = _HEADER.unpack_from(data, offset)
            offset += _HEADER.size + size
            counts.append(count)
            packed.append(data[offset - size : offset])
        return cls(counts, packed)

    def to_bytes(self) -> bytes:
        """The stored form."""
        return b"".join(_HEADER.pack(n, len(data)) + data for n, data in zip(self._counts, self._packed, strict=True))

    def __len__(self) -> int:
        return self._starts[-1]

    def __getitem__(self, split: int) -> tuple[Ints, Ints]:
        index = bisect_right(self._starts, split) - 1
        latest = self._latest
        if latest is None or latest[0] != index:
            steps = np.frombuffer(zlib.decompress(self._packed[index]), "<i4").reshape(2, -1)
            latest = self._latest = index, Draw(*steps.cumsum(axis=1))
        draw = latest[1]
        tested = draw.side == split - self._starts[index]
        return draw.order[~tested], draw.order[tested]

    def __iter__(self) -> Iterator[tuple[Ints, Ints]]:
        return (self[split] for split in range(len(self)))


def digest(*arrays: Ints) -> bytes:
    """A short hash of these arrays of positions."""
    hasher = hashlib.blake2b(digest_size=16)
    for array in arrays:
        hasher.update(len(array).to_bytes(8, "little") + array.astype("<i4").tobytes())
    return hasher.digest()


def partition_key(side: Ints) -> bytes:
    """Equal for two divisions that differ only in how their folds are numbered."""
    _, first, inverse = np.unique(side, return_index=True, return_inverse=True)
    return digest(np.where(side == NEVER_TESTED, NEVER_TESTED, first[inverse]))
