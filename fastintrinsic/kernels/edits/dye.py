"""Giving one material a new colour, pixel by pixel."""

from typing import NamedTuple

import numpy as np

from fastintrinsic.checks import Array
from fastintrinsic.kernels.imaging.pixels import load_pixels, store_pixels
from fastintrinsic.kernels.runtime.jit import helper, kernel
from fastintrinsic.kernels.runtime.memory import empty
from fastintrinsic.kernels.runtime.simd import LANES, Vector, any_lane, cast, load_some, where
from fastintrinsic.kernels.runtime.threads import run_bands

# A pixel stops being the material between these multiples of its reflectance, and between these squared cosines of hue.
LIGHTER, LIGHTEST, DARKER, DARKEST = 2.0, 4.0, 0.2, 0.08
SAME_HUE, OTHER_HUE = 0.9, 0.7
MOST_TINT = 1.25
NOISE = 0.03  # of the material's brightness
TINY = 1e-30


class Dye(NamedTuple):
    old: Array  # the material's colour in the image, where it is well lit
    new: Array  # what that becomes
    light: Array  # the shading there
    tolerance: float  # how far the material's own chromaticity strays
    ceiling: float


def dye(pixels: Array, shading: Array, cover: Array, recipe: Dye, threads: int) -> Array:
    """(H, W, 3) pixels in which, under `cover`, the material has its new colour.

    A pixel that is like the material becomes `new` times its brightness over `old`'s. Any other is taken as some of
    `old`, which is exchanged for `new`, and a remainder, which stays: so print and highlights keep clean edges.
    """
    out = empty((*cover.shape, 3))
    old, new, light = (color.astype(np.float32) for color in recipe[:3])
    chroma = old / old.sum() - 1 / 3
    colorful = float(np.clip(np.linalg.norm(chroma) / recipe.tolerance - 0.5, 0, 1))
    numbers = recipe.tolerance, recipe.ceiling, colorful
    cover = cover.view(np.uint8) if cover.dtype == bool else cover
    run_bands(_dye, cover.shape, threads, pixels, shading, cover, old, new, light, chroma, *numbers, out)
    return out


@helper
def _ramp(value: Vector, start: float, end: float) -> Vector:
    return min(max((value - start) * (1 / (end - start)), 0), 1)


@helper
def _tint(light: Vector, shade: Vector) -> Vector:
    return min(max(light / shade, 1 / MOST_TINT), MOST_TINT)


@kernel
def _dye(
    pixels: Array,
    shading: Array,
    cover: Array,
    old: Array,
    new: Array,
    light: Array,
    chroma: Array,
    tolerance: float,
    ceiling: float,
    colorful: float,
    out: Array,
    start: int,
    stop: int,
) -> None:
    width, unit = cover.shape[1], 1 / (old[0] + old[1] + old[2])
    saturation = chroma[0] ** 2 + chroma[1] ** 2 + chroma[2] ** 2 + 1e-9
    for y in range(start, stop):
        for x in range(0, width, LANES):
            red, green, blue = load_pixels(pixels, y, x)
            share = min(cast(load_some(cover, (y, x), width - x), np.float32), 1)  # Pillow's true is 255
            if any_lane(share > 0):
                lr, lg, lb = load_pixels(shading, y, x)
                lr, lg, lb = lr / light[0], lg / light[1], lb / light[2]
                shade = (lr + lg + lb) * (1 / 3) + TINY
                tr, tg, tb = _tint(lr, shade), _tint(lg, shade), _tint(lb, shade)
                r, g, b = red / tr, green / tg, blue / tb
                ratio = (r + g + b) * unit
                cr, cg, cb = r * unit - ratio * (1 / 3), g * unit - ratio * (1 / 3), b * unit - ratio * (1 / 3)
                along, energy = cr * chroma[0] + cg * chroma[1] + cb * chroma[2], cr * cr + cg * cg + cb * cb
                stray = (energy - 2 * ratio * along + ratio * ratio * saturation) / ((ratio + NOISE) * (ratio + NOISE))
                like = _ramp(stray, 4 * tolerance**2, tolerance**2)
                like *= _ramp(ratio / shade, LIGHTEST, LIGHTER) * _ramp(ratio / shade, DARKEST, DARKER)
                hue = _ramp(along * abs(along) / (energy * saturation + TINY), OTHER_HUE, SAME_HUE)
                amount = min(max(along / saturation, 0), ratio)
                # Where the hue is the material's, all the colour is, and the remainder is grey.
                gray, gone = (ratio - amount) / (3 * unit), hue * colorful
                r = _mixed(r, new[0], gray, gone, amount, ratio, like) * tr
                g = _mixed(g, new[1], gray, gone, amount, ratio, like) * tg
                b = _mixed(b, new[2], gray, gone, amount, ratio, like) * tb
                excess = max(max(max(r, g), b) / ceiling, 1)
                red = where(share > 0, red + share * (r / excess - red), red)
                green = where(share > 0, green + share * (g / excess - green), green)
                blue = where(share > 0, blue + share * (b / excess - blue), blue)
            store_pixels(out, y, x, red, green, blue)


@helper
def _mixed(
    value: Vector, new: float, gray: Vector, gone: Vector, amount: Vector, ratio: Vector, like: Vector
) -> Vector:
    unmixed = value + gone * (gray + amount * new - value)
    return unmixed + like * (ratio * new - unmixed)
