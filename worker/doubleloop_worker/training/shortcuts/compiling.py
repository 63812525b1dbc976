"""Compile a kernel with numba, and the two machine operations that numba does not offer.

Nothing is reordered or fused unless a kernel asks for it, so floating-point results are those of the source.
"""

import hashlib
from collections.abc import Callable
from functools import cache, wraps
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from llvmlite import ir
from numba.extending import intrinsic, overload_method

Kernel = TypeVar("Kernel", bound=Callable[..., Any])

# Division by 0 gives an infinity, as in NumPy, which spares each division a test.
_OPTIONS = {"error_model": "numpy", "no_cfunc_wrapper": True}
# Code that makes no array need not count the references to any, which in a tree's small nodes costs more than the work.
_OPTIONS_OF_PARTS = _OPTIONS | {"no_cpython_wrapper": True, "_nrt": False}


@cache
def _source_hash() -> str:
    """A hash of this file, and of those beside and below it that hold compiled code."""
    sources = (path.read_bytes() for path in sorted(Path(__file__).parent.rglob("*.py")))
    of_kernels = [source for source in sources if b"compiling import" in source or b"(NamedTuple)" in source]
    return hashlib.sha256(b"".join(of_kernels)).hexdigest()[:12]


def compiled(function: Kernel, **options: Any) -> Kernel:
    """The function as machine code, which is kept on disk if there is a writable place for it."""
    # numba watches only the function's own file, but compiles in what it calls. It names its cache after this.
    function.__qualname__ += f"_{_source_hash()}"
    options |= _OPTIONS
    try:
        return cast(Kernel, numba.njit(cache=True, **options)(function))
    except RuntimeError:
        return cast(Kernel, numba.njit(**options)(function))


def compiled_loosely(function: Kernel) -> Kernel:
    """The function as machine code whose sums may be reordered and fused. Its caller allows for the rounding."""
    return compiled(function, fastmath={"reassoc", "contract", "nsz"})


def part(function: Kernel) -> Kernel:
    """The function as machine code that only kernels call. It may neither make an array nor return one."""
    return cast(Kernel, numba.njit(**_OPTIONS_OF_PARTS)(function))


def inlined(function: Kernel) -> Kernel:
    """As `part`, for a small function whose call would cost as much as its work."""
    return cast(Kernel, numba.njit(forceinline=True, **_OPTIONS_OF_PARTS)(function))


def compiled_method(declaration: Kernel) -> Kernel:
    """Let kernels call this method of a Protocol on any NamedTuple that has it. It is compiled as if `inlined`."""
    name = declaration.__name__

    @wraps(declaration)
    def implementation(self: Any, *_: Any, **__: Any) -> Any:
        return getattr(self.instance_class, name)

    options = _OPTIONS_OF_PARTS | {"forceinline": True}
    overload_method(numba.types.BaseNamedTuple, name, jit_options=options, strict=False)(implementation)
    return declaration


def _instruction(signature: Any, emit: Callable[[Any, Any, Any], Any]) -> Callable[[Any], Any]:
    def typed(_context: Any, value: Any) -> Any:
        return signature, lambda context, builder, _, arguments: emit(context, builder, arguments[0])

    return cast(Callable[[Any], Any], intrinsic(typed))


# A float's bits as an integer, and back. Integers have a vectorised maximum, and floats do not.
bits_of = _instruction(numba.int64(numba.float64), lambda c, b, value: b.bitcast(value, c.get_value_type(numba.int64)))
float_of = _instruction(numba.float64(numba.int64), lambda c, b, bits: b.bitcast(bits, c.get_value_type(numba.float64)))
lowest_bit = _instruction(
    numba.int64(numba.int64), lambda c, b, bits: b.cttz(bits, c.get_constant(numba.boolean, True))
)


def _line_at(context: Any, builder: Any, array_type: Any, array: Any, line: Any) -> Any:
    """A pointer to one line of an array with 4 columns of floats, as a vector."""
    data = context.make_array(array_type)(context, builder, array).data
    return builder.gep(builder.bitcast(data, _LINE.as_pointer()), [line])


def _add_line(_context: Any, target: Any, _at: Any, source: Any, _from: Any, _factor: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, arguments: Any) -> None:
        to = _line_at(context, builder, target, *arguments[:2])
        added = builder.load(_line_at(context, builder, source, *arguments[2:4]), align=8)
        factors = ir.Constant(_LINE, None)
        for lane in range(4):
            factors = builder.insert_element(factors, arguments[4], ir.IntType(32)(lane))
        builder.store(builder.fadd(builder.load(to, align=8), builder.fmul(added, factors)), to, align=8)

    return numba.void(target, numba.int64, source, numba.int64, numba.float64), emit


def _copy_line(_context: Any, target: Any, _at: Any, source: Any, _from: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, arguments: Any) -> None:
        copied = builder.load(_line_at(context, builder, source, *arguments[2:]), align=8)
        builder.store(copied, _line_at(context, builder, target, *arguments[:2]), align=8)

    return numba.void(target, numba.int64, source, numba.int64), emit


# For C-ordered arrays with 4 columns of floats, in one instruction each: `target[at] += factor * source[from]`, and
# `target[at] = source[from]`.
_LINE = ir.VectorType(ir.DoubleType(), 4)
add_line = cast(Callable[[Any, Any, Any, Any, float], None], intrinsic(_add_line))
copy_line = cast(Callable[[Any, Any, Any, Any], None], intrinsic(_copy_line))
