"""Keeping a video's sensor noise out of its reflectance."""

import math

from fastintrinsic.checks import Array
from fastintrinsic.kernels.imaging.pixels import load_mask, load_pixels, mask_bytes
from fastintrinsic.kernels.runtime.elementary import log
from fastintrinsic.kernels.runtime.jit import kernel
from fastintrinsic.kernels.runtime.simd import LANES, load_some, store_some, where
from fastintrinsic.kernels.runtime.threads import run_bands


def shift_noise(
    pixels: Array,
    scale: float,
    still: Array,
    keep: float,
    limit: float,
    average: Array,
    log_shading: Array,
    threads: int,
) -> None:
    """Move a frame's brightness noise out of its reflectance, by adding it to `log_shading`.

    `average` is the running mean of sqrt(scale * channel sum), in which a sensor's noise is about even.
    It keeps the share `keep` of itself where `still` is true and the frame is within `limit` of it.
    """
    run_bands(_shift_noise, pixels.shape, threads, pixels, scale, mask_bytes(still), keep, limit, average, log_shading)


@kernel
def _shift_noise(
    pixels: Array,
    scale: float,
    still: Array,
    keep: float,
    limit: float,
    average: Array,
    log_shading: Array,
    start: int,
    stop: int,
) -> None:
    width = pixels.shape[1]
    for y in range(start, stop):
        for x in range(0, width, LANES):
            red, green, blue = load_pixels(pixels, y, x)
            tone = math.sqrt((red + green + blue) * scale)
            change = load_some(average, (y, x), width - x) - tone
            steady = tone + where(abs(change) < limit, change * load_mask(still, y, x) * keep, 0)
            store_some(average, (y, x), width - x, steady)
            noise = log((tone + 0.01) / (steady + 0.01)) * 2
            for plane in range(len(log_shading)):
                store_some(
                    log_shading, (plane, y, x), width - x, load_some(log_shading, (plane, y, x), width - x) + noise
                )
