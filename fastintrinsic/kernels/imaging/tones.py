"""Conversions between stored codes and linear light, pixel by pixel."""

import numpy as np

from fastintrinsic.checks import Array
from fastintrinsic.kernels.runtime.elementary import clipped_srgb_curve, srgb_curve
from fastintrinsic.kernels.runtime.jit import kernel
from fastintrinsic.kernels.runtime.memory import empty
from fastintrinsic.kernels.runtime.simd import LANES, any_lane, load_rgb, load_some, splat, store_rgb, store_some, where
from fastintrinsic.kernels.runtime.threads import run_bands

LARGEST = 1e30  # leaves float32 room for the layers' ratios


def _rows(array: Array) -> Array:
    return array.reshape(len(array), -1)


def apply_table(codes: Array, table: Array, threads: int) -> Array:
    """`table[codes]` for C-ordered unsigned codes. The float32 table has an entry for every code."""
    out = empty(codes.shape, np.float32)
    run_bands(_apply_table, codes.shape, threads, _rows(codes), table, _rows(out))
    return out


def apply_matrix(pixels: Array, matrix: Array, threads: int) -> None:
    """Replace each RGB pixel by `matrix @ pixel`."""
    run_bands(_apply_matrix, pixels.shape, threads, pixels, matrix.astype(np.float32))


def clamp(pixels: Array, mask: Array | None, out: Array, threads: int) -> bool:
    """Copy (H, W, C) pixels with negative and unusable values as 0. Returns whether all in `mask` were usable."""

    def run(start: int, stop: int) -> bool:
        while (y := _clamp(_rows(pixels), _rows(out), start, stop)) < stop:
            usable = np.abs(pixels[y]) < LARGEST
            if mask is None or not usable[mask[y]].all():
                return False
            out[y] = np.where(usable, pixels[y], 0).clip(0)
            start = y + 1
        return True

    return all(run_bands(run, pixels.shape, threads))


def limit_shading(reflectance: Array, shading: Array, most: float, threads: int) -> bool:
    """Lower shading to `most` in place, and raise reflectance to match. Returns whether that stays within 1."""
    return all(run_bands(_limit_shading, shading.shape, threads, _rows(reflectance), _rows(shading), most))


def encode_srgb(pixels: Array, gain: float, dtype: type, threads: int) -> Array:
    """`pixels / gain` on sRGB's tone scale: clipped and rounded for an unsigned type, neither for float32."""
    out: Array = empty(pixels.shape, dtype)
    top = 0 if dtype is np.float32 else np.iinfo(dtype).max
    run_bands(_encode, pixels.shape, threads, _rows(pixels), 1 / gain, top, _rows(out))
    return out


@kernel
def _apply_table(codes: Array, table: Array, out: Array, start: int, stop: int) -> None:
    for y in range(start, stop):
        for x in range(codes.shape[1]):
            out[y, x] = table[codes[y, x]]


@kernel
def _apply_matrix(pixels: Array, m: Array, start: int, stop: int) -> None:
    end = stop * pixels.shape[1]
    for at in range(start * pixels.shape[1], end, LANES):
        r, g, b = load_rgb(pixels, 3 * at, end - at)
        red, green = r * m[0, 0] + g * m[0, 1] + b * m[0, 2], r * m[1, 0] + g * m[1, 1] + b * m[1, 2]
        store_rgb(pixels, 3 * at, end - at, red, green, r * m[2, 0] + g * m[2, 1] + b * m[2, 2])


@kernel
def _clamp(pixels: Array, out: Array, start: int, stop: int) -> int:
    """Stops short of the first unusable value, and gives its row."""
    width = pixels.shape[1]
    for y in range(start, stop):
        for x in range(0, width, LANES):
            value = load_some(pixels, (y, x), width - x)
            if any_lane(where(abs(value) < LARGEST, 0, splat(value, 1)) > 0):
                return y
            store_some(out, (y, x), width - x, max(value, 0))
    return stop


@kernel
def _limit_shading(reflectance: Array, shading: Array, most: float, start: int, stop: int) -> bool:
    end, fits = stop * shading.shape[1], True
    for at in range(start * shading.shape[1], end, LANES):
        light = load_some(shading, at, end - at)
        if any_lane(light > most):
            paint = load_some(reflectance, at, end - at) * max(light / most, 1)
            store_some(reflectance, at, end - at, paint)
            store_some(shading, at, end - at, min(light, most))
            fits &= not any_lane(paint > 1.001)
    return fits


@kernel
def _encode(pixels: Array, scale: float, top: int, out: Array, start: int, stop: int) -> None:
    end = stop * pixels.shape[1]
    for at in range(start * pixels.shape[1], end, LANES):
        value = load_some(pixels, at, end - at) * scale
        store_some(out, at, end - at, clipped_srgb_curve(value) * top + 0.5 if top else srgb_curve(max(value, 0)))
