"""Repainting a region under the light that was found."""

import math
import re
from pathlib import Path
from typing import Any

import numpy as np

from fastintrinsic.checks import Array
from fastintrinsic.color import from_srgb, is_hdr
from fastintrinsic.io.read import as_image
from fastintrinsic.kernels.edits.dye import Dye, dye
from fastintrinsic.kernels.imaging.tones import LARGEST
from fastintrinsic.pipeline.edits.regions import Region, as_cover
from fastintrinsic.pipeline.edits.texture import lay_texture

Color = Any  # "#rrggbb", an 8-bit (r, g, b), or anything that `decompose` takes as an image
SAMPLES, CANDIDATES = 2048, 64
WELL_LIT = 70  # the percentile of a material's brightness at which it shows its colour
DIMMEST_WHITE = 0.35  # a picture with nothing brighter than this is taken to be underexposed
SAME_CHROMATICITY, SAME_REFLECTANCE = 0.08, 0.7  # the second is a logarithm
TOLERANCES = 0.06, 0.14  # the least and most that a material's chromaticity is allowed to stray
DARKEST_PAINT = 0.001  # of white. A darker material has been crushed to black, and is lifted so that it takes dye
TINY = 1e-20


def repaint(
    image: Array, shading: Array, mask: Array | None, region: Region, color: Color, linear: bool | None, threads: int
) -> Array:
    """(H, W, 3) pixels with `region` of `image` in a new colour or texture."""
    cover, paint = as_cover(region, image.shape[:2]), _paint(color, linear, threads)
    image, shading = np.atleast_3d(image), np.atleast_3d(shading)
    cover = cover if mask is None else cover * mask
    area = int(np.count_nonzero(cover))
    if not area:
        return image * np.ones(3, np.float32)
    places = _places(cover, area)
    colors, lights = (layer[places] * np.ones(3) + TINY for layer in (image, shading))
    lit = np.percentile(lights.mean(axis=1), WELL_LIT)
    exposure = _exposure(image, shading, mask, cover, places, area, lit)
    step = 1 + math.isqrt(cover.size // SAMPLES)
    ceiling = LARGEST if is_hdr(image[::step, ::step]) or is_hdr(colors[None]) else 1.0
    if paint.ndim == 3:
        return lay_texture(image, shading, cover, paint, exposure / lit, ceiling, threads)
    darkest = DARKEST_PAINT * min(exposure, image[::step, ::step].max() or 1)
    if (veil := np.float32(darkest - np.median(colors.mean(axis=1)))) > 0:
        image, colors = image + veil * (cover > 0)[..., None], colors + veil
    return dye(image, shading, cover, _recipe(colors, lights, paint * exposure, ceiling), threads)


def _paint(color: Color, linear: bool | None, threads: int) -> Array:
    """A linear colour, (3,), or a texture, (H, W, 1 or 3)."""
    forms = '"#rrggbb", three whole numbers (r, g, b) from 0 to 255, or a texture'
    if isinstance(color, str) and re.fullmatch("#[0-9a-fA-F]{6}", color):
        color = list(bytes.fromhex(color[1:]))
    elif isinstance(color, str) and not Path(color).exists() and (color.startswith("#") or not Path(color).suffix):
        raise ValueError(f"color must be {forms}; {color!r} is neither a colour nor a file")
    if isinstance(color, tuple | list | np.ndarray | int | float) and (codes := np.asarray(color)).ndim < 2:
        if codes.shape != (3,) or codes.dtype.kind not in "iu" or codes.min() < 0 or codes.max() > 255:
            raise ValueError(f"color must be {forms}, not {color!r}")
        return from_srgb(codes / 255)
    pixels = as_image(color, linear, threads).pixels
    if not np.isfinite(pixels).all():
        raise ValueError("the texture contains NaN or infinity")
    return np.atleast_3d(pixels).clip(0)


def _places(cover: Array, area: int) -> tuple[Array, Array]:
    """The rows and columns of about SAMPLES covered pixels, from the region's core if it has one."""
    step = max(1, math.isqrt(area // SAMPLES))
    step = step if cover[::step, ::step].any() else 1
    grid = cover[::step, ::step]
    rows, columns = np.divmod(np.flatnonzero(grid > grid.max() / 2), grid.shape[1])
    chosen = np.random.default_rng(0).permutation(len(rows))[:SAMPLES]
    return rows[chosen] * step, columns[chosen] * step


def _exposure(
    image: Array, shading: Array, mask: Array | None, cover: Array, places: tuple[Array, Array], area: int, lit: float
) -> float:
    """How bright white paint would look in the region. It rests on the rest of the picture, not on the old paint."""
    rng, last = np.random.default_rng(0), np.reshape(cover.shape, (2, 1)) - 1

    def outside(points: Array) -> tuple[Array, ...]:
        at = tuple(points.astype(np.intp).clip(0, last))
        free = cover[at] == 0 if mask is None else (cover[at] == 0) & mask[at]
        return at[0][free], at[1][free]

    far = outside(rng.random((2, SAMPLES)) * (last + 1))
    if len(far[0]) < SAMPLES // 50:
        return 1.0
    near = outside(places + rng.normal(0, 0.3 * math.sqrt(area), (2, len(places[0]))))
    if len(near[0]):  # dark paint leaks into the region's own shading
        lit = max(lit, np.percentile(shading[near].mean(axis=1), WELL_LIT))
    usual, white = np.percentile(shading[far].mean(axis=1), WELL_LIT), np.percentile(image[far].max(axis=1), 99)
    if white <= 0:
        return 1.0
    return float(min(1, lit / (usual + TINY)) * np.clip(1, white, white / DIMMEST_WHITE))


def _recipe(colors: Array, lights: Array, new: Array, ceiling: float) -> Dye:
    """Find the commonest material among samples of the image and its shading."""
    brightness, shade = colors.sum(axis=1), lights.mean(axis=1)
    tint = np.median(lights / shade[:, None], axis=0)
    plain = colors / (lights / tint)
    chromaticity = plain / plain.sum(axis=1, keepdims=True)
    features = np.c_[chromaticity / SAME_CHROMATICITY, np.log(brightness / shade) / SAME_REFLECTANCE].T
    distances = sum((row[:CANDIDATES, None] - row) ** 2 for row in features)
    members = np.asarray(distances)[np.exp(-np.minimum(distances, 30)).sum(axis=1).argmax()] < 4
    centre = np.median(chromaticity[members], axis=0)
    tolerance = np.clip(3 * np.median(np.linalg.norm(chromaticity[members] - centre, axis=1)), *TOLERANCES)
    level, brightest = np.percentile(brightness[members], [WELL_LIT, 95])
    reflectance = np.median(brightness[members] / shade[members])
    new = new * min(1, ceiling * level / (brightest * new.max() + TINY))  # room for the weave under white
    return Dye(centre / centre.sum() * level, new, tint * level / reflectance, float(tolerance), ceiling)
