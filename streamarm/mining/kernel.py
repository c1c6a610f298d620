"""How hot loops are compiled."""

import logging
from collections.abc import Callable
from typing import Any, cast

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils, event
from numba.extending import intrinsic


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile on first call, cache on disk where there is a folder to write to, and run without the GIL."""
    compiled = numba.njit(nogil=True, no_cfunc_wrapper=True, error_model="numpy")(function)
    try:
        compiled.enable_caching()
    except RuntimeError:
        _CompileNotice.when = "at every start, unless NUMBA_CACHE_DIR names a writable folder"
    return cast(Function, compiled)


def helper[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile for calls from kernels alone, which skips the slow-to-compile Python wrapper."""
    return cast(Function, numba.njit(no_cpython_wrapper=True, no_cfunc_wrapper=True, error_model="numpy")(function))


class _CompileNotice(event.Listener):  # type: ignore[misc]
    is_given, when = False, "once"

    def on_start(self, compilation: Any) -> None:
        if not self.is_given and compilation.data["dispatcher"].py_func.__module__.startswith("streamarm."):
            self.is_given = True
            logging.getLogger(__name__).info("compiling the mining kernels; this takes a few seconds, %s", self.when)

    def on_end(self, compilation: Any) -> None:
        pass


event.register("numba:compile", _CompileNotice())


def _ctpop(_typing_context: Any, word: Any) -> Any:
    return numba.int64(word), lambda _context, builder, _signature, arguments: builder.ctpop(arguments[0])


def _prefetch(_typing_context: Any, array: Any, _index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
        address, number = builder.bitcast(builder.gep(data, [arguments[1]]), cgutils.voidptr_t), cgutils.int32_t
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, number, number, number])
        hint = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(hint, [address, number(0), number(3), number(1)])

    return numba.void(array, numba.int64), generate


# Numba compiles a function once for each mix of integer widths that it is called with. An unsigned index
# saves it the check for a negative one.
wide = cast(Callable[[Any], int], np.int64)
narrow = cast(Callable[[Any], int], np.int32)
unsigned = cast(Callable[[Any], int], np.uint64)
popcount = cast(Callable[[Any], int], intrinsic(_ctpop))
# prefetch(array, index) asks for an element that will be needed soon.
prefetch = cast(Callable[[Any, Any], None], intrinsic(_prefetch))
