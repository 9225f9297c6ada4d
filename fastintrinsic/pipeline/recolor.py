"""Repainting a region under the light that was found."""

import re

import numpy as np
from numpy.typing import ArrayLike

from fastintrinsic.checks import Array, real_array
from fastintrinsic.color import from_srgb
from fastintrinsic.io.read import ImageLike, as_image
from fastintrinsic.kernels.imaging.pyramid import blur, fill_outside, weighted
from fastintrinsic.kernels.solver.grid import bounding_box, derivatives, edges_inside
from fastintrinsic.kernels.solver.solve import solve_roughly
from fastintrinsic.kernels.solver.system import System

CHROMA_AS_PAINT = 3  # how much a change of log chromaticity counts towards an edge being paint
PULL = 1e-4  # to the shading as found, which keeps the region as bright as its surroundings
WINDOW = 2.0
ITERATIONS = 6


def repaint(
    image: Array,
    shading: Array,
    mask: Array | None,
    region: ArrayLike,
    color: str | ImageLike,
    linear: bool | None,
    threads: int,
) -> Array:
    """(H, W, 3) pixels with `region` of `image` blended towards `color` times the shading."""
    cover = real_array("region", region, image.shape[:2]).astype(np.float32)
    if cover.min() < 0 or cover.max() > 1:
        raise ValueError("region must lie between 0 and 1; divide an 8-bit mask by 255")
    paint = _paint(color, linear, threads)
    out = image.reshape(*cover.shape, -1) * np.ones(3, np.float32)
    cover *= 1 if mask is None else mask
    if not cover.any():
        return out
    box = bounding_box(cover > 0)
    rows, columns = (np.arange(side.start, side.stop) % length for side, length in zip(box, paint.shape, strict=False))
    light = shading.reshape(*cover.shape, -1)[box]
    light = light * _without_ghosts(out[box], light, cover[box] > 0, threads)[..., None]
    out[box] += cover[box][..., None] * (paint[np.ix_(rows, columns)] * light - out[box])
    return np.maximum(out, 0, out=out)


def _paint(color: str | ImageLike, linear: bool | None, threads: int) -> Array:
    if isinstance(color, str) and color.startswith("#"):
        if not re.fullmatch("#[0-9a-fA-F]{6}", color):
            raise ValueError(f'a colour must be written "#rrggbb", not {color!r}')
        return from_srgb(np.array(list(bytes.fromhex(color[1:]))) / 255).astype(np.float32).reshape(1, 1, 3)
    pixels = as_image(color, linear, threads).pixels
    if not np.isfinite(pixels).all():
        raise ValueError("the texture contains NaN or infinity")
    return pixels.reshape(*pixels.shape[:2], -1).clip(0)


def _without_ghosts(image: Array, shading: Array, inside: Array, threads: int) -> Array:
    """A factor on the shading that takes out what the old paint left in it.

    A decomposition shares each doubtful edge between its layers. That errs least on average, but new
    paint would show the share. Here an edge that is mostly paint is taken wholly out.
    """
    floor = 2e-3 * image[inside].max() + 1e-30
    logs = np.log(np.dstack([image + floor, image.mean(axis=2) + floor, shading.mean(axis=2) + 1e-30]))
    planes = fill_outside(weighted(np.moveaxis(logs, 2, 0), inside), threads)
    light, paint = planes[4], planes[3] - planes[4]
    layers = np.stack([light, paint, *(CHROMA_AS_PAINT * (planes[:3] - planes[:3].mean(axis=0)))])
    slopes = np.zeros((2, *layers.shape), np.float32)
    slopes[0, :, 1:], slopes[1, :, :, 1:] = np.diff(layers, axis=1), np.diff(layers, axis=2)
    energies = (slopes * slopes).sum(axis=0)
    sums = np.stack([energies[0], energies[1], energies[1:].sum(axis=0), (slopes[:, 0] * slopes[:, 1]).sum(axis=0)])
    lit, bright, painted, shared = blur(sums, WINDOW, threads)
    # The multiple of the paint's edges that the shading holds, where those edges are mostly paint.
    ghost = np.clip(shared / (bright + 1e-4), -1, 1) * np.clip(4 * painted / (painted + lit + 1e-5) - 1.5, 0, 1)
    dy, dx = derivatives(paint)
    wy, wx = (edges / (1 + 100 * change**2) for edges, change in zip(edges_inside(inside), (dy, dx), strict=True))
    pull = np.full(inside.shape, PULL, np.float32)
    system = System(-dy * ghost[1:], -dx * ghost[:, 1:], wy, wx, pull=pull, anchor=0 * pull)
    return np.exp(solve_roughly(system, threads, ITERATIONS))
