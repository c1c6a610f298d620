"""How hot loops are compiled, and the array types that they take."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.extending import intrinsic
from numpy.typing import NDArray

Int32s = NDArray[np.int32]
Int64s = NDArray[np.int64]
Mask = NDArray[np.bool_]
Indexes = NDArray[np.integer[Any]]

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile on first call, cache on disk, and run without the GIL."""
    return cast(Function, numba.njit(nogil=True, cache=True, no_cfunc_wrapper=True, error_model="numpy")(function))


def helper(function: Function) -> Function:
    """Compile for calls from kernels alone, which skips the slow-to-compile Python wrapper."""
    return cast(Function, numba.njit(no_cpython_wrapper=True, no_cfunc_wrapper=True, error_model="numpy")(function))


def _ctpop(_typing_context: Any, word: Any) -> Any:
    return numba.int64(word), lambda _context, builder, _signature, arguments: builder.ctpop(arguments[0])


popcount = cast(Callable[[Any], int], intrinsic(_ctpop))
