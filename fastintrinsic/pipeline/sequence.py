"""One reflectance from several photographs of a still scene under changing light."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike

from fastintrinsic.checks import Array, PathLike, number
from fastintrinsic.io.painted import as_mask
from fastintrinsic.io.read import ImageLike, as_frames
from fastintrinsic.kernels.imaging.stacks import add_scaled, divide_or_share, log_brightness
from fastintrinsic.kernels.runtime.memory import empty
from fastintrinsic.kernels.runtime.threads import bands, map_threads, run_bands, thread_count
from fastintrinsic.kernels.solver.poisson import integrate
from fastintrinsic.methods.retinex import BLACK
from fastintrinsic.methods.weiss import median_derivatives
from fastintrinsic.pipeline.decompose import layers, white_scale
from fastintrinsic.pipeline.full_image import FullImage
from fastintrinsic.pipeline.result import Decomposition

DARKEST = 1e-6  # of the mean frame's peak


def decompose_sequence(
    frames: Iterable[ImageLike],
    *,
    threshold: float = 0.0,
    norm: str = "l2",
    mask: ArrayLike | PathLike | None = None,
    linear: bool | None = None,
    threads: int | None = None,
) -> list[Decomposition]:
    """Weiss's method, for a fixed camera and moving light: a result for each frame, all with one reflectance.

    The median over frames of each log derivative is reflectance. `threshold=0.1` adds Retinex, which
    drops smaller medians. Reflectance is read-only, takes its colour from the mean frame, and is positive
    wherever any frame is. Each frame's shading is per channel, so that it multiplies back.
    """
    threads, threshold, mask = thread_count(threads), number("threshold", threshold, 0), as_mask(mask)
    shots = [FullImage.of(frame, mask, linear, threads) for frame in as_frames(frames)]
    if len(shots) < 2:
        raise ValueError("a sequence needs at least two frames; use decompose for one")
    if len({shot.pixels.shape for shot in shots}) > 1:
        raise ValueError("the frames differ in size or in their number of channels")
    masks = [shot.mask for shot in shots if shot.mask is not None]
    inside = np.all(masks, axis=0) if masks else None
    if len(masks) and any(shot.mask is None or (shot.mask != inside).any() for shot in shots):
        shots = [FullImage.of(shot.pixels, inside, True, threads) for shot in shots]

    reflectance, common, peak = _shared_layers(*_mean_and_paint(shots, inside, threshold, norm, threads), threads)
    images = [shot.pixels.reshape(reflectance.shape) for shot in shots]
    shadings = [empty(reflectance.shape) for _ in shots]

    def divide(band: tuple[int, int]) -> None:
        rows = slice(*band)
        for shot, image, shading in zip(shots, images, shadings, strict=True):
            # Where every frame is black, shading is this frame's share of the common one.
            divide_or_share(image[rows], reflectance[rows], common[rows], shot.peak / peak, shading[rows])

    map_threads(divide, bands(*reflectance.shape[:2]), threads)
    reflectance.flags.writeable = False
    return [
        Decomposition(reflectance, shading, image, shot.alpha, inside, tags=shot.tags)
        for shot, image, shading in zip(shots, images, shadings, strict=True)
    ]


def _mean_and_paint(
    shots: list[FullImage], inside: Array | None, threshold: float, norm: str, threads: int
) -> tuple[FullImage, Array]:
    """The mean frame, and the integral of the median log derivatives. One pass over the frames gives both."""
    height, width = shots[0].shape
    total, share = empty(shots[0].pixels.shape), 1 / (max(shot.peak for shot in shots) * len(shots))

    def logs(start: int, stop: int) -> Array:
        out = empty((len(shots), min(stop + 1, height) - start, width))
        total[start:stop] = 0
        for shot, plane in zip(shots, out, strict=True):
            log_brightness(shot.pixels[start : stop + 1], shot.peak, BLACK, plane)
            add_scaled(shot.pixels[start:stop], share, total[start:stop])
        return out

    medians = median_derivatives(logs, (len(shots), height, width), np.float32, threshold, threads)
    return FullImage.checked(total, inside), integrate(*medians, mask=inside, norm=norm, threads=threads)


def _shared_layers(mean: FullImage, log_reflectance: Array, threads: int) -> tuple[Array, Array, float]:
    """The mean frame's reflectance, shading and peak."""
    log_shading = empty((1, *mean.shape))

    def run(start: int, stop: int) -> None:
        log_brightness(mean.pixels[start:stop], mean.peak, DARKEST, log_shading[0, start:stop])
        log_shading[0, start:stop] -= log_reflectance[start:stop]

    run_bands(run, mean.shape, threads)
    shared = layers(mean, log_shading, white_scale(mean, log_shading), threads)
    return shared.reflectance, shared.shading, mean.peak
