"""Coloured shading from its brightness."""

import numpy as np

from fastintrinsic.checks import Array
from fastintrinsic.kernels.runtime.jit import kernel
from fastintrinsic.kernels.runtime.memory import empty
from fastintrinsic.kernels.runtime.simd import LANES, load_some, store_some
from fastintrinsic.kernels.runtime.threads import run_bands

# From log red, green and blue to brightness, warmth, and green against magenta.
COLOR_AXES = ((1 / 3, 1 / 3, 1 / 3), (1 / 2, 0, -1 / 2), (-1 / 3, 2 / 3, -1 / 3))


def tinted(log_shading: Array, tint: Array, threads: int) -> Array:
    """Three planes of log shading whose warmth and green are `tint[:2] + tint[2:] * log_shading`."""
    out = empty((3, *log_shading.shape), np.float32)
    run_bands(_tinted, log_shading.shape, threads, log_shading, tint, out)
    return out


@kernel
def _tinted(log_shading: Array, tint: Array, out: Array, start: int, stop: int) -> None:
    width = out.shape[2]
    for y in range(start, stop):
        for x in range(0, width, LANES):
            level = load_some(log_shading, (y, x), width - x)
            warmth = load_some(tint, (0, y, x), width - x) + load_some(tint, (2, y, x), width - x) * level
            green = load_some(tint, (1, y, x), width - x) + load_some(tint, (3, y, x), width - x) * level
            store_some(out, (0, y, x), width - x, level + warmth - green * 0.5)
            store_some(out, (1, y, x), width - x, level + green)
            store_some(out, (2, y, x), width - x, level - warmth - green * 0.5)
