"""The box around a mask. A method that is shown only this spends all its pixels on the object."""

import math

import numpy as np

from fastintrinsic.checks import Array
from fastintrinsic.methods.base import Maps, Method, WorkingImage

RIM = 8  # pixels that are left around the mask
LARGEST_CANVAS = 1920 * 1080  # beyond this, the empty part would cost more than the object

Borders = tuple[tuple[int, int], ...]  # how many rows are cut above and below, and how many columns left and right
NO_BORDERS = (0, 0), (0, 0)


def _empty_borders(mask: Array) -> Borders:
    used = (np.asarray(mask.any(axis=axis)) for axis in (1, 0))
    return tuple((max(0, int(line.argmax()) - RIM), max(0, int(line[::-1].argmax()) - RIM)) for line in used)


def canvas_size(mask: Array, method: Method) -> int | None:
    """The working size of the whole picture, at which the box has the method's own."""
    box = math.prod(side - sum(ends) for side, ends in zip(mask.shape, _empty_borders(mask), strict=True))
    most = method.working_size(box)
    return most and min(most * mask.size // box, max(most, LARGEST_CANVAS))


def close_up(picture: WorkingImage) -> tuple[WorkingImage, Borders]:
    if picture.mask is None:
        return picture, NO_BORDERS
    borders = _empty_borders(picture.mask)
    return WorkingImage(cut(picture.planes, borders), cut(picture.mask, borders), picture.jpeg), borders


def cut(planes: Array, borders: Borders) -> Array:
    (top, bottom), (left, right) = borders
    return np.ascontiguousarray(planes[..., top : planes.shape[-2] - bottom, left : planes.shape[-1] - right])


def on_canvas(planes: Array, borders: Borders) -> Array:
    """A close-up's planes, continued across the borders that were cut."""
    return np.pad(planes, ((0, 0), *borders), "edge") if np.any(borders) else planes


def maps_on_canvas(maps: Maps, borders: Borders) -> Maps:
    return {name: (np.pad(down, borders), np.pad(right, borders)) for name, (down, right) in maps.items()}
