"""Dividing the light out of full-size pixels."""

import numpy as np

from fastintrinsic.checks import Array
from fastintrinsic.kernels.imaging.enlarge import FullShading, strips_of
from fastintrinsic.kernels.imaging.pixels import load_mask, load_pixels, mask_bytes, store_pixels
from fastintrinsic.kernels.imaging.tones import LARGEST
from fastintrinsic.kernels.runtime.elementary import exp
from fastintrinsic.kernels.runtime.jit import kernel
from fastintrinsic.kernels.runtime.simd import LANES, cast, load_some, total, where, zeros
from fastintrinsic.kernels.runtime.threads import bands, map_threads


def divide_out(
    pixels: Array,
    log_shading: FullShading,
    gains: Array,
    ceiling: float,
    mask: Array | None,
    out: Array,
    threads: int,
    outlier: float = LARGEST,
) -> Array:
    """Write `gains * pixels / exp(log_shading)` inside the mask, scaled down where it would pass `ceiling`.

    Returns the sums of each channel inside the mask, before and after, as (2, 3). They leave out the pixels that
    were brighter than `outlier`.
    """
    arguments = pixels, gains, ceiling, outlier, mask_bytes(mask), out

    def run(band: tuple[int, int]) -> Array:
        return np.sum([_divide_out(*arguments, *strip) for strip in strips_of(log_shading, *band)], axis=0)

    parts = map_threads(run, bands(len(pixels), pixels.shape[1], 1 << 17), threads)
    return np.sum(parts, axis=0).reshape(2, 3)


@kernel
def _divide_out(
    pixels: Array,
    gains: Array,
    ceiling: float,
    outlier: float,
    mask: Array,
    out: Array,
    log_shading: Array,
    top: int,
    start: int,
    stop: int,
) -> tuple[float, ...]:
    width, last = pixels.shape[1], len(log_shading) - 1
    old_r = old_g = old_b = new_r = new_g = new_b = zeros(np.float64)
    for y in range(start, stop):
        for x in range(0, width, LANES):
            red, green, blue = load_pixels(pixels, y, x)
            r = red * gains[0] / exp(load_some(log_shading, (0, y - top, x), width - x))
            g = green * gains[1] / exp(load_some(log_shading, (last // 2, y - top, x), width - x))
            b = blue * gains[2] / exp(load_some(log_shading, (last, y - top, x), width - x))
            excess = max(max(max(r, g), b) / ceiling, 1)
            used = load_mask(mask, y, x) if len(mask) else zeros(np.float32) + 1
            r, g, b = (
                where(used > 0, r / excess, red),
                where(used > 0, g / excess, green),
                where(used > 0, b / excess, blue),
            )
            store_pixels(out, y, x, r, g, b)
            used = where(max(max(red, green), blue) > outlier, 0, used)
            old_r, new_r = old_r + cast(red * used, np.float64), new_r + cast(r * used, np.float64)
            old_g, new_g = old_g + cast(green * used, np.float64), new_g + cast(g * used, np.float64)
            old_b, new_b = old_b + cast(blue * used, np.float64), new_b + cast(b * used, np.float64)
    return total(old_r), total(old_g), total(old_b), total(new_r), total(new_g), total(new_b)
