"""Laying a texture over a region's folds, in place of its print."""

import math

import numpy as np

from fastintrinsic.checks import Array
from fastintrinsic.kernels.edits.drape import drape, repeatable
from fastintrinsic.kernels.imaging.pyramid import blur, fill_outside, weighted
from fastintrinsic.kernels.imaging.resample import interpolate, shrink
from fastintrinsic.kernels.runtime.memory import empty
from fastintrinsic.kernels.runtime.threads import run_bands
from fastintrinsic.kernels.solver.grid import derivatives, edges_inside
from fastintrinsic.kernels.solver.solve import solve_roughly
from fastintrinsic.kernels.solver.system import System
from fastintrinsic.pipeline.edits.planes import erode, reduced_shape, spread
from fastintrinsic.pipeline.edits.regions import separate_boxes

MOST_PIXELS = 1 << 16  # the folds of each part of the region are found at this size
GAP = 32  # pixels between parts that are handled apart
CHROMA_AS_PAINT = 3  # how much a change of log chromaticity counts towards an edge being paint
PULL = 1e-4  # to the shading as found, which keeps the region as bright as its surroundings
WINDOW = 2.0
ITERATIONS = 6
SAMPLES = 4096
COLORFUL = 0.12  # distance from grey, in chromaticity
SAME_HUE = 0.95  # a cosine
DEEPEST_FOLD = math.log(4)  # what is darker or lighter than this, beyond the shading, is print


def lay_texture(
    image: Array, shading: Array, cover: Array, texture: Array, gain: float, ceiling: float, threads: int
) -> Array:
    """(H, W, 3) pixels that, under `cover`, are the repeated texture times `gain` times the shading's brightness."""
    out = _copy(np.broadcast_to(image, (*cover.shape, 3)), threads)
    texture = repeatable(texture)
    for box in separate_boxes(cover, GAP):
        covered = cover[box] > 0
        shape = reduced_shape(covered.shape, MOST_PIXELS)
        sums = [shrink(_copy(layer[box], threads), covered, 1 / gain, shape, threads) for layer in (image, shading)]
        colors, lights = map(fill_outside, sums)
        inside = sums[0][-1] > 0
        light = _without_ghosts(colors, lights.mean(axis=0), inside, threads)
        light = interpolate(light * _missed_folds(colors, light, inside), covered.shape, threads)[0]
        drape(out, (box[0].start, box[1].start), cover[box], light, texture, ceiling, threads)
    return out


def _copy(pixels: Array, threads: int) -> Array:
    out = empty(pixels.shape)
    run_bands(lambda start, stop: np.copyto(out[start:stop], pixels[start:stop]), pixels.shape, threads)
    return out


def _missed_folds(colors: Array, light: Array, inside: Array) -> Array | float:
    """A factor on the light. On a colourful material, a moderate darkening that keeps the hue is a fold."""
    brightness = colors.sum(axis=0) + 1e-30
    chroma = colors / brightness - 1 / 3
    main = np.array([_usual(plane, inside) for plane in chroma])
    if (saturation := np.linalg.norm(main)) < COLORFUL:
        return 1.0
    along = np.einsum("c,cyx->yx", main, chroma)
    alike = inside & (along > saturation * np.maximum(SAME_HUE * np.linalg.norm(chroma, axis=0), saturation / 2))
    if not alike.any():
        return 1.0
    paint = np.log(brightness / (light[0] + 1e-30) + 1e-30)
    paint -= _usual(paint, alike)
    plain = erode(alike & (np.abs(paint) < DEEPEST_FOLD), 5)  # away from the print's blurred edges
    return np.exp(spread(paint[None], plain, 1))


def _usual(plane: Array, where: Array) -> Array:
    """The median of a sample."""
    values = plane[where]
    return np.median(values[:: 1 + len(values) // SAMPLES])


def _without_ghosts(colors: Array, shading: Array, inside: Array, threads: int) -> Array:
    """A plane of shading without what the old paint left in it.

    A decomposition shares each doubtful edge between its layers. That errs least on average, but new
    paint would show the share. Here an edge that is mostly paint is taken wholly out.
    """
    floor = 2e-3 * colors.max() + 1e-30
    logs, brightness = np.log(colors + floor), np.log(colors.mean(axis=0) + floor)
    logs -= logs.mean(axis=0)
    hues = CHROMA_AS_PAINT**2 * sum(_dot(change, change) for change in map(derivatives, logs))
    edges, pull = edges_inside(inside), np.full(inside.shape, PULL, np.float32)
    for _ in range(2):  # a strong ghost is not clearly paint until most of it has gone
        light = np.log(shading + 1e-30)
        shade, paint = derivatives(light), derivatives(brightness - light)
        sums = np.stack([_dot(shade, shade), _dot(paint, paint), hues, _dot(shade, paint)])
        lit, bright, painted, shared = blur(sums, WINDOW, threads)
        painted += bright
        # The multiple of the paint's edges that the shading holds, where those edges are mostly paint.
        ghost = np.clip(shared / (bright + 1e-4), -1, 1) * np.clip(4 * painted / (painted + lit + 1e-5) - 1.5, 0, 1)
        wy, wx = (edge / (1 + 100 * change**2) for edge, change in zip(edges, paint, strict=True))
        system = System(-paint[0] * ghost[1:], -paint[1] * ghost[:, 1:], wy, wx, pull=pull, anchor=0 * pull)
        shading = fill_outside(weighted(np.exp(light + solve_roughly(system, threads, ITERATIONS))[None], inside))[0]
    return shading[None]


def _dot(first: tuple[Array, Array], second: tuple[Array, Array]) -> Array:
    """The product of two gradients, at the pixel after each derivative."""
    out = np.zeros((len(first[1]), first[0].shape[1]), np.float32)
    np.multiply(first[0], second[0], out=out[1:])
    out[:, 1:] += first[1] * second[1]
    return out
