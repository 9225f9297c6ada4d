"""Weiss, "Deriving intrinsic images from image sequences", ICCV 2001: what stays while the light moves is paint."""

from collections.abc import Sequence

import numpy as np

from fastintrinsic.checks import Array
from fastintrinsic.kernels.runtime.threads import bands, map_threads


def median_derivatives(logs: Sequence[Array], threshold: float, threads: int) -> tuple[Array, Array]:
    """The median over (H, W) log frames of each derivative, or 0 where that does not exceed `threshold`."""
    height, width = logs[0].shape
    dy, dx = np.empty((height - 1, width), logs[0].dtype), np.empty((height, width - 1), logs[0].dtype)

    def run(start: int, stop: int) -> None:
        rows = np.stack([frame[start : stop + 1] for frame in logs], axis=-1)
        for out, changes in (dy, np.diff(rows, axis=0)), (dx, np.diff(rows[: stop - start], axis=1)):
            changes.sort()
            median = (changes[..., (len(logs) - 1) // 2] + changes[..., len(logs) // 2]) / 2
            out[start:stop] = median * (np.abs(median) > threshold)

    map_threads(lambda band: run(*band), bands(height, width * len(logs)), threads)
    return dy, dx
