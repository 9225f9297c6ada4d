"""Steps on stacks of planes that several edits take."""

import math

import numpy as np

from fastintrinsic.checks import Array
from fastintrinsic.kernels.imaging.pyramid import blur, fill_outside, weighted

FLOOR = 1e-3  # of the picture's peak, under which a logarithm shows only noise
STROKE = 0.012  # the widest stroke of ink, as a share of the longer side


def logarithm(planes: Array) -> Array:
    return np.log(planes + np.float32(FLOOR))


def reduced_shape(shape: tuple[int, ...], most_pixels: int) -> tuple[int, int]:
    scale = math.sqrt(min(1, most_pixels / (shape[0] * shape[1])))
    return max(1, round(shape[0] * scale)), max(1, round(shape[1] * scale))


def spread(planes: Array, weights: Array, sigma: float) -> Array:
    """The planes' weighted local means, continued smoothly into where there is no weight."""
    return fill_outside(blur(weighted(planes, weights), sigma))


def dilate(planes: Array, size: int) -> Array:
    """The greatest value in each square window of an odd `size`, for a plane or a stack of planes."""
    return _extremes(planes, size, np.maximum)


def erode(planes: Array, size: int) -> Array:
    return _extremes(planes, size, np.minimum)


def _extremes(planes: Array, size: int, extreme: np.ufunc) -> Array:
    """Each pass doubles the window, which is several times as fast as SciPy's filter."""
    if planes.ndim == 3:
        return np.stack([_extremes(plane, size, extreme) for plane in planes])
    plane, done = np.pad(planes, size // 2, "edge"), 1
    while step := min(done, size - done):
        plane = extreme(plane[step:], plane[:-step])
        plane = extreme(plane[:, step:], plane[:, :-step])
        done += step
    return plane


def without_ink(planes: Array) -> Array:
    """The planes with their thin dark strokes closed."""
    size = 2 * max(2, round(STROKE * max(planes.shape[1:]) / 2)) + 1
    return erode(dilate(planes, size), size)


def without_pattern(planes: Array, stride: int = 1) -> Array:
    """The planes without mortar, seams and print. Medians of five pixels, `stride` apart, keep a shadow's step."""
    for _ in range(4):  # down and across in turn
        height = planes.shape[1]
        rows = planes.take(np.arange(-2 * stride, height + 2 * stride), axis=1, mode="clip")
        a, b, c, d, e = (rows[:, k * stride : k * stride + height] for k in range(5))
        low, high = np.maximum(np.minimum(a, b), np.minimum(c, d)), np.minimum(np.maximum(a, b), np.maximum(c, d))
        planes = np.maximum(np.minimum(low, high), np.minimum(np.maximum(low, high), e)).swapaxes(1, 2)
    return np.ascontiguousarray(planes)


def nearest(known: Array) -> tuple[Array, tuple[Array, Array]]:
    """For each pixel, the distance to the nearest that is `known`, and that pixel's row and column."""
    from scipy import ndimage

    distance, (rows, columns) = ndimage.distance_transform_edt(~known, return_indices=True)
    return distance, (rows, columns)
