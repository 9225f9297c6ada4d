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


def without_ink(planes: Array) -> Array:
    """The planes with their thin dark strokes closed."""
    from scipy import ndimage

    size = 2 * max(2, round(STROKE * max(planes.shape[1:]) / 2)) + 1
    return ndimage.grey_closing(planes, (1, size, size))


def nearest(known: Array) -> tuple[Array, tuple[Array, Array]]:
    """For each pixel, the distance to the nearest that is `known`, and that pixel's row and column."""
    from scipy import ndimage

    distance, (rows, columns) = ndimage.distance_transform_edt(~known, return_indices=True)
    return distance, (rows, columns)
