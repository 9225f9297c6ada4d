"""Decomposing frames so that the layers hold still."""

import math
import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from numpy.typing import ArrayLike

from fastintrinsic.checks import PathLike, whole_number
from fastintrinsic.io.painted import as_mask
from fastintrinsic.io.read import ImageLike
from fastintrinsic.io.video.read import open_clip
from fastintrinsic.kernels.runtime.threads import thread_count
from fastintrinsic.method_names import DEFAULT_METHOD
from fastintrinsic.methods.base import Method
from fastintrinsic.methods.boosted import WORKING_PIXELS
from fastintrinsic.pipeline.decompose import Options, at_full_size, estimate, layers, white_scale
from fastintrinsic.pipeline.full_image import FullImage
from fastintrinsic.pipeline.result import Decomposition
from fastintrinsic.pipeline.shot import Shots


def decompose_video(
    frames: Iterable[ImageLike] | PathLike,
    *,
    method: str | Method = DEFAULT_METHOD,
    mask: ArrayLike | PathLike | None = None,
    linear: bool | None = None,
    shading: str | None = None,
    working_pixels: int | None = None,
    threads: int | None = None,
) -> Iterator[Decomposition]:
    """A result for each frame, as it is asked for. `frames` may also name a video file or a folder.

    Shading is averaged along the motion, wherever a frame matches the one before. A shot keeps one scale,
    through fades, black gaps and flashes, and a cut starts afresh. On still areas, sensor noise in brightness goes to
    the shading. The light of a large frame is estimated at a half, a third or less of its size: by default the
    smallest of these that has 640x360 pixels, or else the largest within `working_pixels`.
    The other arguments are those of `decompose`.
    """
    options, threads = Options.of(method, shading, False, None), thread_count(threads)
    most = None if working_pixels is None else whole_number("working_pixels", working_pixels, 1)
    if isinstance(frames, str | os.PathLike):
        frames = (frame.picture for frame in open_clip(Path(frames), threads).frames())
    source, inside = iter(frames), as_mask(mask)

    def results() -> Iterator[Decomposition]:
        shots = Shots()
        for image in source:
            frame = FullImage.of(image, inside, linear, threads)
            picture = frame.picture(_working_size(math.prod(frame.shape), most, options.method), threads)
            shot = shots.take(frame, picture, estimate(frame, picture, options, threads), threads)
            full = at_full_size(shot.log_shading.copy(), frame, picture, options, threads)
            scale = shot.scale(white_scale(frame, full, threads))
            yield layers(frame, full, scale, threads, adjust=shot.calming(frame))

    return results()


def _working_size(pixels: int, most: int | None, method: Method) -> int:
    """A frame's pixels over a whole number squared, because such sizes are the fastest to shrink to."""
    if most is not None:
        return pixels // math.ceil(math.sqrt(pixels / most)) ** 2
    return min(pixels // max(1, math.isqrt(pixels // WORKING_PIXELS)) ** 2, method.working_size(pixels) or pixels)
