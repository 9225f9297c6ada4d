"""Decomposing frames so that the layers hold still."""

import dataclasses
import functools
import math
import os
from collections.abc import Callable, Iterable, Iterator, Sized
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from fastintrinsic.checks import Array, PathLike, whole_number
from fastintrinsic.io.painted import as_mask
from fastintrinsic.io.read import ImageLike
from fastintrinsic.io.video.read import open_clip
from fastintrinsic.kernels.runtime.ahead import run_ahead
from fastintrinsic.kernels.runtime.threads import thread_count
from fastintrinsic.method_names import DEFAULT_METHOD
from fastintrinsic.methods.base import Method, WorkingImage
from fastintrinsic.methods.boosted import WORKING_PIXELS
from fastintrinsic.pipeline.decompose import Options, at_full_size, estimate, layers, white_scale
from fastintrinsic.pipeline.full_image import FullImage
from fastintrinsic.pipeline.result import Decomposition
from fastintrinsic.pipeline.video.keyframes import Keyframes
from fastintrinsic.pipeline.video.shot import Shots

FRAMES_AHEAD = 3  # so that a frame on which the network runs holds up the others less
Estimate = tuple[FullImage, WorkingImage, Array]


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
    # A stream may be live, so its next frames are not waited for. Any other's are estimated ahead of the caller.
    ahead = threads > 1 and isinstance(frames, Sized | str | os.PathLike)
    if isinstance(frames, str | os.PathLike):
        frames = (frame.picture for frame in open_clip(Path(frames), threads).frames())
    source, inside = iter(frames), as_mask(mask)
    own, estimating = (threads // 2, threads - threads // 2) if ahead else (threads, threads)
    keyframes = Keyframes(options.method, estimating)

    def prepare(image: ImageLike) -> Callable[[], Estimate]:
        frame = FullImage.of(image, inside, linear, own)
        picture = frame.picture(_working_size(math.prod(frame.shape), most, options.method), own)
        in_turn = dataclasses.replace(options, method=keyframes.method_for(picture, own))
        return lambda: (frame, picture, estimate(frame, picture, in_turn, estimating))

    def results() -> Iterator[Decomposition]:
        shots, jobs = Shots(), map(prepare, source)
        for frame, picture, log_shading in run_ahead(jobs, FRAMES_AHEAD) if ahead else (job() for job in jobs):
            shot = shots.take(frame, picture, log_shading, own)
            full = at_full_size(shot.log_shading, frame, picture, options, own)
            scale = shot.scale(functools.partial(white_scale, frame, full, own))
            full = full.copy() if isinstance(full, np.ndarray) else full  # the noise must not enter the shot's memory
            # On all threads: the other half waits for this one whenever the network's answer is reused.
            yield layers(frame, full, scale, threads, adjust=shot.calming(frame))

    return results()


def _working_size(pixels: int, most: int | None, method: Method) -> int:
    """A frame's pixels over a whole number squared, because such sizes are the fastest to shrink to."""
    if most is not None:
        return pixels // math.ceil(math.sqrt(pixels / most)) ** 2
    return min(pixels // max(1, math.isqrt(pixels // WORKING_PIXELS)) ** 2, method.working_size(pixels) or pixels)
