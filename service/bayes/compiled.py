"""What the compiled loops share: the decorators, array types and the hash mixer."""

import hashlib
import secrets
from collections.abc import Callable
from pathlib import Path
from typing import Any, cast

import numba
import numba.extending
import numpy as np
from llvmlite import ir
from numba.core import cgutils
from numpy.typing import NDArray

type Floats = NDArray[np.float64]
type Integers = NDArray[np.int64]
type Records = NDArray[Any]

# An odd multiplier for hashing. It is random per process, to defeat hash flooding by crafted text.
SLOT_SEED = secrets.randbits(63) | 1

# Cache misses are the slow part of a look-up, so loops prefetch this many steps ahead.
LOOK_AHEAD = 16

_SOURCES = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.rglob("*.py")))
_BUILD = hashlib.sha256(_SOURCES + repr(bool(numba.config.BOUNDSCHECK)).encode()).hexdigest()[:8]


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a loop that Python calls, and keep the machine code on disk."""
    # Numba's cache misses changes to callees in other files and to bounds checking. Its key does
    # include the function's name, so the name carries a hash of both.
    function.__qualname__ += f"_{_BUILD}"
    return cast(Function, numba.njit(cache=True, nogil=True, error_model="numpy")(function))


def inlined[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a step into the kernels that call it."""
    return cast(Function, numba.njit(inline="always")(function))


def also_compiled[Function: Callable[..., Any]](function: Function) -> Function:
    """Leave a function as it is for Python, and let kernels call it too."""
    return cast(Function, numba.extending.register_jitable(function))


@numba.extending.intrinsic  # type: ignore[untyped-decorator]
def prefetch(typing_context: Any, array: Any, index: Any) -> Any:
    """Start bringing `array[index]` into the cache, without waiting for it. Any index is safe."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data = context.make_array(array)(context, builder, arguments[0]).data
        address = builder.bitcast(builder.gep(data, [arguments[1]]), cgutils.voidptr_t)
        for_reading, keep_close, is_data = map(cgutils.int32_t, (0, 3, 1))
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, for_reading, keep_close, is_data])

    return numba.void(array, numba.intp), emit


@inlined
def mix(value: Any) -> np.uint64:
    """Spread 64 bits evenly, with the finaliser of SplitMix64."""
    bits = np.uint64(value)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@inlined
def first_slot(key: int, seed: int, slots: int) -> int:
    """Where the search for a key starts in a hash table with this many slots."""
    scattered = (np.uint64(key) * np.uint64(seed)) >> np.uint64(32)
    return int(np.int64(scattered * np.uint64(slots)) >> 32)
