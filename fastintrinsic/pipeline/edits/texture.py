"""Laying a texture over a region's folds, in place of its print."""

import numpy as np

from fastintrinsic.checks import Array
from fastintrinsic.kernels.imaging.pyramid import blur, fill_outside, weighted
from fastintrinsic.kernels.imaging.resample import interpolate, shrink
from fastintrinsic.kernels.runtime.threads import bands
from fastintrinsic.kernels.solver.grid import derivatives, edges_inside
from fastintrinsic.kernels.solver.solve import solve_roughly
from fastintrinsic.kernels.solver.system import System
from fastintrinsic.pipeline.edits.planes import reduced_shape, spread
from fastintrinsic.pipeline.edits.regions import separate_boxes

MOST_PIXELS = 1 << 17  # the folds of each part of the region are found at this size
GAP = 32  # pixels between parts that are handled apart
CHROMA_AS_PAINT = 3  # how much a change of log chromaticity counts towards an edge being paint
PULL = 1e-4  # to the shading as found, which keeps the region as bright as its surroundings
WINDOW = 2.0
ITERATIONS = 6
COLORFUL = 0.12  # distance from grey, in chromaticity
SAME_HUE = 0.95  # a cosine
DEEPEST_FOLD = np.log(4)  # what is darker or lighter than this, beyond the shading, is print


def lay_texture(
    image: Array, shading: Array, cover: Array, texture: Array, gain: float, ceiling: float, threads: int
) -> Array:
    """(H, W, 3) pixels that, under `cover`, are the repeated texture times `gain` times the shading's brightness."""
    out = np.array(np.broadcast_to(image, (*cover.shape, 3)), order="C")
    for box in separate_boxes(cover, GAP):
        pixels, share = out[box], cover[box]
        shape = reduced_shape(share.shape, MOST_PIXELS)
        sums = [
            shrink(np.ascontiguousarray(layer[box]), share > 0, 1 / gain, shape, threads) for layer in (image, shading)
        ]
        colors, lights = (fill_outside(planes, threads) for planes in sums)
        light = lights.mean(axis=0, keepdims=True)
        for _ in range(2):  # a strong ghost is not clearly paint until most of it has gone
            light = _without_ghosts(colors, light[0], sums[0][-1] > 0, threads)
        light = interpolate(light * _missed_folds(colors, light, sums[0][-1] > 0), share.shape, threads)[0]
        rows, columns = (np.arange(side.start, side.stop) % n for side, n in zip(box, texture.shape, strict=False))
        for start, stop in bands(*share.shape):
            band = slice(start, stop)
            new = np.minimum(texture[rows[band]].take(columns, axis=1) * light[band, :, None], ceiling)
            pixels[band] += share[band, :, None] * (new - pixels[band])
    return out


def _missed_folds(colors: Array, light: Array, inside: Array) -> Array:
    """A factor on the light. On a colourful material, a moderate darkening that keeps the hue is a fold."""
    from scipy import ndimage

    brightness = colors.sum(axis=0) + 1e-30
    chroma, paint = colors / brightness - 1 / 3, np.log(brightness / (light[0] + 1e-30) + 1e-30)
    main = np.median(chroma[:, inside], axis=1)
    saturation, along = np.linalg.norm(main), np.einsum("c,cyx->yx", main, chroma)
    alike = inside & (along > saturation * np.maximum(SAME_HUE * np.linalg.norm(chroma, axis=0), saturation / 2))
    if saturation < COLORFUL or not alike.any():
        return np.ones_like(light)
    paint -= np.median(paint[alike])
    plain = ndimage.minimum_filter(alike & (np.abs(paint) < DEEPEST_FOLD), 5)  # away from the print's blurred edges
    return np.exp(spread(paint[None], plain, 1))


def _without_ghosts(colors: Array, shading: Array, inside: Array, threads: int) -> Array:
    """A plane of shading without what the old paint left in it.

    A decomposition shares each doubtful edge between its layers. That errs least on average, but new
    paint would show the share. Here an edge that is mostly paint is taken wholly out.
    """
    floor = 2e-3 * colors.max() + 1e-30
    planes = np.log(np.stack([*(colors + floor), colors.mean(axis=0) + floor, shading + 1e-30]))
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
    light = np.exp(light + solve_roughly(system, threads, ITERATIONS))
    return fill_outside(weighted(light[None], inside), threads)
