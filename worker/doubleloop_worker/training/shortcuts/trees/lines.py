"""Whole lines of a C-ordered array with 4 columns of floats, each handled by one vector instruction.

numba vectorises loops but not short sums like these, so they are written in LLVM's terms. No index is checked.
"""

import math
from collections.abc import Callable
from typing import Any, cast

import numba
import numpy as np
from llvmlite import ir
from numba.extending import intrinsic

_LINE = ir.VectorType(ir.DoubleType(), 4)
_ZEROS = ir.Constant(_LINE, None)


def _pointer(context: Any, builder: Any, array_type: Any, array: Any, line: Any) -> Any:
    data = context.make_array(array_type)(context, builder, array).data
    return builder.gep(builder.bitcast(data, _LINE.as_pointer()), [line])


def _of_two_lines(combine: Callable[[Any, Any, Any], Any]) -> Callable[[Any, Any, Any, Any], bool]:
    """A function `(target, at, source, from)` that sets one line from itself and another, and says if it is not 0."""

    def typed(_context: Any, target: Any, _at: Any, source: Any, _from: Any) -> Any:
        def emit(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
            to = _pointer(context, builder, target, *arguments[:2])
            other = builder.load(_pointer(context, builder, source, *arguments[2:]), align=8)
            result = combine(builder, builder.load(to, align=8), other)
            builder.store(result, to, align=8)
            differing = builder.bitcast(builder.fcmp_unordered("!=", result, _ZEROS), ir.IntType(4))
            return builder.icmp_unsigned("!=", differing, differing.type(0))

        return numba.boolean(target, numba.int64, source, numba.int64), emit

    return cast(Callable[[Any, Any, Any, Any], bool], intrinsic(typed))


add_line = _of_two_lines(lambda builder, line, other: builder.fadd(line, other))
copy_line = _of_two_lines(lambda builder, line, other: other)
subtract_line = _of_two_lines(lambda builder, line, other: builder.fsub(line, other))
clear_line = _of_two_lines(lambda builder, line, other: _ZEROS)


def empty_lines(*shape: int) -> Any:
    """An array of such lines, placed so that none of them straddles two lines of the processor's cache."""
    size = 4 * math.prod(shape)
    room = np.empty(size + 4)
    skipped = -room.ctypes.data % 32 // 8
    return room[skipped : skipped + size].reshape(*shape, 4)
