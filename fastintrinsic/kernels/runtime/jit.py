"""How kernels are compiled and cached."""

import functools
import hashlib
import logging
import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numba
from numba.core.caching import FunctionCache, IndexDataCacheFile
from numba.core.runtime import rtsys
from numba.extending import register_jitable

# Not fastmath=True: that would let LLVM assume there are no NaNs or infinities.
# Without Numba's runtime a kernel cannot allocate, and counts no references in its loops.
_OPTIONS = {"error_model": "numpy", "fastmath": {"contract", "nsz"}, "_nrt": False}
_ROOT = Path(__file__).parents[3]


def kernel(function: Callable[..., Any]) -> Any:
    """Compile `function` on its first call, to run without the GIL."""
    dispatcher = numba.njit(nogil=True, no_cfunc_wrapper=True, **_OPTIONS)(function)
    # Numba raises when no folder is writable. Then every process compiles for itself.
    with suppress(RuntimeError):
        dispatcher._cache = _Cache(function)
    return dispatcher


def helper(function: Callable[..., Any]) -> Any:
    """Make `function` callable from kernels, which inline it."""
    return register_jitable(forceinline=True, no_cfunc_wrapper=True, **_OPTIONS)(function)


@functools.cache
def _source_digest(module: str) -> str:
    """A hash of a module's source and of every kernel module that it imports."""
    source = (_ROOT / f"{module.replace('.', '/')}.py").read_bytes()
    imported = re.findall(rb"^from (fastintrinsic\.kernels\.\w+\.\w+) import", source, re.MULTILINE)
    digests = "".join(_source_digest(name.decode()) for name in imported)
    return hashlib.sha256(source + digests.encode()).hexdigest()


@functools.cache
def _announce() -> None:
    logging.getLogger("fastintrinsic").warning("fastintrinsic: compiling kernels; later runs will reuse them")


class _Cache(FunctionCache):
    """Numba's cache, with a file of its own for each signature and each version of the sources.

    The stock cache misses changes to helpers in other files, and numbers the entries of one shared
    index, so that processes which compile at the same time can swap each other's code.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._sources = _source_digest(function.__module__)

    def load_overload(self, signature: Any, context: Any) -> Any:
        key = (self._sources, str(signature), context.codegen().magic_tuple(), numba.config.BOUNDSCHECK)
        digest = hashlib.sha256(repr(key).encode()).hexdigest()[:16]
        name = f"{self._impl.filename_base}.{digest}"
        self._cache_file = IndexDataCacheFile(self._cache_path, name, self._sources)
        # The stock method first imports all that Numba can compile, SciPy included, which doubles a warm start.
        rtsys.initialize(context)
        compiled = None
        with suppress(OSError):
            compiled = self._load_overload(signature, context)
        if compiled is None:
            _announce()
        return compiled

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(OSError):  # a full disk costs the cache, not the result
            super().save_overload(signature, compiled)
