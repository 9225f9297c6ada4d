"""The outline of a shadow, and the line that is left along it when the shadow is lifted."""

from typing import NamedTuple, Self

import numpy as np

from fastintrinsic.checks import Array
from fastintrinsic.kernels.imaging.pyramid import blur
from fastintrinsic.pipeline.edits.planes import nearest, spread

LEAST_SLOPE = 0.008  # of a log gain for each pixel, where it steps
WIDEST = 0.08  # half a penumbra, as a share of the picture's longer side
MOST_OF_STEP = 0.9  # a penumbra ends where going on twice as far adds only the rest
CELL = 8  # pixels, in which widths are averaged along the outline
STRIDES = 6  # along the outline, each way
SHARP = 6  # a band up to this half-width may hold errors as fine as the texture


class Outline(NamedTuple):
    """The edges at which a gain steps as the picture does, with the band of their penumbra."""

    ridge: Array
    band: Array
    normals: Array  # (2, H, W), towards the light, from the nearest pixel of the ridge
    widths: Array  # (H, W): half the band's, likewise
    distances: Array  # from the ridge

    @classmethod
    def of(cls, gain: Array, brightness: Array, inside: Array) -> Self | None:
        """From planes of log gain and log brightness. The band lies within `inside`. None if there is no step."""
        from scipy import ndimage

        if min(gain.shape) < 2:
            return None
        slopes, seen = (np.stack(np.gradient(plane)) for plane in blur(np.stack([gain, brightness]), 2))
        steepness = np.hypot(*slopes)
        ridge = (steepness > np.maximum(0.9 * ndimage.maximum_filter(steepness, 5), LEAST_SLOPE)) & inside
        ridge &= blur((slopes * seen).sum(axis=0)[None], 4)[0] > 0
        if not ridge.any():
            return None
        normals, widths = slopes / (steepness + 1e-9), np.zeros_like(gain)
        widths[ridge] = _half_widths(brightness, np.array(np.nonzero(ridge)), normals[:, ridge])
        distance, closest = nearest(ridge)
        widths = blur(widths[closest][None], 4)[0]
        return cls(ridge, (distance < widths) & inside, normals[:, *closest], widths, distance.astype(np.float32))

    def matte(self, umbra: Array) -> Array:
        """1 in `umbra` and 0 outside it, with a step as soft as the penumbra."""
        across = np.minimum(self.distances / (0.7 * self.widths), 1) * np.where(umbra, 1, -1).astype(np.float32)
        return blur(0.5 + 0.5 * np.sin(across * (np.pi / 2))[None], 1)[0]

    def line_in(self, planes: Array, inside: Array) -> Array:
        """What log planes hold in the band that they do not hold on either side of it, and 0 elsewhere.

        Such a line runs along the outline. Texture and paint that cross it do not, so a median along it spares them.
        """
        beside = inside & ~self.band
        line = np.zeros_like(planes)
        if not beside.any():
            return line
        excess = planes - spread(planes, beside, 2)
        line[:, self.band] = self._median_along(excess)
        soft = np.clip(self.widths / SHARP - 1, 0, 1)
        line += soft * self.band * (spread(line, self.band, 2) - line)
        # A sharp outline wanders by a pixel. What that leaves is cut down to the contrast of the texture beside it.
        rest = excess - line
        energy = (rest**2).mean(axis=0)[None]
        kept = np.sqrt(np.minimum(2 * spread(energy, beside, 2) / (spread(energy, self.band, 1) + 1e-9), 1))
        return (line + (1 - soft) * (1 - kept) * rest) * self.band

    def _median_along(self, planes: Array) -> Array:
        start = np.array(np.nonzero(self.band), np.float32)
        last = np.reshape(self.band.shape, (2, 1)) - 1
        stride = np.maximum(self.widths[self.band] / 4, 1.5)
        samples = [planes[:, self.band]]
        for sign in 1, -1:
            place, heading = start, sign * _turned(self.normals[:, self.band])
            for _ in range(STRIDES):
                halfway = np.rint(place + heading * stride / 2).astype(np.intp).clip(0, last)
                tangent = _turned(self.normals[:, *halfway])
                heading = np.where((tangent * heading).sum(axis=0) < 0, -tangent, tangent)
                place = place + heading * stride
                samples.append(np.stack([_sample(plane, place) for plane in planes]))
        return np.partition(np.stack(samples, axis=-1), STRIDES)[..., STRIDES]


def _turned(normals: Array) -> Array:
    return np.stack([normals[1], -normals[0]])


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
