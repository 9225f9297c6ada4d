"""Motion between two frames, by Lucas and Kanade's method from coarse to fine."""

import numpy as np

from fastintrinsic.checks import Array
from fastintrinsic.kernels.imaging.pyramid import blur, double, halve
from fastintrinsic.kernels.runtime.jit import kernel
from fastintrinsic.kernels.runtime.memory import empty
from fastintrinsic.kernels.runtime.simd import LANES, any_lane, cast, lane, load, load_some, store_some, take
from fastintrinsic.kernels.runtime.threads import run_bands

FINEST, COARSEST = 10_000, 300  # pixels of the levels at which motion is measured
WINDOW, BORDER = 2.5, 2
STIFFNESS = 2e-4  # where there is less contrast than this, motion follows the coarser level's
_STEPS = np.arange(LANES, dtype=np.int32)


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
        # Near the border the blurs repeat it, which looks like a place that does not move.
        down, right = np.zeros_like(pair)
        inner = np.s_[BORDER:-BORDER]
        down[inner, inner] = (pair[0, BORDER + 1 : 1 - BORDER, inner] - pair[0, BORDER - 1 : -1 - BORDER, inner]) / 2
        right[inner, inner] = (pair[0, inner, BORDER + 1 : 1 - BORDER] - pair[0, inner, BORDER - 1 : -1 - BORDER]) / 2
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
    run_bands(_warp, (planes.shape[1], len(planes) * planes.shape[2] // 2), threads, planes, offsets, _STEPS, out)
    return out


@kernel
def _warp(planes: Array, offsets: Array, steps: Array, out: Array, start: int, stop: int) -> None:
    height, width = planes.shape[1:]
    for y in range(start, stop):
        for x in range(0, width, LANES):
            lanes = load(steps, 0)
            v = min(max(load_some(offsets, (0, y, x), width - x) + y, 0), height - 1)
            u = min(max(load_some(offsets, (1, y, x), width - x) + cast(lanes + x, np.float32), 0), width - 1)
            # The last row and column are reached from the ones before them.
            top, left = min(cast(v, np.int32), max(height - 2, 0)), min(cast(u, np.int32), max(width - 2, 0))
            v, u = v - cast(top, np.float32), u - cast(left, np.float32)
            places, down, right = top * width + left, width * (height > 1), int(width > 1)
            # Motion is smooth, so the lanes' sources mostly lie side by side, and need not be fetched one by one.
            strays = places - lanes - lane(places, 0)
            scattered = any_lane(max(strays, 0 - strays) > 0)
            for k in range(len(planes)):
                plane, at = planes[k], lane(places, 0)
                if scattered:
                    a, b = take(plane, places), take(plane, places + right)
                    c, d = take(plane, places + down), take(plane, places + (down + right))
                else:
                    a, b = load(plane, at), load(plane, at + right)
                    c, d = load(plane, at + down), load(plane, at + down + right)
                above, below = a + (b - a) * u, c + (d - c) * u
                store_some(out, (k, y, x), width - x, above + (below - above) * v)
