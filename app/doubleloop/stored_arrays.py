"""The stored form of a few arrays: .npy files, end to end in a zlib stream."""

import io
import math
import zlib
from collections.abc import Iterable
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.lib import format as npy

from doubleloop.arrays import Array

# In version 1 of the format, the magic string is followed by the length of the header in two bytes.
_HEADER_START = npy.MAGIC_LEN + 2


def arrays_to_bytes(arrays: Iterable[Array]) -> bytes:
    """The stored form of these arrays of numbers."""
    buffer = io.BytesIO()
    for array in arrays:
        npy.write_array(buffer, np.asarray(array), version=(1, 0), allow_pickle=False)
    return zlib.compress(buffer.getvalue(), 1)


def arrays_from_bytes(stored: bytes) -> list[Array]:
    """The arrays that `arrays_to_bytes` stored."""
    data = zlib.decompress(stored)
    arrays = []
    start = 0
    while start < len(data):
        header_size = int.from_bytes(data[start + npy.MAGIC_LEN : start + _HEADER_START], "little")
        values_start = start + _HEADER_START + header_size
        shape, is_by_columns, dtype = _described(data[start:values_start])
        values = np.frombuffer(data, dtype, math.prod(shape), values_start).copy()
        arrays.append(values.reshape(shape, order="F" if is_by_columns else "C"))
        start = values_start + values.nbytes
    return arrays


@lru_cache(256)
def _described(header: bytes) -> tuple[tuple[int, ...], bool, np.dtype[Any]]:
    """An array's shape, order and type. Headers repeat, and parsing one takes longer than reading a small array."""
    file = io.BytesIO(header)
    if npy.read_magic(file) != (1, 0):
        raise ValueError("A stored array is not in version 1 of the .npy format.")
    return npy.read_array_header_1_0(file)
