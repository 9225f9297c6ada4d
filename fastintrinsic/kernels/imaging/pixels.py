"""Loading and storing interleaved pixels, and their mask, in kernels."""

import numpy as np

from fastintrinsic.checks import Array
from fastintrinsic.kernels.runtime.jit import helper
from fastintrinsic.kernels.runtime.simd import Vector, cast, load_rgb, load_some, store_rgb, store_some

NO_MASK = np.ones((0, 0), np.uint8)


def mask_bytes(mask: Array | None) -> Array:
    return NO_MASK if mask is None else mask.view(np.uint8)


@helper
def load_pixels(pixels: Array, y: int, x: int) -> tuple[Vector, Vector, Vector]:
    """From (height, width, 1 or 3) pixels."""
    if pixels.shape[2] == 3:
        return load_rgb(pixels, (y, x, 0), pixels.shape[1] - x)
    gray = load_some(pixels, (y, x, 0), pixels.shape[1] - x)
    return gray, gray, gray


@helper
def store_pixels(pixels: Array, y: int, x: int, red: Vector, green: Vector, blue: Vector) -> None:
    if pixels.shape[2] == 3:
        store_rgb(pixels, (y, x, 0), pixels.shape[1] - x, red, green, blue)
    else:
        store_some(pixels, (y, x, 0), pixels.shape[1] - x, red)


@helper
def load_mask(mask: Array, y: int, x: int) -> Vector:
    return cast(load_some(mask, (y, x), mask.shape[1] - x), np.float32)
