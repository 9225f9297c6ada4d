"""The outline of a shadow, and the width of its penumbra."""

from typing import NamedTuple, Self

import numpy as np

from fastintrinsic.checks import Array
from fastintrinsic.kernels.imaging.pyramid import blur
from fastintrinsic.pipeline.edits.planes import dilate, nearest

LEAST_SLOPE = 0.008  # of a log gain for each pixel, where it steps
WIDEST = 0.08  # half a penumbra, as a share of the picture's longer side
MOST_OF_STEP = 0.9  # a penumbra ends where going on twice as far adds only the rest
CELL = 8  # pixels, in which widths are averaged along the outline


class Outline(NamedTuple):
    """The edges at which a gain steps as the picture does, with the band of their penumbra."""

    ridge: Array
    band: Array
    widths: Array  # (H, W): half the band's, at the nearest pixel of the ridge
    distances: Array  # from the ridge

    @classmethod
    def of(cls, gain: Array, brightness: Array, inside: Array) -> Self | None:
        """From planes of log gain and log brightness. The band lies within `inside`. None if there is no step."""
        if min(gain.shape) < 2:
            return None
        slopes, seen = (np.stack(np.gradient(plane)) for plane in blur(np.stack([gain, brightness]), 2))
        steepness = np.sqrt((slopes * slopes).sum(axis=0))
        ridge = (steepness > np.maximum(0.9 * dilate(steepness, 5), LEAST_SLOPE)) & inside
        ridge &= blur((slopes * seen).sum(axis=0)[None], 4)[0] > 0
        if not ridge.any():
            return None
        normals, widths = slopes / (steepness + 1e-9), np.zeros_like(gain)
        widths[ridge] = _half_widths(brightness, np.array(np.nonzero(ridge)), normals[:, ridge])
        distance, closest = nearest(ridge)
        widths = blur(widths[closest][None], 4)[0]
        return cls(ridge, (distance < widths) & inside, widths, distance.astype(np.float32))

    def matte(self, umbra: Array) -> Array:
        """1 in `umbra` and 0 outside it, with a step as soft as the penumbra."""
        across = np.minimum(self.distances / (0.7 * self.widths), 1) * np.where(umbra, 1, -1).astype(np.float32)
        return blur(0.5 + 0.5 * np.sin(across * (np.pi / 2))[None], 1)[0]


def _sample(plane: Array, places: Array) -> Array:
    from scipy import ndimage

    return ndimage.map_coordinates(plane, places, order=1, mode="nearest")


def _half_widths(brightness: Array, places: Array, normals: Array) -> Array:
    """How far from each place of the ridge the brightness goes on changing."""
    radii = 1.5 * 1.4 ** np.arange(max(3, np.log(WIDEST * max(brightness.shape) / 1.5) / np.log(1.4) + 2))
    rows, columns = (side // CELL + 1 for side in brightness.shape)
    cells = places[0] // CELL * columns + places[1] // CELL
    steps = (_sample(brightness, places + r * normals) - _sample(brightness, places - r * normals) for r in radii)
    sums = np.array([np.bincount(cells, step, rows * columns) for step in steps], np.float32)
    rises = blur(sums.reshape(-1, rows, columns), 2).reshape(len(radii), -1)[:, cells]
    complete = rises[:-2] >= MOST_OF_STEP * np.maximum(rises[1:-1], rises[2:])
    complete[-1] = True
    return 1.5 * radii[complete.argmax(axis=0)] + 1
