"""One reflectance from several photographs of a still scene under changing light."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike

from fastintrinsic.checks import Array, PathLike, number
from fastintrinsic.io.painted import as_mask
from fastintrinsic.io.read import ImageLike, as_frames
from fastintrinsic.kernels.runtime.threads import thread_count
from fastintrinsic.kernels.solver.poisson import integrate
from fastintrinsic.methods.retinex import BLACK
from fastintrinsic.methods.weiss import median_derivatives
from fastintrinsic.pipeline.decompose import layers, white_scale
from fastintrinsic.pipeline.full_image import FullImage
from fastintrinsic.pipeline.result import Decomposition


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

    def brightness(shot: FullImage) -> Array:
        return shot.pixels @ np.full(shot.pixels.shape[2], 1 / (shot.pixels.shape[2] * shot.peak), np.float32)

    logs = [np.log(np.maximum(brightness(shot), BLACK)) for shot in shots]
    log_reflectance = integrate(*median_derivatives(logs, threshold, threads), mask=inside, norm=norm, threads=threads)
    brightest = max(shot.peak for shot in shots)
    mean = FullImage.of(sum(shot.pixels / np.float32(brightest * len(shots)) for shot in shots), inside, True, threads)
    log_shading = (np.log(np.maximum(brightness(mean), 1e-6)) - log_reflectance)[None]
    shared = layers(mean, log_shading, white_scale(mean, log_shading), threads)
    reflectance = shared.reflectance
    reflectance.flags.writeable = False

    results = []
    for shot in shots:
        image = shot.pixels.reshape(reflectance.shape)
        # Where every frame is black, shading is this frame's share of the common one.
        shading = shared.shading * np.float32(shot.peak / mean.peak)
        np.divide(image, reflectance, out=shading, where=reflectance > 0)
        results.append(Decomposition(reflectance, shading, image, shot.alpha, inside, tags=shot.tags))
    return results
