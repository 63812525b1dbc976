"""Compile a kernel with numba, and the two machine operations that numba does not offer.

Nothing is reordered or fused unless a kernel asks for it, so floating-point results are those of the source.
"""

import hashlib
import re
from collections.abc import Callable
from functools import cache, wraps
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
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
    of_kernels = [source for source in sources if re.search(rb"compiling import|import numba|NamedTuple", source)]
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
    """The function as machine code that only kernels call. It may neither make an array nor return one.

    No kernel may call itself, as numba crashes when it loads such code from its cache.
    """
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
