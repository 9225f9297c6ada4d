"""Arrays for kernels to fill, from memory that earlier calls have finished with.

The allocator hands large blocks back to the system at once, and fresh pages can cost as much as the work
done on them. Its thresholds belong to the whole process, so a few blocks are kept here instead.
"""

import math
import weakref
from collections import deque
from contextlib import suppress
from typing import Any

import numpy as np

from fastintrinsic.checks import Array

SMALLEST, LARGEST, KEPT = 1 << 16, 48 << 20, 256 << 20  # bytes: of a block worth keeping, and of them all
MOST_BLOCKS = 160
_LINE = 64
spare: deque[memoryview] = deque()  # needs no lock, which a finaliser or a fork could leave held


def empty(shape: tuple[int, ...], dtype: Any = np.float32, *, largest: int | None = None) -> Array:
    """Like `np.empty`, starting on a cache line. `largest` stands for LARGEST, where reuse is worth more."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    if not SMALLEST <= size <= (largest or LARGEST):
        return _new(size).view(dtype).reshape(shape)
    block = _spare_block(size) or _new(size).data
    array = np.frombuffer(block, dtype)  # every view keeps this one alive
    weakref.finalize(array, _keep, block).atexit = False
    return array.reshape(shape)


def _new(size: int) -> Array:
    block = np.empty(size + _LINE, np.uint8)
    return block[-block.__array_interface__["data"][0] % _LINE :][:size]


def _spare_block(size: int) -> memoryview | None:
    passed = []
    with suppress(IndexError):
        while len(block := spare.pop()) != size:
            passed.append(block)
        spare.extend(reversed(passed))
        return block
    spare.extend(reversed(passed))
    return None


def _keep(block: memoryview) -> None:
    spare.append(block)
    with suppress(IndexError):
        while sum(map(len, spare.copy())) > KEPT or len(spare) > MOST_BLOCKS:
            spare.popleft()
