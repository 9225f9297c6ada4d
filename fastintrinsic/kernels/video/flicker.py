"""Keeping a video's sensor noise out of its reflectance."""

import functools
import math
from collections.abc import Callable

import numpy as np

from fastintrinsic.checks import Array
from fastintrinsic.kernels.imaging.pixels import load_mask, load_pixels, mask_bytes
from fastintrinsic.kernels.runtime.elementary import log
from fastintrinsic.kernels.runtime.jit import kernel
from fastintrinsic.kernels.runtime.simd import LANES, any_lane, load, load_some, permute, store_some, where


def cells_under(length: int, cells: int) -> Array:
    """For each of `length` pixels, and one more vector of them, which of the `cells` it lies in."""
    return (np.arange(length + LANES).clip(0, length - 1) * cells // length).astype(np.int32)


def noise_shifter(
    pixels: Array, scale: float, still: Array, keep: float, limit: float, average: Array
) -> Callable[..., None]:
    """A step for `compose` that moves a frame's brightness noise out of its reflectance, by adding it to log shading.

    `average` is the running mean of sqrt(scale * channel sum), in which a sensor's noise is about even. It keeps the
    share `keep` of itself where the frame is within `limit` of it and `still`, which may be smaller, is true.
    """
    cells = map(cells_under, average.shape, still.shape, strict=True)
    return functools.partial(_shift_noise, pixels, scale, mask_bytes(still), *cells, keep, limit, average)


@kernel
def _shift_noise(
    pixels: Array,
    scale: float,
    still: Array,
    rows: Array,
    columns: Array,
    keep: float,
    limit: float,
    average: Array,
    log_shading: Array,
    top: int,
    start: int,
    stop: int,
) -> None:
    width = pixels.shape[1]
    for y in range(start, stop):
        for x in range(0, width, LANES):
            red, green, blue = load_pixels(pixels, y, x)
            tone = math.sqrt((red + green + blue) * scale)
            held = permute(load_mask(still, rows[y], columns[x]), load(columns, x) - columns[x])
            if not any_lane(held > 0):
                store_some(average, (y, x), width - x, tone)
                continue
            change = load_some(average, (y, x), width - x) - tone
            steady = tone + where(abs(change) < limit, change * held * keep, 0)
            store_some(average, (y, x), width - x, steady)
            noise = log((tone + 0.01) / (steady + 0.01)) * 2
            for plane in range(len(log_shading)):
                at = plane, y - top, x
                store_some(log_shading, at, width - x, load_some(log_shading, at, width - x) + noise)
