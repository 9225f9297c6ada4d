"""The part of a picture that an edit applies to."""

import os
from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike

from fastintrinsic.checks import READY, Array, Box, PathLike
from fastintrinsic.io.painted import read_cover

Region = ArrayLike | PathLike


def as_cover(region: Region, shape: tuple[int, ...], name: str = "region") -> Array:
    """How much of each pixel an array or a mask file covers: booleans, or float32 from 0 to 1."""
    cover = read_cover(region) if isinstance(region, str | os.PathLike) else np.asarray(region)
    if cover.dtype.kind not in "biuf":
        raise TypeError(f"{name} must be an (H, W) array of numbers or a mask file's path, not {type(region).__name__}")
    if cover.shape != shape:
        raise ValueError(f"{name} has shape {cover.shape} but the image is {shape}; give one of the same size")
    if cover.dtype != bool and not (cover.min() >= 0 and cover.max() <= 1):
        raise ValueError(f"{name} must lie between 0 and 1; divide an 8-bit mask by 255")
    return np.require(cover, bool if cover.dtype == bool else np.float32, READY)


def separate_boxes(cover: Array, gap: int) -> Iterator[Box]:
    """Boxes around all that is covered, cut wherever more than `gap` rows or columns are empty."""
    for rows in _runs(cover, 1, gap):
        for columns in _runs(cover[rows], 0, gap):
            for part in _runs(cover[rows, columns], 1, gap):
                yield slice(rows.start + part.start, rows.start + part.stop), columns


def _runs(cover: Array, axis: int, gap: int) -> list[slice]:
    places = np.flatnonzero(cover.any(axis=axis))
    runs = np.split(places, np.flatnonzero(np.diff(places) > gap + 1) + 1)
    return [slice(int(run[0]), int(run[-1]) + 1) for run in runs if len(run)]
