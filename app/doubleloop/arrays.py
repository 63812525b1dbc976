"""Short names for array types."""

import io
import zlib
from typing import Any

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.integer[Any]]
Floats = NDArray[np.float64]
Bools = NDArray[np.bool_]
Array = NDArray[Any]


def pack(array: Array) -> bytes:
    """The stored form of an array: .npy in a zlib stream."""
    buffer = io.BytesIO()
    np.save(buffer, array, allow_pickle=False)
    return zlib.compress(buffer.getvalue(), 1)


def unpack(stored: bytes) -> Array:
    """The array that `pack` stored."""
    return np.asarray(np.load(io.BytesIO(zlib.decompress(stored)), allow_pickle=False))
