"""From full-size pixels and their log shading to the layers."""

import functools
import math

import numpy as np

from fastintrinsic.checks import Array
from fastintrinsic.kernels.elementary import exp, log
from fastintrinsic.kernels.jit import helper, kernel
from fastintrinsic.kernels.memory import empty
from fastintrinsic.kernels.simd import (
    LANES,
    Vector,
    cast,
    load_rgb,
    load_some,
    store_rgb,
    store_some,
    total,
    where,
    zeros,
)
from fastintrinsic.kernels.threads import bands, map_threads, run_bands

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


def compose(pixels: Array, log_shading: Array, scale: float, mask: Array | None, threads: int) -> tuple[Array, Array]:
    """Reflectance and shading, given `scale * exp(log_shading)` in one plane or three.

    Shading is raised where reflectance would exceed 1. Outside the mask it is the image.
    """
    reflectance, shading = empty(pixels.shape), empty(pixels.shape)
    run_bands(
        _compose, pixels.shape, threads, pixels, log_shading, np.log(scale), mask_bytes(mask), reflectance, shading
    )
    return reflectance, shading


@kernel
def _compose(
    pixels: Array,
    log_shading: Array,
    offset: float,
    mask: Array,
    reflectance: Array,
    shading: Array,
    start: int,
    stop: int,
) -> None:
    width = pixels.shape[1]
    for y in range(start, stop):
        for x in range(0, width, LANES):
            red, green, blue = load_pixels(pixels, y, x)
            r = g = b = exp(load_some(log_shading, (0, y, x), width - x) + offset)
            if len(log_shading) == 3:
                g = exp(load_some(log_shading, (1, y, x), width - x) + offset)
                b = exp(load_some(log_shading, (2, y, x), width - x) + offset)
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


def divide_out(
    pixels: Array, log_shading: Array, gains: Array, ceiling: float, mask: Array | None, out: Array, threads: int
) -> Array:
    """Write `gains * pixels / exp(log_shading)` inside the mask, scaled down where it would pass `ceiling`.

    Returns the sums of each channel inside the mask, before and after, as (2, 3).
    """
    work = functools.partial(_divide_out, pixels, log_shading, gains, ceiling, mask_bytes(mask), out)
    parts = map_threads(lambda band: work(*band), bands(len(pixels), pixels.shape[1], 1 << 17), threads)
    return np.sum(parts, axis=0).reshape(2, 3)


@kernel
def _divide_out(
    pixels: Array, log_shading: Array, gains: Array, ceiling: float, mask: Array, out: Array, start: int, stop: int
) -> tuple[float, ...]:
    width, last = pixels.shape[1], len(log_shading) - 1
    old_r = old_g = old_b = new_r = new_g = new_b = zeros(np.float64)
    for y in range(start, stop):
        for x in range(0, width, LANES):
            red, green, blue = load_pixels(pixels, y, x)
            r = red * gains[0] / exp(load_some(log_shading, (0, y, x), width - x))
            g = green * gains[1] / exp(load_some(log_shading, (last // 2, y, x), width - x))
            b = blue * gains[2] / exp(load_some(log_shading, (last, y, x), width - x))
            excess = max(max(max(r, g), b) / ceiling, 1)
            used = load_mask(mask, y, x) if len(mask) else zeros(np.float32) + 1
            r, g, b = (
                where(used > 0, r / excess, red),
                where(used > 0, g / excess, green),
                where(used > 0, b / excess, blue),
            )
            store_pixels(out, y, x, r, g, b)
            old_r, new_r = old_r + cast(red * used, np.float64), new_r + cast(r * used, np.float64)
            old_g, new_g = old_g + cast(green * used, np.float64), new_g + cast(g * used, np.float64)
            old_b, new_b = old_b + cast(blue * used, np.float64), new_b + cast(b * used, np.float64)
    return total(old_r), total(old_g), total(old_b), total(new_r), total(new_g), total(new_b)


def shift_noise(
    pixels: Array,
    scale: float,
    still: Array,
    keep: float,
    limit: float,
    average: Array,
    log_shading: Array,
    threads: int,
) -> None:
    """Move a frame's brightness noise out of its reflectance, by adding it to `log_shading`.

    `average` is the running mean of sqrt(scale * channel sum), in which a sensor's noise is about even.
    It keeps the share `keep` of itself where `still` is true and the frame is within `limit` of it.
    """
    run_bands(_shift_noise, pixels.shape, threads, pixels, scale, mask_bytes(still), keep, limit, average, log_shading)


@kernel
def _shift_noise(
    pixels: Array,
    scale: float,
    still: Array,
    keep: float,
    limit: float,
    average: Array,
    log_shading: Array,
    start: int,
    stop: int,
) -> None:
    width = pixels.shape[1]
    for y in range(start, stop):
        for x in range(0, width, LANES):
            red, green, blue = load_pixels(pixels, y, x)
            tone = math.sqrt((red + green + blue) * scale)
            change = load_some(average, (y, x), width - x) - tone
            steady = tone + where(abs(change) < limit, change * load_mask(still, y, x) * keep, 0)
            store_some(average, (y, x), width - x, steady)
            noise = log((tone + 0.01) / (steady + 0.01)) * 2
            for plane in range(len(log_shading)):
                store_some(
                    log_shading, (plane, y, x), width - x, load_some(log_shading, (plane, y, x), width - x) + noise
                )
