"""The trees' features of one row of derivatives, as codes from 0 to 127.

A model names features by their place in this order, so a change here needs a new model format version.
"""

import math

import numpy as np

from fastintrinsic.checks import Array
from fastintrinsic.kernels.runtime.elementary import log
from fastintrinsic.kernels.runtime.jit import helper
from fastintrinsic.kernels.runtime.simd import (
    BYTE_LANES,
    LANES,
    Vector,
    cast,
    load,
    pack,
    reinterpret,
    store,
    weave,
    where,
    zeros,
)
from fastintrinsic.kernels.trees.context import (
    CELL,
    CHROMA,
    COUNT,
    FIRST,
    GREEN,
    LU,
    LV,
    MARGIN,
    PALETTE,
    PRIOR,
    SECOND,
    SHADED,
    SIZE,
    THIRD,
    UU,
    UV,
    VV,
    WARMTH,
)

CELL_FEATURES = 6
PICTURE_FEATURES = 39  # these come next, and do not depend on the prior
FEATURES = CELL_FEATURES + PICTURE_FEATURES + 11
# What the features of a derivative need from its cell, for near and then for far neighbourhoods.
MEAN_LIGHT, MEAN_CHROMA, ON_WARMTH, ON_GREEN, BRIGHT_SIDE = range(5)
SURROUNDINGS = 5
TINY = 1e-12


@helper
def _steps(square: Vector) -> Vector:
    """Eight steps for each doubling of a quantity, from the leading bits of its square."""
    return reinterpret(square + TINY, np.int32) >> 21


@helper
def _size(square: Vector) -> Vector:
    """104 stands for 1."""
    return _steps(square) - (4 * 127 - 104)


@helper
def _ratio(square: Vector, other: Vector) -> Vector:
    return _steps(square) - _steps(other) + 64


@helper
def _signed(value: Vector, unit: Vector) -> Vector:
    """64 at 0, 96 at `unit`, and 127 far beyond it."""
    return cast(value / (abs(value) + unit + TINY) * 63.9 + 64, np.int32)


@helper
def _put(codes: Array, k: int, x: int, code: Vector) -> int:
    """`codes` holds BYTE_LANES int32 for each feature, which `narrow` turns to bytes a whole vector at a time."""
    store(codes, k * BYTE_LANES + x % BYTE_LANES, code)
    return k + 1


@helper
def narrow(wide: Array, codes: Array, x: int, features: range) -> None:
    for k in features:
        at = k * BYTE_LANES
        whole = pack(load(wide, at), load(wide, at + LANES), load(wide, at + 2 * LANES), load(wide, at + 3 * LANES))
        store(codes, (k, x), max(whole, 0))


@helper
def _put_cells(words: Array, k: int, x: int, code: Vector) -> int:
    """`words` is the codes viewed as int32, so that one lane fills a cell's four pixels."""
    store(words, (k, x), min(max(code, 0), 127) * 0x01010101)
    return k + 1


@helper
def _spread(surroundings: Array, k: int, x: int, value: Vector) -> None:
    at = k * surroundings.shape[1] + CELL * x
    for half in weave(value, value):
        first, second = weave(half, half)
        store(surroundings, at, first)
        store(surroundings, at + LANES, second)
        at += 2 * LANES


@helper
def cell_features(cells: Array, far: int, y: int, words: Array, surroundings: Array) -> None:
    """For a row of near (0) or far (1) cells: their codes and surroundings, repeated for each pixel."""
    plane = cells.shape[1] * cells.shape[2]
    for x in range(0, cells.shape[2], LANES):
        at = y * cells.shape[2] + x
        count = load(cells, at + COUNT * plane) + 1e-3
        size, chroma = load(cells, at + SIZE * plane) / count, load(cells, at + CHROMA * plane) / count
        lu, lv = load(cells, at + LU * plane), load(cells, at + LV * plane)
        uu, uv, vv = load(cells, at + UU * plane), load(cells, at + UV * plane), load(cells, at + VV * plane)
        first, second = load(cells, at + FIRST * plane) + 1e-7, load(cells, at + SECOND * plane) + TINY
        # The regression of the brightness gradient on the two chromaticity gradients.
        ridge = (uu + vv) * 0.03 + count * 1e-8
        inverse = 1 / ((uu + ridge) * (vv + ridge) - uv * uv + 1e-30)
        on_warmth, on_green = ((vv + ridge) * lu - uv * lv) * inverse, ((uu + ridge) * lv - uv * lu) * inverse
        # Brightness weighted by itself is that of the bright side. Under ink, that side is even.
        bright = second / first
        unevenness = max(load(cells, at + THIRD * plane) / (second * bright) - 1, 0)
        k = _put_cells(
            words, far * (CELL_FEATURES // 2), x, _signed(load(cells, at + SHADED * plane) / count, size * 0.5)
        )
        k = _put_cells(words, k, x, _size(unevenness))
        _put_cells(words, k, x, _ratio(unevenness, max(bright * count / first - 1, 0)))
        for row, value in enumerate((size * size, chroma * chroma, on_warmth, on_green, log(bright))):
            _spread(surroundings, far * SURROUNDINGS + row, x, value)


@helper
def step(planes: Array, at: int, along: int, reach: int) -> Vector:
    """The change across a derivative, from `reach` pixels before it to `reach` pixels after."""
    return load(planes, at + (reach + 1) * along) - load(planes, at - reach * along)


@helper
def _gradient(planes: Array, at: int, along: int, across: int) -> tuple[Vector, Vector]:
    sideways = (
        load(planes, at + across)
        - load(planes, at - across)
        + load(planes, at + along + across)
        - load(planes, at + along - across)
    )
    return step(planes, at, along, 0), sideways * 0.25


@helper
def _middle(planes: Array, at: int, along: int) -> Vector:
    return (load(planes, at) + load(planes, at + along)) * 0.5


@helper
def _blurred_features(
    planes: Array, at: int, along: int, across: int, codes: Array, k: int, x: int
) -> tuple[Vector, ...]:
    """Seven codes on how colour changes with brightness. Gives the gradient, and both squared sizes."""
    plane = planes.shape[1] * planes.shape[2]
    la, lc = _gradient(planes, at, along, across)
    ua, uc = _gradient(planes, at + WARMTH * plane, along, across)
    va, vc = _gradient(planes, at + GREEN * plane, along, across)
    light, chroma = la * la + lc * lc, ua * ua + uc * uc + va * va + vc * vc
    u, v = _middle(planes, at + WARMTH * plane, along), _middle(planes, at + GREEN * plane, along)
    warming, greening = la * ua + lc * uc, la * va + lc * vc
    unit = light * (math.sqrt(u * u + v * v) + 0.003) * 0.05
    k = _put(codes, k, x, _size(light))
    k = _put(codes, k, x, _size(chroma))
    k = _put(codes, k, x, _ratio(chroma, light))
    k = _put(codes, k, x, _signed(u * warming + v * greening, unit))  # saturation
    k = _put(codes, k, x, _signed(abs(u * greening - v * warming), unit))  # hue
    k = _put(codes, k, x, _signed(warming, light * 0.05))
    _put(codes, k, x, _signed(greening, light * 0.03))
    return la, lc, light, chroma


@helper
def picture_features(
    sharp: Array, soft: Array, softer: Array, around: Array, y: int, axis: int, columns: range, codes: Array
) -> None:
    """The codes of the derivatives along `axis` from some `columns` of row `y`. `around` is their surroundings."""
    row, plane = sharp.shape[2], sharp.shape[1] * sharp.shape[2]
    along, across = (1, row) if axis else (row, 1)
    for x in columns:
        at = (y + MARGIN) * row + x + MARGIN
        warmth, green = at + WARMTH * plane, at + GREEN * plane
        g1, side1, light1, chroma1 = _blurred_features(soft, at, along, across, codes, CELL_FEATURES, x)
        g2, side2, light2, chroma2 = _blurred_features(softer, at, along, across, codes, CELL_FEATURES + 7, x)

        # The derivative itself, and the profile of the edge that it is part of.
        g, side = _gradient(sharp, at, along, across)
        light0, size, slope = g * g + side * side, abs(g), math.sqrt(light1)
        sign = where(g < 0, -1, zeros(np.float32) + 1)
        du, dv = step(sharp, warmth, along, 0), step(sharp, green, along, 0)
        level, wide = _middle(sharp, at, along), step(soft, at, along, 3)
        k = _put(codes, CELL_FEATURES + 14, x, _size(g * g))
        k = _put(codes, k, x, _size(light0))
        k = _put(codes, k, x, _ratio(du * du + dv * dv, g * g))
        k = _put(codes, k, x, _signed(g1 * sign, size))
        k = _put(codes, k, x, _signed(light0 - light1, light1))
        k = _put(codes, k, x, _signed(light1 - 2 * light2, 2 * light2))
        k = _put(codes, k, x, _signed(level - _middle(softer, at, along), slope))
        k = _put(codes, k, x, _signed(_middle(soft, at, along) - _middle(softer, at, along), slope))
        k = _put(codes, k, x, _signed(step(sharp, at, along, 1) * sign, size * 2))
        k = _put(codes, k, x, _signed(step(sharp, at, along, 2) * sign, size * 3))
        k = _put(codes, k, x, _signed(step(softer, at, along, 3) * sign, slope * 4))
        k = _put(codes, k, x, _signed(abs(g1 * side2 - g2 * side1), abs(g1 * g2 + side1 * side2) * 0.3))
        k = _put(codes, k, x, cast(level * 16 + 110, np.int32))

        # The colours on its two sides.
        u, v = _middle(soft, warmth, along), _middle(soft, green, along)
        wide_u, wide_v = step(soft, warmth, along, 3), step(soft, green, along, 3)
        k = _put(codes, k, x, _size(u * u + v * v))
        k = _put(codes, k, x, _size(wide_u * wide_u + wide_v * wide_v))
        k = _put(codes, k, x, _size(wide_v * wide_v))
        k = _put(codes, k, x, _ratio(wide_u * wide_u + wide_v * wide_v, wide * wide))

        # How it stands out from its surroundings.
        du, dv = step(soft, warmth, along, 0), step(soft, green, along, 0)
        for first, light, chroma in (0, light1, chroma1), (SURROUNDINGS, light2, chroma2):
            k = _put(codes, k, x, _ratio(light, load(around, (first + MEAN_LIGHT, x))))
            k = _put(codes, k, x, _ratio(chroma, load(around, (first + MEAN_CHROMA, x))))
            explained = du * load(around, (first + ON_WARMTH, x)) + dv * load(around, (first + ON_GREEN, x))
            k = _put(codes, k, x, _signed(explained * g1, g1 * g1))
        near, far = load(around, (BRIGHT_SIDE, x)), load(around, (SURROUNDINGS + BRIGHT_SIDE, x))
        k = _put(codes, k, x, _signed(near - far, zeros(np.float32) + 0.2))
        _put(codes, k, x, _signed(level - near, slope * 2))


@helper
def prior_features(sharp: Array, soft: Array, softer: Array, y: int, axis: int, columns: range, codes: Array) -> None:
    """The rest: what the coarser scale made of those derivatives, and of their colours elsewhere in the picture."""
    row, plane = sharp.shape[2], sharp.shape[1] * sharp.shape[2]
    along, across = (1, row) if axis else (row, 1)
    for x in columns:
        at = (y + MARGIN) * row + x + MARGIN
        palette, prior = at + PALETTE * plane, at + PRIOR * plane
        g, level, wide = step(sharp, at, along, 0), _middle(sharp, at, along), step(soft, at, along, 3)
        size, sign = abs(g), where(g < 0, -1, zeros(np.float32) + 1)
        (g1, side1), (g2, side2) = _gradient(soft, at, along, across), _gradient(softer, at, along, across)
        light1, light2 = g1 * g1 + side1 * side1, g2 * g2 + side2 * side2
        s, s_side = _gradient(sharp, prior, along, across)
        m, m_side = _gradient(soft, palette, along, across)
        paint = level - _middle(sharp, prior, along)
        k = _put(codes, CELL_FEATURES + PICTURE_FEATURES, x, _signed(s * sign, size * 0.5))
        k = _put(codes, k, x, _size(s * s + s_side * s_side))
        k = _put(codes, k, x, _signed(s * g2 + s_side * side2, light2))
        k = _put(codes, k, x, _signed(s * g1 + s_side * side1, light1 * 0.5))
        k = _put(codes, k, x, _signed(step(sharp, prior, along, 3) * wide, wide * wide))
        k = _put(codes, k, x, cast((level - paint) * 16 + 80, np.int32))
        k = _put(codes, k, x, cast(paint * 16 + 100, np.int32))
        k = _put(codes, k, x, _signed(m * g1 + m_side * side1, light1 * 0.5))
        k = _put(codes, k, x, _signed(step(soft, palette, along, 3) * wide, wide * wide * 0.5))
        k = _put(codes, k, x, _signed(paint - _middle(soft, palette, along), zeros(np.float32) + 0.3))
        _put(codes, k, x, _signed(step(sharp, palette, along, 0) * sign, size * 0.5))
