"""Decomposing frames so that the layers hold still."""

import math
import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from numpy.typing import ArrayLike

from fastintrinsic.checks import PathLike, whole_number
from fastintrinsic.io.movies import read_movie
from fastintrinsic.io.read import ImageLike, as_frames
from fastintrinsic.kernels.runtime.threads import thread_count
from fastintrinsic.methods.base import Method
from fastintrinsic.pipeline.decompose import Options, at_full_size, estimate, layers, white_scale
from fastintrinsic.pipeline.frame import Frame
from fastintrinsic.pipeline.result import Decomposition
from fastintrinsic.pipeline.shot import Shot

WORKING_PIXELS = 225_000


def decompose_video(
    frames: Iterable[ImageLike] | PathLike,
    *,
    method: str | Method = "boosted",
    mask: ArrayLike | None = None,
    linear: bool | None = None,
    shading: str = "gray",
    working_pixels: int = WORKING_PIXELS,
    threads: int | None = None,
) -> Iterator[Decomposition]:
    """A result for each frame, as it is asked for. `frames` may also name a video file or a folder.

    Shading is averaged along the motion, wherever a frame matches the one before. A shot keeps one scale,
    and a cut starts afresh. On still areas, sensor noise in brightness goes to the shading. A frame above
    `working_pixels` is judged at a half, a third or less of its size. The other arguments are those of `decompose`.
    """
    options, threads = Options.of(method, shading, False, None), thread_count(threads)
    most = min(whole_number("working_pixels", working_pixels, 1), options.method.working_pixels or working_pixels)
    is_movie = isinstance(frames, str | os.PathLike) and not Path(frames).is_dir()
    source = read_movie(Path(frames))[1] if is_movie else iter(as_frames(frames))  # type: ignore[arg-type]

    def results() -> Iterator[Decomposition]:
        shot = None
        for image in source:
            frame = Frame.of(image, mask, linear, threads)
            pixels = math.prod(frame.shape)
            picture = frame.picture(pixels // math.ceil(math.sqrt(pixels / most)) ** 2, threads)
            log_shading = estimate(frame, picture, options, threads)
            if shot is None or not shot.follow(frame, picture, log_shading, threads):
                shot = Shot(frame, picture, log_shading)
            full = at_full_size(shot.log_shading.copy(), frame, picture, options, threads)
            shot.calm(frame, full, threads)
            shot.scale = shot.scale or white_scale(frame, full)
            yield layers(frame, full, shot.scale, threads)

    return results()
