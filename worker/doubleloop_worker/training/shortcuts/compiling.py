"""Compile a kernel with numba, and the two machine operations that numba does not offer.

Nothing is reordered or fused unless a kernel asks for it, so floating-point results are those of the source.
"""

import hashlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.extending import intrinsic

Kernel = TypeVar("Kernel", bound=Callable[..., Any])


@cache
def _source_hash() -> str:
    """A hash of the source in this folder, which holds every kernel."""
    sources = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
    return hashlib.sha256(sources).hexdigest()[:12]


def compiled(function: Kernel, **options: Any) -> Kernel:
    """The function as machine code, which is kept on disk if there is a writable place for it."""
    # numba watches only the function's own file, but compiles in what it calls. It names its cache after this.
    function.__qualname__ += f"_{_source_hash()}"
    options |= {"error_model": "numpy", "no_cfunc_wrapper": True}
    try:
        return cast(Kernel, numba.njit(cache=True, **options)(function))
    except RuntimeError:
        return cast(Kernel, numba.njit(**options)(function))


def compiled_loosely(function: Kernel) -> Kernel:
    """The function as machine code whose sums may be reordered and fused. Its caller allows for the rounding."""
    return compiled(function, fastmath={"reassoc", "contract", "nsz"})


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
