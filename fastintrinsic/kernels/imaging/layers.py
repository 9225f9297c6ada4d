"""From full-size pixels and their log shading to the layers."""

import math
from collections.abc import Callable

from fastintrinsic.checks import Array
from fastintrinsic.kernels.imaging.enlarge import FullShading, strips_of
from fastintrinsic.kernels.imaging.pixels import load_mask, load_pixels, mask_bytes, store_pixels
from fastintrinsic.kernels.runtime.elementary import exp
from fastintrinsic.kernels.runtime.jit import kernel
from fastintrinsic.kernels.runtime.memory import empty
from fastintrinsic.kernels.runtime.simd import LANES, load_some, where
from fastintrinsic.kernels.runtime.threads import run_bands


def compose(
    pixels: Array,
    log_shading: FullShading,
    scale: float,
    mask: Array | None,
    threads: int,
    adjust: Callable[..., None] | None = None,
    in_place: bool = False,
) -> tuple[Array, Array]:
    """Reflectance and shading, given `scale * exp(log_shading)` in one plane or three.

    Shading is raised where reflectance would exceed 1. Outside the mask it is the image.
    `adjust` may first change each strip of log shading in place. With `in_place`, the pixels become the reflectance.
    """
    reflectance, shading = pixels if in_place else empty(pixels.shape), empty(pixels.shape)

    def run(start: int, stop: int) -> None:
        for strip in strips_of(log_shading, start, stop):
            if adjust is not None:
                adjust(*strip)
            _compose(pixels, math.log(scale), mask_bytes(mask), reflectance, shading, *strip)

    run_bands(run, pixels.shape, threads)
    return reflectance, shading


@kernel
def _compose(
    pixels: Array,
    offset: float,
    mask: Array,
    reflectance: Array,
    shading: Array,
    log_shading: Array,
    top: int,
    start: int,
    stop: int,
) -> None:
    width = pixels.shape[1]
    for y in range(start, stop):
        for x in range(0, width, LANES):
            red, green, blue = load_pixels(pixels, y, x)
            r = g = b = exp(load_some(log_shading, (0, y - top, x), width - x) + offset)
            if len(log_shading) == 3:
                g = exp(load_some(log_shading, (1, y - top, x), width - x) + offset)
                b = exp(load_some(log_shading, (2, y - top, x), width - x) + offset)
                excess = max(max(red / r, green / g), max(blue / b, 1))
                r, g, b = r * excess, g * excess, b * excess
            else:
                r = g = b = max(max(red, green), max(blue, r))
            paint_r, paint_g, paint_b = min(red / r, 1), min(green / g, 1), min(blue / b, 1)
            if len(mask):
                inside = load_mask(mask, y, x) > 0
                r, g, b = where(inside, r, red), where(inside, g, green), where(inside, b, blue)
                paint_r, paint_g, paint_b = (
                    where(inside, paint_r, 1),
                    where(inside, paint_g, 1),
                    where(inside, paint_b, 1),
                )
            store_pixels(reflectance, y, x, paint_r, paint_g, paint_b)
            store_pixels(shading, y, x, r, g, b)
