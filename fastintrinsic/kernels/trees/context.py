"""The planes from which the trees read their features, at one scale of a picture."""

import math
from typing import NamedTuple

import numpy as np

from fastintrinsic.checks import Array
from fastintrinsic.kernels.imaging.pyramid import blur, double, halve
from fastintrinsic.kernels.runtime.elementary import log
from fastintrinsic.kernels.runtime.jit import helper, kernel
from fastintrinsic.kernels.runtime.memory import empty
from fastintrinsic.kernels.runtime.simd import (
    LANES,
    Vector,
    cast,
    every,
    lane,
    load,
    load_some,
    store,
    take,
    whole_vectors,
    zeros,
)
from fastintrinsic.kernels.runtime.threads import run_bands

FLOOR = 5e-4  # of the peak, added before logarithms and ratios
MARGIN = 4
CELL = 4  # statistics are kept for cells of this many pixels a side
HUES = 64  # bins on each chromaticity axis of the palette
PALETTE_PIXELS = 12_000
# Pixel planes: log brightness, two chromaticities, the mean log reflectance so far of all pixels of that
# chromaticity, and the log shading so far.
LIGHT, WARMTH, GREEN, PALETTE, PRIOR = range(5)
# Cell planes: sums of the gradient sizes of brightness, chromaticity and the prior,
# of products of the gradients of LIGHT (L), WARMTH (U) and GREEN (V),
# and of powers of brightness.
COUNT, SIZE, CHROMA, SHADED, LU, LV, UU, UV, VV, FIRST, SECOND, THIRD = range(12)
STATISTICS = 12


class Context(NamedTuple):
    sharp: Array  # pixel planes, with MARGIN pixels of their borders repeated
    soft: Array  # the first four, blurred
    softer: Array  # the first three, blurred more
    near: Array  # cell planes, blurred
    far: Array
    kept: Array = np.zeros((0, 0, 0, 0, 0), np.int8)  # the codes of the picture's features, if they were found early


def describe(planes: Array, prior: Array, inside: Array, threads: int, early: Context | None = None) -> Context:
    """From (3, H, W) linear planes, (H, W) log shading so far, and the mask as float32.

    `early` is their context under any other prior. It is taken over, which saves time and changes no result.
    """
    height, width = prior.shape
    sums = np.zeros((2, HUES, HUES), np.float32)
    _count_palette(planes, prior, inside, 1 + prior.size // PALETTE_PIXELS, sums)
    totals, weights = blur(sums, 0.8)
    palette = (totals + 1e-4 * totals.sum() / (weights.sum() + 1e-9)) / (weights + 1e-4)

    sharp = empty((5, height + 2 * MARGIN, whole_vectors(width) + 2 * MARGIN), np.float32)
    run_bands(_pixel_planes, sharp.shape[1:], threads, planes, prior, palette, sharp)
    cells = np.zeros((STATISTICS, -(-height // CELL), whole_vectors(-(-width // CELL))), np.float32)
    run_bands(_cell_sums, (cells.shape[1], CELL * width), threads, planes, sharp, inside, early is None, cells)
    if early is None:
        return Context(
            sharp, blur(sharp[:4], 1.0, threads, 2), blur(sharp[:3], 2.4, threads, 5), *_around(cells, threads)
        )
    early.soft[PALETTE] = blur(sharp[PALETTE, None], 1.0, threads, 2)
    early.near[SHADED], early.far[SHADED] = _around(cells[SHADED, None], threads)
    return early._replace(sharp=sharp)


def _around(cells: Array, threads: int) -> tuple[Array, Array]:
    middle = halve(cells)
    far = double(double(blur(halve(middle), 1.2), middle.shape[1:]), cells.shape[1:])
    return blur(cells, 1.0, threads, 2), far


@helper
def _channels(planes: Array, y: int, x: int) -> tuple[Vector, Vector, Vector]:
    count = planes.shape[2] - x
    red, green = load_some(planes, (0, y, x), count), load_some(planes, (1, y, x), count)
    return red + FLOOR, green + FLOOR, load_some(planes, (2, y, x), count) + FLOOR


@helper
def _tones(planes: Array, y: int, x: int) -> tuple[Vector, Vector, Vector, Vector]:
    """Brightness, the two chromaticities, and their place in the palette."""
    red, green, blue = _channels(planes, y, x)
    brightness = (red + green + blue) * (1 / 3)
    # Roots of the shares: unlike their logarithms, these stay quiet in a nearly empty channel.
    scale = (1 / 3) / brightness
    red, green, blue = math.sqrt(red * scale), math.sqrt(green * scale), math.sqrt(blue * scale)
    u, v = red - blue, (green - red + (green - blue)) * 3**-0.5
    row = cast(min(max((u + 1) * (HUES / 2) + 0.5, 0), HUES - 1), np.int32)
    return brightness, u, v, row * HUES + cast(min(max((v + 1) * (HUES / 2) + 0.5, 0), HUES - 1), np.int32)


@kernel
def _count_palette(planes: Array, prior: Array, inside: Array, step: int, sums: Array) -> None:
    """Sum log reflectance by chromaticity, over every `step`th run of LANES pixels. Bright ones count more."""
    height, width = prior.shape
    for y in range(height):
        for x in range(3 * y % step * LANES, width, step * LANES):
            brightness, _, _, place = _tones(planes, y, x)
            weight = load_some(inside, (y, x), width - x) * math.sqrt(brightness)
            paint = (log(brightness) - load_some(prior, (y, x), width - x)) * weight
            for k in range(LANES):
                sums.flat[lane(place, k)] += lane(paint, k)
                sums.flat[lane(place, k) + HUES * HUES] += lane(weight, k)


@kernel
def _pixel_planes(planes: Array, prior: Array, palette: Array, out: Array, start: int, stop: int) -> None:
    height, width = prior.shape
    for row in range(start, stop):
        y = min(max(row - MARGIN, 0), height - 1)
        for x in range(0, width, LANES):
            brightness, u, v, place = _tones(planes, y, x)
            store(out, (LIGHT, row, MARGIN + x), log(brightness))
            store(out, (WARMTH, row, MARGIN + x), u)
            store(out, (GREEN, row, MARGIN + x), v)
            store(out, (PALETTE, row, MARGIN + x), take(palette, place))
            store(out, (PRIOR, row, MARGIN + x), load_some(prior, (y, x), width - x))
        for plane in range(len(out)):
            for x in range(MARGIN):
                out[plane, row, x] = out[plane, row, MARGIN]
            for x in range(MARGIN + width, out.shape[2]):
                out[plane, row, x] = out[plane, row, MARGIN + width - 1]


@helper
def _slopes(planes: Array, at: int, row: int, weight: Vector) -> tuple[Vector, Vector]:
    """The gradient of the 2x2 block at `at`, along its diagonals."""
    return (load(planes, at + row + 1) - load(planes, at)) * weight, (
        load(planes, at + row) - load(planes, at + 1)
    ) * weight


@kernel
def _cell_sums(planes: Array, sharp: Array, inside: Array, whole: bool, cells: Array, start: int, stop: int) -> None:
    """Unless `whole`, only SHADED is summed."""
    height, width = inside.shape
    row, plane = sharp.shape[2], sharp.shape[1] * sharp.shape[2]
    for cell in range(start, stop):
        for x in range(0, width, LANES):
            count = size = chroma = shaded = lu = lv = uu = uv = vv = first = second = third = zeros(np.float32)
            for y in range(CELL * cell, min(CELL * cell + CELL, height)):
                at = (y + MARGIN) * row + x + MARGIN
                weight = load_some(inside, (y, x), width - x)
                sa, sb = _slopes(sharp, at + PRIOR * plane, row, weight * 0.5**0.5)
                shaded += math.sqrt(sa * sa + sb * sb)
                if not whole:
                    continue
                la, lb = _slopes(sharp, at, row, weight * 0.5**0.5)
                ua, ub = _slopes(sharp, at + WARMTH * plane, row, weight * 0.5**0.5)
                va, vb = _slopes(sharp, at + GREEN * plane, row, weight * 0.5**0.5)
                light, warm, green = la * la + lb * lb, ua * ua + ub * ub, va * va + vb * vb
                count, size, chroma = count + weight, size + math.sqrt(light), chroma + math.sqrt(warm + green)
                lu, lv = lu + la * ua + lb * ub, lv + la * va + lb * vb
                uu, uv, vv = uu + warm, uv + ua * va + ub * vb, vv + green
                r, g, b = _channels(planes, y, x)
                tone = min((r + g + b) * (1 / 3), 2) * weight
                first, second, third = first + tone, second + tone * tone, third + tone * tone * tone
            for statistic, value in enumerate((count, size, chroma, shaded, lu, lv, uu, uv, vv, first, second, third)):
                pairs = every(value, 2, 0) + every(value, 2, 1)
                store(cells, (statistic, cell, x // CELL), every(pairs, 2, 0) + every(pairs, 2, 1))
