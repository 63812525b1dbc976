"""The stored form of arrays, against NumPy's own files, in which earlier releases wrote it."""

import io
import zlib

import numpy as np

from doubleloop.stored_arrays import arrays_from_bytes, arrays_to_bytes

TABLE = np.arange(12.0).reshape(4, 3)
ARRAYS = [np.arange(5), TABLE, TABLE.T, TABLE[::2], np.zeros(0), TABLE > 3, np.int32([1, -2]), np.zeros((0, 0))]


def test_the_bytes_are_numpys_and_give_the_arrays_back():
    buffer = io.BytesIO()
    for array in ARRAYS:
        np.save(buffer, array)
    stored = arrays_to_bytes(ARRAYS)
    assert zlib.decompress(stored) == buffer.getvalue()
    for array, expected in zip(arrays_from_bytes(stored), ARRAYS, strict=True):
        np.testing.assert_array_equal(array, expected, strict=True)
        assert array.flags.writeable
