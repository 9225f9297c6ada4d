"""Retinex's test on derivatives of log brightness and log colour."""

import numpy as np

from fastintrinsic.checks import Array
from fastintrinsic.kernels.runtime.elementary import log
from fastintrinsic.kernels.runtime.jit import helper, kernel
from fastintrinsic.kernels.runtime.memory import empty
from fastintrinsic.kernels.runtime.simd import LANES, Vector, load_some, store_some, where
from fastintrinsic.kernels.runtime.threads import run_bands


def log_planes(planes: Array, floor: float, threads: int) -> Array:
    """From one or three planes raised to `floor`: the log of their mean, then of each of the three."""
    out = empty((1 if len(planes) == 1 else 4, *planes.shape[1:]), np.float32)
    run_bands(_log_planes, planes.shape[1:], threads, planes, float(floor), out)
    return out


def threshold_derivatives(logs: Array, gray: float, color: float, paint: bool, threads: int) -> tuple[Array, Array]:
    """The derivatives of `logs[0]` that are reflectance (`paint`) or shading, with the others as 0.

    A derivative is reflectance if the mean of its channels exceeds `gray` in size, or what is left of
    them exceeds `color` in length.
    """
    _, height, width = logs.shape
    outs = empty((height - 1, width), np.float32), empty((height, width - 1), np.float32)
    for out, step in zip(outs, (width, 1), strict=True):
        run_bands(_threshold, out.shape, threads, logs, step, float(gray), float(color), paint, out)
    return outs


@kernel
def _log_planes(planes: Array, floor: float, out: Array, start: int, stop: int) -> None:
    size, end = planes.shape[1] * planes.shape[2], stop * planes.shape[2]
    for at in range(start * planes.shape[2], end, LANES):
        mean = max(load_some(planes, at, end - at), floor)
        if len(planes) == 3:
            green, blue = (
                max(load_some(planes, size + at, end - at), floor),
                max(load_some(planes, 2 * size + at, end - at), floor),
            )
            store_some(out, size + at, end - at, log(mean))
            store_some(out, 2 * size + at, end - at, log(green))
            store_some(out, 3 * size + at, end - at, log(blue))
            mean = (mean + green + blue) * (1 / 3)
        store_some(out, at, end - at, log(mean))


@helper
def _change(logs: Array, at: int, step: int, count: int) -> Vector:
    return load_some(logs, at + step, count) - load_some(logs, at, count)


@kernel
def _threshold(
    logs: Array, step: int, gray: float, color: float, paint: bool, out: Array, start: int, stop: int
) -> None:
    size, width = logs.shape[1] * logs.shape[2], out.shape[1]
    for y in range(start, stop):
        for x in range(0, width, LANES):
            at, count = y * logs.shape[2] + x, width - x
            change = _change(logs, at, step, count)
            large = abs(change) > gray
            if len(logs) == 4:
                r, g = _change(logs, size + at, step, count), _change(logs, 2 * size + at, step, count)
                b = _change(logs, 3 * size + at, step, count)
                mean = (r + g + b) * (1 / 3)
                r, g, b = r - mean, g - mean, b - mean
                large = (abs(mean) > gray) | (r * r + g * g + b * b > color * color)
            store_some(out, (y, x), count, where(large, change, 0) if paint else where(large, 0, change))
