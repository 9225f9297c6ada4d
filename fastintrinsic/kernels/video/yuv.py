"""Between pixels and the luma and chroma planes of a video codec."""

import numpy as np

from fastintrinsic.checks import Array
from fastintrinsic.kernels.imaging.pixels import load_pixels
from fastintrinsic.kernels.runtime.elementary import clipped_srgb_curve
from fastintrinsic.kernels.runtime.jit import helper, kernel
from fastintrinsic.kernels.runtime.simd import (
    LANES,
    Vector,
    cast,
    every,
    join,
    load,
    load_some,
    store,
    store_rgb,
    store_some,
    weave,
    whole_vectors,
)


def read_yuv(
    planes: tuple[Array, ...], weights: tuple[float, float], bits: int, limited: bool, halved: bool, out: Array
) -> None:
    """Fill (H, W, 3) `out`, over its type's whole range, from Y, Cb and Cr `planes`, whose rows may be padded.

    The chroma planes may have half the rows and, if `halved`, half the columns. Their samples are repeated, so that
    `write_yuv` gives them back.
    """
    unit, top = 2.0 ** (bits - 8), float(np.iinfo(out.dtype).max)
    black, span, spread = (16 * unit, 219 * unit, 224 * unit) if limited else (0.0, 2**bits - 1, 2**bits - 1)
    _read_yuv(planes, *weights, (black, top / span, 128 * unit, top / spread, top), int(halved), out)


def write_yuv(
    pixels: Array, gain: float | None, weights: tuple[float, float], bits: int, planes: tuple[Array, ...]
) -> None:
    """Fill limited-range Y, Cb and Cr `planes` with (H, W, 1 or 3) `pixels / gain` on sRGB's curve, clipped.

    Without a gain the pixels are already encoded. `weights` are luma's for red and blue. The planes' rows may be
    padded. If the chroma planes have half the rows, they hold the means of 2x2 blocks.
    """
    sums = np.zeros((2, whole_vectors(pixels.shape[1], 2 * LANES)), np.float32)
    _write_yuv(pixels, 0.0 if gain is None else 1 / gain, *weights, 2.0 ** (bits - 8), sums, planes)


@helper
def _chroma(plane: Array, y: int, x: int, halved: int) -> Vector:
    samples = cast(load_some(plane, (y, x >> halved), plane.shape[1] - (x >> halved)), np.float32)
    return weave(samples, samples)[0] if halved else samples


@helper
def _code(value: Vector, top: float, out: Array) -> Vector:
    return cast(min(max(value + 0.5, 0), top), out.dtype.type)


@kernel
def _read_yuv(
    planes: tuple[Array, ...], of_red: float, of_blue: float, levels: tuple[float, ...], halved: int, out: Array
) -> None:
    (luma, cb, cr), (black, gain, neutral, chroma_gain, top) = planes, levels
    width, of_green = out.shape[1], 1 - of_red - of_blue
    for y in range(len(out)):
        row = y >> 1 if len(cb) < len(luma) else y
        for x in range(0, width, LANES):
            gray = (cast(load_some(luma, (y, x), width - x), np.float32) - black) * gain
            red = (_chroma(cr, row, x, halved) - neutral) * (2 * chroma_gain * (1 - of_red))
            blue = (_chroma(cb, row, x, halved) - neutral) * (2 * chroma_gain * (1 - of_blue))
            red, green, blue = gray + red, gray - red * (of_red / of_green) - blue * (of_blue / of_green), gray + blue
            store_rgb(out, (y, x, 0), width - x, _code(red, top, out), _code(green, top, out), _code(blue, top, out))


@helper
def _signal(value: Vector, scale: float) -> Vector:
    return clipped_srgb_curve(value * scale) if scale else min(max(value, 0), 1)


@kernel
def _write_yuv(
    pixels: Array, scale: float, of_red: float, of_blue: float, unit: float, sums: Array, planes: tuple[Array, ...]
) -> None:
    height, width = pixels.shape[:2]
    block = height // len(planes[1])
    for row in range(len(planes[1])):
        for y in range(block * row, block * row + block):
            for x in range(0, width, LANES):
                red, green, blue = load_pixels(pixels, y, x)
                red, green, blue = _signal(red, scale), _signal(green, scale), _signal(blue, scale)
                luma = green + (red - green) * of_red + (blue - green) * of_blue
                store_some(planes[0], (y, x), width - x, luma * (219 * unit) + (16 * unit + 0.5))
                blue, red = blue - luma, red - luma
                store(sums, (0, x), blue + load(sums, (0, x)) if y > block * row else blue)
                store(sums, (1, x), red + load(sums, (1, x)) if y > block * row else red)
        for k in range(2):
            factor = 112 * unit / (block * block * (1 - (of_red if k else of_blue)))
            for x in range(0, width // block, LANES):
                chroma = load(sums, (k, block * x))
                if block == 2:
                    both = join(chroma, load(sums, (k, 2 * x + LANES)))
                    chroma = every(both, 2, 0) + every(both, 2, 1)
                store_some(planes[1 + k], (row, x), width // block - x, chroma * factor + (128 * unit + 0.5))
