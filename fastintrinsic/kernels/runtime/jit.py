"""How kernels are compiled."""

import functools
import logging
from collections.abc import Callable
from typing import Any

import numba
from numba.extending import register_jitable

try:
    from fastintrinsic.kernels.runtime.compiler import HelperCompiler, KernelCompiler
except Exception:  # Numba's private parts have changed
    from numba.core.compiler import Compiler

    HelperCompiler = KernelCompiler = Compiler  # type: ignore[misc]

# Not fastmath=True: that would let LLVM assume there are no NaNs or infinities.
# Without Numba's runtime a kernel cannot allocate, and counts no references in its loops.
_OPTIONS = {"error_model": "numpy", "fastmath": {"contract", "nsz"}, "_nrt": False, "no_cfunc_wrapper": True}


def kernel(function: Callable[..., Any]) -> Any:
    """Compile `function` on its first call, to run without the GIL."""
    dispatcher = numba.njit(nogil=True, pipeline_class=KernelCompiler, **_OPTIONS)(function)
    try:
        from fastintrinsic.kernels.runtime.cache import KernelCache

        dispatcher._cache = KernelCache(function)
    except Exception:  # no folder is writable, or Numba's private parts have changed
        _announce_no_cache()
    return dispatcher


def helper(function: Callable[..., Any]) -> Any:
    """Make `function` callable from kernels, which inline it."""
    return register_jitable(forceinline=True, pipeline_class=HelperCompiler, **_OPTIONS)(function)


@functools.cache
def _announce_no_cache() -> None:
    logging.getLogger("fastintrinsic").warning("fastintrinsic: kernels cannot be cached, so every run compiles them")
