"""Work across the frames of a sequence: their logs, their mean, the median of their derivatives, and their shading."""

import functools

import numpy as np

from fastintrinsic.checks import Array
from fastintrinsic.kernels.imaging.pixels import load_pixels
from fastintrinsic.kernels.runtime.elementary import log
from fastintrinsic.kernels.runtime.jit import kernel
from fastintrinsic.kernels.runtime.simd import LANES, load, load_some, store, store_some, where

CHUNK = 8 * LANES  # pixels that are sorted together, so that no comparison waits for the one before


def median_differences(logs: Array, axis: int, threshold: float, out: Array) -> None:
    """Fill `out` with the median over (N, H, W) `logs` of `np.diff` along an image axis, or 0 if within `threshold`."""
    step, scratch = 1 if axis else logs.shape[2], np.zeros((len(logs), CHUNK), logs.dtype)
    _median(logs, step, _sorting_network(len(logs)), float(threshold), scratch, out)


@functools.lru_cache(maxsize=8)
def _sorting_network(count: int) -> Array:
    """The pairs to put in order, one after another: Batcher's merge exchange (Knuth's algorithm 5.2.2 M)."""
    pairs = []
    top = p = (1 << (count - 1).bit_length()) // 2
    while p:
        q, r, d = top, 0, p
        while d:
            pairs += [(k, k + d) for k in range(count - d) if k & p == r]
            d, q, r = q - p, q // 2, p
        p //= 2
    return np.array(pairs, np.intp).reshape(-1, 2)


@kernel
def _median(logs: Array, step: int, pairs: Array, threshold: float, scratch: Array, out: Array) -> None:
    count, rows, row = logs.shape
    width = out.shape[1]
    for y in range(len(out)):
        for left in range(0, width, CHUNK):
            xs = range(0, min(CHUNK, width - left), LANES)
            for k in range(count):
                for x in xs:
                    at, some = (k * rows + y) * row + left + x, width - left - x
                    store(scratch, k * CHUNK + x, load_some(logs, at + step, some) - load_some(logs, at, some))
            for k in range(len(pairs)):
                first, second = pairs[k, 0] * CHUNK, pairs[k, 1] * CHUNK
                for x in range(0, CHUNK, LANES):
                    a, b = load(scratch, first + x), load(scratch, second + x)
                    store(scratch, first + x, min(a, b))
                    store(scratch, second + x, max(a, b))
            for x in xs:
                median = (load(scratch, ((count - 1) // 2, x)) + load(scratch, (count // 2, x))) * 0.5
                store_some(out, (y, left + x), width - left - x, where(abs(median) > threshold, median, 0))


@kernel
def log_brightness(pixels: Array, white: float, floor: float, out: Array) -> None:
    """`log(max(channel mean / white, floor))` of (H, W, 1 or 3) pixels, into the first rows of `out`."""
    scale, width = 1 / (3 * white), pixels.shape[1]
    for y in range(len(pixels)):
        for x in range(0, width, LANES):
            red, green, blue = load_pixels(pixels, y, x)
            store_some(out, (y, x), width - x, log(max((red + green + blue) * scale, floor)))


@kernel
def add_scaled(values: Array, scale: float, out: Array) -> None:
    """`out += values * scale`."""
    for at in range(0, out.size, LANES):
        some = out.size - at
        store_some(out, at, some, load_some(out, at, some) + load_some(values, at, some) * scale)


@kernel
def divide_or_share(image: Array, reflectance: Array, common: Array, share: float, out: Array) -> None:
    """`image / reflectance`, or `common * share` where the reflectance is 0."""
    for at in range(0, out.size, LANES):
        some = out.size - at
        paint = load_some(reflectance, at, some)
        light = where(paint > 0, load_some(image, at, some) / paint, load_some(common, at, some) * share)
        store_some(out, at, some, light)
