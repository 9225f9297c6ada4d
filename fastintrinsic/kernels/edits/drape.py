"""Laying a repeated texture over a box of pixels."""

import numpy as np

from fastintrinsic.checks import Array
from fastintrinsic.kernels.imaging.pixels import load_pixels
from fastintrinsic.kernels.runtime.jit import kernel
from fastintrinsic.kernels.runtime.simd import LANES, any_lane, cast, load_rgb, load_some, store_rgb, where
from fastintrinsic.kernels.runtime.threads import run_bands


def repeatable(texture: Array) -> Array:
    """The texture with its first columns again after its last, so that a vector may start at any of them."""
    return texture.take(np.arange(texture.shape[1] + LANES), axis=1, mode="wrap")


def drape(
    pixels: Array, corner: tuple[int, int], cover: Array, light: Array, texture: Array, ceiling: float, threads: int
) -> None:
    """Blend `min(texture * light, ceiling)` by `cover` into the (H, W, 3) pixels from `corner` on, in place.

    The texture comes from `repeatable`, and repeats from the first of all the pixels.
    """
    cover = np.ascontiguousarray(cover.view(np.uint8) if cover.dtype == bool else cover)
    run_bands(_drape, cover.shape, threads, pixels, *corner, cover, light, texture, ceiling)


@kernel
def _drape(
    pixels: Array,
    top: int,
    left: int,
    cover: Array,
    light: Array,
    texture: Array,
    ceiling: float,
    start: int,
    stop: int,
) -> None:
    width, period = cover.shape[1], texture.shape[1] - LANES
    for y in range(start, stop):
        row = (top + y) % len(texture)
        for x in range(0, width, LANES):
            share = min(cast(load_some(cover, (y, x), width - x), np.float32), 1)  # Pillow's true is 255
            if any_lane(share > 0):
                at, lit = (top + y, left + x, 0), load_some(light, (y, x), width - x)
                red, green, blue = load_rgb(pixels, at, width - x)
                r, g, b = load_pixels(texture, row, (left + x) % period)
                red = where(share > 0, red + share * (min(r * lit, ceiling) - red), red)
                green = where(share > 0, green + share * (min(g * lit, ceiling) - green), green)
                blue = where(share > 0, blue + share * (min(b * lit, ceiling) - blue), blue)
                store_rgb(pixels, at, width - x, red, green, blue)
