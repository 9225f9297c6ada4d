"""The pixel grid: its derivatives, and the part of it that a mask covers."""

import numpy as np

from fastintrinsic.checks import Array, Box


def bounding_box(mask: Array) -> Box:
    rows, columns = np.flatnonzero(mask.any(axis=1)), np.flatnonzero(mask.any(axis=0))
    return slice(rows[0], rows[-1] + 1), slice(columns[0], columns[-1] + 1)


def edges_inside(mask: Array, periodic: bool = False) -> tuple[Array, Array]:
    """Which vertical and horizontal derivatives have both ends in `mask`."""
    if periodic:
        return mask & np.roll(mask, -1, 0), mask & np.roll(mask, -1, 1)
    return mask[1:] & mask[:-1], mask[:, 1:] & mask[:, :-1]


def derivatives(image: Array, periodic: bool = False) -> tuple[Array, Array]:
    if periodic:
        return np.roll(image, -1, 0) - image, np.roll(image, -1, 1) - image
    return image[1:] - image[:-1], image[:, 1:] - image[:, :-1]
