"""Halving, doubling, blurring and filling stacks of float32 planes, shaped (planes, height, width)."""

import functools

import numpy as np

from fastintrinsic.checks import Array
from fastintrinsic.kernels.runtime.jit import helper, kernel
from fastintrinsic.kernels.runtime.memory import empty
from fastintrinsic.kernels.runtime.simd import LANES, Vector, every, join, load, load_some, store, store_some, weave
from fastintrinsic.kernels.runtime.threads import run_bands


def halve(planes: Array, threads: int = 1) -> Array:
    """Means of 2x2 blocks. An odd last row or column counts twice."""
    count, height, width = planes.shape
    out = empty((count, (height + 1) // 2, (width + 1) // 2), np.float32)
    run_bands(_halve, (out.shape[1], count * out.shape[2] // 4), threads, planes, out)
    return out


def double(planes: Array, shape: tuple[int, ...], threads: int = 1) -> Array:
    """Bilinear enlargement to the (height, width) that `halve` came from."""
    out = empty((len(planes), *shape), np.float32)

    def run(start: int, stop: int) -> None:
        _double(planes, np.zeros(planes.shape[2] + 2 * LANES, np.float32), out, start, stop)

    run_bands(run, (shape[0], len(planes) * shape[1] // 8), threads)
    return out


def blur(planes: Array, sigma: float, threads: int = 1, radius: int | None = None) -> Array:
    """A Gaussian blur that repeats the border, cut off at `radius` (by default 2.5 sigma)."""
    taps = _taps(sigma, radius or int(2.5 * sigma + 0.5))
    out = empty(planes.shape)

    def run(start: int, stop: int) -> None:
        _blur(planes, taps, np.zeros(planes.shape[2] + 2 * len(taps) + LANES, np.float32), out, start, stop)

    run_bands(run, (planes.shape[1], len(planes) * planes.shape[2] // 2), threads)
    return out


@functools.lru_cache(maxsize=16)
def _taps(sigma: float, radius: int) -> tuple[np.float32, ...]:
    """From the centre outwards. A tuple's length is known when compiling, so a few lengths serve every blur."""
    taps = np.zeros(3 if radius < 3 else 6 * (radius // 6 + 1))
    taps[: radius + 1] = np.exp(-0.5 * (np.arange(radius + 1) / sigma) ** 2)
    return tuple((taps / (2 * taps.sum() - taps[0])).astype(np.float32))


def weighted(planes: Array, weights: Array) -> Array:
    """The planes times their weights, followed by the weights."""
    sums = empty((len(planes) + 1, *weights.shape), np.float32)
    sums[-1] = weights
    np.multiply(planes, sums[-1], out=sums[:-1])
    return sums


def fill_outside(sums: Array, threads: int = 1) -> Array:
    """The planes behind `weighted` sums, continued smoothly into where the weight is 0."""
    known = sums[-1] > 0
    if known.all() or known.size == 1:
        return sums[:-1] / np.maximum(sums[-1], 1e-30)
    out = double(fill_outside(halve(sums, threads), threads), known.shape, threads)
    return np.divide(sums[:-1], sums[-1], out=out, where=known)


@helper
def _two_rows(planes: Array, plane: int, above: int, below: int, x: int) -> Vector:
    x = min(x, planes.shape[2] - 1)
    count = planes.shape[2] - x
    return load_some(planes, (plane, above, x), count) + load_some(planes, (plane, below, x), count)


@kernel
def _halve(planes: Array, out: Array, start: int, stop: int) -> None:
    width = out.shape[2]
    for plane in range(len(planes)):
        for y in range(start, stop):
            below = min(2 * y + 1, planes.shape[1] - 1)
            for x in range(0, width, LANES):
                both = join(
                    _two_rows(planes, plane, 2 * y, below, 2 * x), _two_rows(planes, plane, 2 * y, below, 2 * x + LANES)
                )
                store_some(out, (plane, y, x), width - x, (every(both, 2, 0) + every(both, 2, 1)) * 0.25)
            if planes.shape[2] & 1:
                out[plane, y, width - 1] *= 2


@kernel
def _double(planes: Array, row: Array, out: Array, start: int, stop: int) -> None:
    height, width, wide = planes.shape[1], planes.shape[2], out.shape[2]
    for plane in range(len(planes)):
        for y in range(start, stop):
            other = min(max((y >> 1) + 2 * (y & 1) - 1, 0), height - 1)
            for x in range(0, width, LANES):
                near, far = (
                    load_some(planes, (plane, y >> 1, x), width - x),
                    load_some(planes, (plane, other, x), width - x),
                )
                store(row, x + 1, near * 0.75 + far * 0.25)
            row[0], row[width + 1] = row[1], row[width]
            for x in range(0, width, LANES):
                near = load(row, x + 1) * 0.75
                first, second = weave(near + load(row, x) * 0.25, near + load(row, x + 2) * 0.25)
                store_some(out, (plane, y, 2 * x), wide - 2 * x, first)
                if 2 * x + LANES < wide:
                    store_some(out, (plane, y, 2 * x + LANES), wide - 2 * x - LANES, second)


@kernel
def _blur(planes: Array, taps: tuple[float, ...], row: Array, out: Array, start: int, stop: int) -> None:
    height, width, radius = planes.shape[1], planes.shape[2], len(taps) - 1
    whole = width - width % LANES
    for plane in range(len(planes)):
        for y in range(start, stop):
            for x in range(0, whole, LANES):
                value = load(planes, (plane, y, x)) * taps[0]
                for step in range(1, radius + 1):
                    above, below = max(y - step, 0), min(y + step, height - 1)
                    value += (load(planes, (plane, above, x)) + load(planes, (plane, below, x))) * taps[step]
                store(row, radius + x, value)
            if whole < width:
                value = _two_rows(planes, plane, y, y, whole) * (taps[0] / 2)
                for step in range(1, radius + 1):
                    value += _two_rows(planes, plane, max(y - step, 0), min(y + step, height - 1), whole) * taps[step]
                store(row, radius + whole, value)
            for step in range(radius):
                row[step], row[radius + width + step] = row[radius], row[radius + width - 1]
            for x in range(0, width, LANES):
                value = load(row, radius + x) * taps[0]
                for step in range(1, radius + 1):
                    value += (load(row, radius + x - step) + load(row, radius + x + step)) * taps[step]
                store_some(out, (plane, y, x), width - x, value)
