"""The box around a mask. A method that is shown only this spends all its pixels on the object."""

import numpy as np

from fastintrinsic.checks import Array, Box
from fastintrinsic.methods.base import Maps

RIM, LEAST_RIM = 0.02, 8  # left around the mask: as a share of its longer side, and in pixels


def box_around(mask: Array) -> Box:
    rows, columns = (np.flatnonzero(mask.any(axis=axis))[[0, -1]].tolist() for axis in (1, 0))
    rim = max(LEAST_RIM, round(RIM * max(rows[1] - rows[0], columns[1] - columns[0])))

    def widened(ends: list[int], length: int) -> slice:
        return slice(max(0, ends[0] - rim), min(length, ends[1] + 1 + rim))

    return widened(rows, mask.shape[0]), widened(columns, mask.shape[1])


def maps_on_canvas(maps: Maps, box: Box, shown: tuple[int, ...], canvas: tuple[int, int]) -> Maps:
    """The maps of a `box` that was shrunk to `shown`, with zeros for the rest of the canvas, at that scale."""
    borders = [
        tuple(round(empty * size / (side.stop - side.start)) for empty in (side.start, length - side.stop))
        for side, size, length in zip(box, shown, canvas, strict=True)
    ]
    return {name: (np.pad(down, borders), np.pad(right, borders)) for name, (down, right) in maps.items()}
