"""Motion between two frames, by Lucas and Kanade's method from coarse to fine."""

import numpy as np

from fastintrinsic.checks import Array
from fastintrinsic.kernels.imaging.pyramid import blur, double, halve
from fastintrinsic.kernels.runtime.jit import kernel
from fastintrinsic.kernels.runtime.memory import empty
from fastintrinsic.kernels.runtime.threads import run_bands

FINEST, COARSEST = 10_000, 300  # pixels of the levels at which motion is measured
WINDOW = 2.5
STIFFNESS = 2e-4  # where there is less contrast than this, motion follows the coarser level's


def flow(current: Array, previous: Array, threads: int = 1) -> Array:
    """For each pixel of `current`, the (2, H, W) offset down and right to its place in `previous`."""
    return _flow(np.stack([current, previous]), threads)


def _flow(pair: Array, threads: int) -> Array:
    shape = pair.shape[1:]
    if pair[0].size < COARSEST or min(shape) < 8:
        return np.zeros((2, *shape), np.float32)
    offsets = double(2 * _flow(halve(pair), threads), shape, threads)
    if pair[0].size <= FINEST:
        pair = pair - blur(pair, WINDOW)  # exposure and slow changes of light are not motion
        pair = blur(pair, 0.7)
        down, right = np.gradient(pair[0])
        yy, yx, xx = blur(np.stack([down * down, down * right, right * right]), WINDOW)
        yy, xx = yy + STIFFNESS, xx + STIFFNESS
        for _ in range(2):
            # Each pixel's own offset is added back, so that the window solves for one offset, not one change.
            error = pair[0] - warp(pair[1:], offsets)[0] + down * offsets[0] + right * offsets[1]
            y, x = (
                blur(np.stack([error * down, error * right, *offsets]), WINDOW)
                .reshape(2, 2, *shape)
                .transpose(1, 0, 2, 3)
            )
            y, x = y[0] + STIFFNESS * y[1], x[0] + STIFFNESS * x[1]
            offsets = np.stack([xx * y - yx * x, yy * x - yx * y]) / (yy * xx - yx * yx)
    return offsets


def warp(planes: Array, offsets: Array, threads: int = 1) -> Array:
    """Bilinear values of (N, H, W) planes at each pixel plus its offset, with the border repeated."""
    out = empty(planes.shape)
    run_bands(_warp, planes.shape[1:], threads, planes, offsets, out)
    return out


@kernel
def _warp(planes: Array, offsets: Array, out: Array, start: int, stop: int) -> None:
    height, width = planes.shape[1:]
    zero = np.float32(0)
    for y in range(start, stop):
        for x in range(width):
            v, u = np.float32(y) + offsets[0, y, x], np.float32(x) + offsets[1, y, x]
            v = min(v, np.float32(height - 1)) if v > 0 else zero
            u = min(u, np.float32(width - 1)) if u > 0 else zero
            top, left = np.uint32(v), np.uint32(u)
            bottom, right = np.uint32(min(top + 1, height - 1)), np.uint32(min(left + 1, width - 1))
            v, u = v - np.float32(top), u - np.float32(left)
            for k in range(len(planes)):
                above = planes[k, top, left] + (planes[k, top, right] - planes[k, top, left]) * u
                below = planes[k, bottom, left] + (planes[k, bottom, right] - planes[k, bottom, left]) * u
                out[k, y, x] = above + (below - above) * v
