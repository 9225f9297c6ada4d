"""Weiss, "Deriving intrinsic images from image sequences", ICCV 2001: what stays while the light moves is paint."""

from collections.abc import Callable

from fastintrinsic.checks import Array
from fastintrinsic.kernels.imaging.stacks import median_differences
from fastintrinsic.kernels.runtime.memory import empty
from fastintrinsic.kernels.runtime.threads import bands, map_threads


def median_derivatives(
    logs: Callable[[int, int], Array], shape: tuple[int, ...], dtype: type, threshold: float, threads: int
) -> tuple[Array, Array]:
    """The median over log frames of each derivative, or 0 where that does not exceed `threshold`.

    The frames are (N, H, W). `logs(start, stop)` gives those rows of them and any next row, in C order. It is called
    once for each band of rows, so that the whole stack need never be in memory.
    """
    count, height, width = shape
    outs = empty((height - 1, width), dtype), empty((height, width - 1), dtype)

    def run(band: tuple[int, int]) -> None:
        rows = logs(*band)
        for axis, out in enumerate(outs):
            median_differences(rows, axis, threshold, out[slice(*band)])

    map_threads(run, bands(height, width * count), threads)
    return outs
