"""Keeps compiled kernels between runs. It rests on Numba's private parts, so any failure here is only a cache miss."""

import functools
import hashlib
import logging
import pickle
import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numba
from numba.core.caching import FunctionCache, IndexDataCacheFile, NullCache
from numba.core.runtime import rtsys
from numba.core.serialize import dumps

_ROOT = Path(__file__).parents[3]
before_compiling: list[Callable[[], Any]] = []  # called once, when this process first finds a kernel missing


class KernelCache(NullCache):
    """Numba's cache files, with a checksum, and one for each signature and each version of the sources.

    The stock cache misses changes to helpers in other files, and numbers the entries of one shared
    index, so that processes which compile at the same time can swap each other's code. It is not the
    base class, so that a method which Numba renames does nothing rather than that.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        self._stock = FunctionCache(function)
        self._sources = _source_digest(function.__module__)

    def load_overload(self, *arguments: Any, **_: Any) -> Any:
        with suppress(Exception):
            signature, context = arguments
            checksum, code = self._entry(signature, context.codegen()).load("kernel")
            if hashlib.sha256(code).digest() == checksum:  # damaged machine code could crash, or be wrong
                # The stock method first imports all that Numba can compile, which doubles a warm start.
                if b"NRT_" in code:
                    rtsys.initialize(context)
                return self._stock._impl.rebuild(context, pickle.loads(code))
        _announce_compiling()
        return None

    def save_overload(self, *arguments: Any, **_: Any) -> None:
        with suppress(Exception):
            signature, compiled = arguments
            if self._stock._impl.check_cachable(compiled):
                self._stock._impl.locator.ensure_cache_path()
                code = dumps(self._stock._impl.reduce(compiled))
                entry = self._entry(signature, compiled.codegen)
                entry.flush()  # saving reads the index, which may be damaged
                entry.save("kernel", (hashlib.sha256(code).digest(), code))

    def _entry(self, signature: Any, codegen: Any) -> Any:
        key = (self._sources, self._stock._index_key(str(signature), codegen), numba.config.BOUNDSCHECK)
        name = f"{self._stock._impl.filename_base}.{hashlib.sha256(repr(key).encode()).hexdigest()[:16]}"
        return IndexDataCacheFile(self._stock.cache_path, name, self._sources)


@functools.cache
def _source_digest(module: str) -> str:
    """A hash of a module's source and of every kernel module that it imports."""
    source = (_ROOT / f"{module.replace('.', '/')}.py").read_bytes()
    imported = re.findall(rb"^ *from (fastintrinsic\.kernels\.\w+\.\w+) import", source, re.MULTILINE)
    digests = "".join(_source_digest(name.decode()) for name in imported)
    return hashlib.sha256(source + digests.encode()).hexdigest()


@functools.cache
def _announce_compiling() -> None:
    logging.getLogger("fastintrinsic").warning("fastintrinsic: compiling kernels; later runs will reuse them")
    for call in before_compiling:
        call()
