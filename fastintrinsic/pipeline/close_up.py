"""The box around a mask. A method that is shown only this spends all its pixels on the object."""

import numpy as np

from fastintrinsic.checks import Array, Box
from fastintrinsic.kernels.solver.grid import bounding_box
from fastintrinsic.methods.base import Maps

RIM, LEAST_RIM = 0.02, 8  # left around the mask: as a share of its longer side, and in pixels


def box_around(mask: Array) -> Box:
    box = bounding_box(mask)
    span = max(side.stop - 1 - side.start for side in box)
    return widened(box, max(LEAST_RIM, round(RIM * span)), mask.shape)


def widened(box: Box, margin: int, shape: tuple[int, ...]) -> Box:
    rows, columns = (
        slice(max(0, side.start - margin), min(length, side.stop + margin))
        for side, length in zip(box, shape, strict=True)
    )
    return rows, columns


def maps_on_canvas(maps: Maps, box: Box, shown: tuple[int, ...], canvas: tuple[int, int]) -> Maps:
    """The maps of a `box` that was shrunk to `shown`, with zeros for the rest of the canvas, at that scale."""
    borders = [
        tuple(round(empty * size / (side.stop - side.start)) for empty in (side.start, length - side.stop))
        for side, size, length in zip(box, shown, canvas, strict=True)
    ]
    return {name: (np.pad(down, borders), np.pad(right, borders)) for name, (down, right) in maps.items()}
