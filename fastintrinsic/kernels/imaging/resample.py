"""Shrinking and interpolating, by one separable filter."""

import functools
from typing import NamedTuple

import numpy as np

from fastintrinsic.checks import WHOLE, Array, Box
from fastintrinsic.kernels.imaging.pixels import mask_bytes
from fastintrinsic.kernels.runtime.jit import kernel
from fastintrinsic.kernels.runtime.memory import empty
from fastintrinsic.kernels.runtime.simd import (
    LANES,
    cast,
    lane,
    load,
    load_some,
    permute,
    store,
    store_some,
    take,
    whole_vectors,
    zeros,
)
from fastintrinsic.kernels.runtime.threads import run_bands

BRIGHTEST = 1e6  # times the peak, so that squares of planes stay finite
# For the values of LANES interleaved pixels, the pixel that each belongs to: with one channel, and with three.
_OWNERS = {channels: np.arange(channels * LANES, dtype=np.int32) // channels for channels in (1, 3)}


class Taps(NamedTuple):
    """A filter along one axis, padded to whole vectors."""

    first: Array  # for each output cell, the first input cell that it reads
    shares: Array  # (taps, output cells)


def shrink(
    pixels: Array, mask: Array | None, peak: float, shape: tuple[int, int], threads: int, box: Box = WHOLE
) -> Array:
    """Area means of `pixels[box] / peak` at `shape`, as three planes. With a mask: masked sums, then its cover."""
    out, channels = empty((3 + (mask is not None), *shape)), pixels.shape[2]
    rows, columns = (range(length)[side] for length, side in zip(pixels.shape, box, strict=False))
    taps = _area_taps(len(rows), shape[0], rows.start), _area_taps(len(columns), shape[1], columns.start)
    _resample(pixels[None], *taps, out[:channels], threads, mask, 1 / peak, BRIGHTEST)
    out[channels:3] = out[0]
    if mask is not None:
        _resample(mask_bytes(mask)[None, ..., None], *taps, out[3:], threads)
    return out


def shrink_planes(planes: Array, shape: tuple[int, ...], threads: int) -> Array:
    """Area means of a stack of planes at `shape`."""
    taps = _area_taps(planes.shape[1], shape[0]), _area_taps(planes.shape[2], shape[1])
    return _resample(planes[..., None], *taps, empty((len(planes), *shape)), threads)


def interpolate(planes: Array, shape: tuple[int, ...], threads: int) -> Array:
    """A stack of planes at `shape`, by bilinear interpolation."""
    taps = _linear_taps(planes.shape[1], shape[0]), _linear_taps(planes.shape[2], shape[1])
    return _resample(planes[..., None], *taps, empty((len(planes), *shape)), threads)


def _resample(
    stack: Array,
    rows: Taps,
    columns: Taps,
    out: Array,
    threads: int,
    mask: Array | None = None,
    scale: float = 1.0,
    ceiling: float = np.inf,
) -> Array:
    """Filter `min(stack * scale, ceiling) * mask`, of shape (N, H, W, C), into N * C planes."""
    _, height, width, channels = stack.shape
    inside = None if mask is None else mask_bytes(mask)  # None compiles a faster loop than an empty mask would
    source = stack.reshape(len(stack), height, width * channels), _OWNERS[channels], inside, scale, ceiling

    def run(start: int, stop: int) -> None:
        row = np.zeros(channels * (width + len(columns.shares)) + LANES, np.float32)
        _filter(*source, *rows, *columns, row, out, start, stop)

    run_bands(run, (out.shape[1], (stack.size + out.size) // (6 * out.shape[1])), threads)
    return out


def _padded(first: Array, shares: Array) -> Taps:
    extra = whole_vectors(len(first)) - len(first)
    shares = np.ascontiguousarray(np.pad(shares, ((0, 0), (0, extra))), np.float32)
    return Taps(np.pad(first, (0, extra), "edge").astype(np.int32), shares)


@functools.lru_cache(maxsize=16)
def _linear_taps(length: int, other: int) -> Taps:
    place = ((np.arange(other) + 0.5) * length / other - 0.5).clip(0, length - 1)
    return _padded(place, np.stack([1 - place % 1, place % 1]))


@functools.lru_cache(maxsize=16)
def _area_taps(length: int, shorter: int, start: int = 0) -> Taps:
    edges = np.arange(shorter + 1) * length / shorter
    first = edges[:-1].astype(np.intp)
    cells = first + np.arange((np.ceil(edges[1:]) - first).max())[:, None]
    overlap = np.minimum(cells + 1, edges[1:]) - np.maximum(cells, edges[:-1])
    return _padded(first + start, np.maximum(overlap, 0) * shorter / length)


@kernel
def _filter(
    stack: Array,
    owners: Array,
    mask: Array | None,
    scale: float,
    ceiling: float,
    first_y: Array,
    shares_y: Array,
    first_x: Array,
    shares_x: Array,
    row: Array,
    out: Array,
    start: int,
    stop: int,
) -> None:
    """Down the columns while the channels are still interleaved, and then along the one row that this leaves."""
    height, values, channels = stack.shape[1], stack.shape[2], len(owners) // LANES
    for plane in range(len(stack)):
        for y in range(start, stop):
            top, pixel, phase = first_y[y], 0, 0
            for x in range(0, values, LANES):
                total = zeros(np.float32)
                for tap in range(min(len(shares_y), height - top)):
                    value = cast(load_some(stack, (plane, top + tap, x), values - x), np.float32)
                    value = min(value * scale, ceiling)
                    if mask is not None:
                        inside = cast(load_some(mask, (top + tap, pixel), mask.shape[1] - pixel), np.float32)
                        value *= permute(inside, load(owners, phase))
                    total += value * shares_y[tap, y]
                store(row, x, total)
                phase += LANES
                if phase == len(owners):
                    pixel, phase = pixel + LANES, 0
            for channel in range(channels):
                for x in range(0, out.shape[2], LANES):
                    total, places = zeros(np.float32), load(first_x, x) * channels + channel
                    first = lane(places, 0)
                    near = lane(places, LANES - 1) - first < LANES  # as in enlarging: one vector holds every source
                    for tap in range(len(shares_x)):
                        rest = row[tap * channels :]
                        value = permute(load(rest, first), places - first) if near else take(rest, places)
                        total += value * load(shares_x, (tap, x))
                    store_some(out, (plane * channels + channel, y, x), out.shape[2] - x, total)
