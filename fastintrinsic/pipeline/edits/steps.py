"""Bringing a coarse correction to the picture's size, with its steps on the picture's edges."""

from typing import NamedTuple

import numpy as np

from fastintrinsic.checks import Array
from fastintrinsic.kernels.edits.lines import without_lines
from fastintrinsic.kernels.imaging.pyramid import blur, double, halve
from fastintrinsic.pipeline.edits.planes import without_pattern

STRIDE, WIDE_STRIDE = 3, 2  # pixels between samples along a step. In the smaller copies an outline curves more
FEWEST_PIXELS = 2000  # steps are fitted from this size up, at which a wide penumbra is a sharp edge
GUIDE_BLUR = 2.4
MARGIN = 16  # pixels that are repeated around a tileable picture, which is as far as the passes look


class Layers(NamedTuple):
    """Planes of log reflectance and log shading."""

    paint: Array
    light: Array


def pyramid(paint: Array, light: Array, shape: tuple[int, ...], threads: int) -> list[Layers]:
    """The layers, halved again and again down to `shape`."""
    levels = [Layers(paint, light)]
    while levels[-1].paint.shape[1:] != shape:
        levels.append(Layers(*(halve(layer, threads) for layer in levels[-1])))
    return levels


def fitted(correction: Array, levels: list[Layers], tileable: bool, threads: int) -> Array:
    """A correction of the shading at the last of the levels, brought to the first.

    Each doubling leaves a step uncertain by only a pixel or two, so the pattern beside it is never in question.
    """
    correction = _widened(correction, Layers(*map(without_pattern, levels[-1])), tileable)
    for layers in reversed(levels):
        if layers.paint.shape != correction.shape:
            correction = _doubled(correction, layers.paint.shape[1:], tileable, threads)
        correction = _fit(correction, layers, STRIDE, tileable, threads)
    return correction


def _widened(correction: Array, layers: Layers, tileable: bool) -> Array:
    """The correction with the changes that smaller copies of it need."""
    if correction[0].size <= FEWEST_PIXELS:
        return correction
    small, smaller = halve(correction), Layers(*map(halve, layers))
    change = _fit(_widened(small, smaller, tileable), smaller, WIDE_STRIDE, tileable, 1) - small
    return correction + _doubled(change, correction.shape[1:], tileable, 1)


def _fit(correction: Array, layers: Layers, stride: int, tileable: bool, threads: int) -> Array:
    margin = MARGIN * tileable
    paint, light, correction = (_wrapped(planes, margin) for planes in (*layers, correction))
    guide = blur(correction[len(correction) // 2][None], GUIDE_BLUR, threads)[0]
    for straighten in True, False:  # straightening shrinks a curve a little, which the second pass undoes
        correction = without_lines(paint, light, correction, guide, stride, straighten, threads)
    return _cropped(correction, margin)


def _doubled(planes: Array, shape: tuple[int, ...], tileable: bool, threads: int) -> Array:
    larger = tuple(side + 4 * tileable for side in shape)
    return _cropped(double(_wrapped(planes, int(tileable)), larger, threads), 2 * tileable)


def _wrapped(planes: Array, margin: int) -> Array:
    return np.pad(planes, ((0, 0), (margin, margin), (margin, margin)), "wrap") if margin else planes


def _cropped(planes: Array, margin: int) -> Array:
    return np.ascontiguousarray(planes[:, margin:-margin, margin:-margin]) if margin else planes
