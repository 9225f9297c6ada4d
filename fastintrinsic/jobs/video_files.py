"""From a video file or a folder of frames, to two of either."""

import itertools
import logging
from collections import deque
from collections.abc import Iterator
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

import numpy as np

from fastintrinsic.checks import PathLike, number
from fastintrinsic.io.atomic import refuse_existing
from fastintrinsic.io.layers import LAYERS, Saved, check_range, save_layers
from fastintrinsic.io.read import as_image
from fastintrinsic.io.video.clip import Clip, TimedFrame
from fastintrinsic.io.video.read import open_clip, retimed
from fastintrinsic.io.video.write import CONTAINERS, frame_folder, movie_depth, movie_writer
from fastintrinsic.io.write import FLOAT, bit_depth, file_format
from fastintrinsic.jobs.video import decompose_video
from fastintrinsic.kernels.imaging.tones import limit_shading
from fastintrinsic.kernels.runtime.threads import thread_count
from fastintrinsic.pipeline.result import Decomposition, layer_images
from fastintrinsic.progress import progress_bar

# The gain is fixed before most frames are seen, and the first may be black. This holds white on paint of 1/3.
LEAST_GAIN = 3.0
HEADROOM = 1.25


class _Pictures:
    """The frames' pictures. They have a length, so they are not taken for a live stream, and are read ahead."""

    def __init__(self, frames: Iterator[TimedFrame], count: int) -> None:
        self._frames, self._count = frames, count
        self.waiting: deque[TimedFrame] = deque()  # the frames whose results are to come; `tee` would keep dozens

    def __len__(self) -> int:
        return self._count

    def __iter__(self) -> Iterator[Any]:
        for frame in self._frames:
            self.waiting.append(frame)
            yield frame.picture


def decompose_video_file(
    source: Path,
    directory: Path,
    *,
    format: str | None = None,
    depth: int | None = None,
    fps: float | None = None,
    mask: PathLike | None = None,
    linear: bool | None = None,
    overwrite: bool = False,
    progress: bool = False,
    threads: int | None = None,
    **options: Any,
) -> Saved:
    """Write STEM_reflectance and STEM_shading as videos, or as folders of frames for a picture format."""
    threads = thread_count(threads)
    clip = open_clip(source, threads)
    format = format or clip.format
    movie = format in CONTAINERS
    if fps is not None:
        if movie and clip.sound:
            logging.getLogger("fastintrinsic").warning("the sound is left out, because --fps changes the speed")
        clip = retimed(clip, number("fps", fps, 1e-3))
    depth = movie_depth(clip, depth) if movie else bit_depth(format, depth)
    targets = tuple(directory / (f"{clip.stem}_{layer}" + f".{format}" * movie) for layer in LAYERS)
    for target in targets:
        refuse_existing(target, overwrite)

    with ExitStack() as stack:
        pictures = _Pictures(stack.enter_context(closing(clip.frames())), clip.count)
        results = decompose_video(pictures, mask=mask, linear=linear, threads=threads, **options)
        first = next(results)
        gain = 1.0 if depth == FLOAT else _gain(clip, first, linear, depth, threads)
        results = itertools.chain(iter([first]), results)
        del first
        record = {"hdr": clip.hdr}
        outputs: list[Any] = [
            stack.enter_context(
                movie_writer(target, clip, depth, {**record, "layer": layer, "gain": gain}, overwrite, threads)
                if movie
                else frame_folder(target, overwrite)
            )
            for target, layer in zip(targets, LAYERS, strict=True)
        ]
        for result in progress_bar(results, "frames", progress, clip.count):
            frame = pictures.waiting.popleft()
            if depth != FLOAT and not limit_shading(result.reflectance, result.shading, gain, threads):
                raise ValueError(f"frame {frame.name} is brighter than this format can hold; use --format exr")
            if movie:
                outputs[0](result.reflectance, 1, frame)
                outputs[1](result.shading, gain, frame)
            else:
                paths = [folder / f"{frame.name}.{file_format(format)}" for folder in outputs]
                save_layers(layer_images(result), paths, {**record, "frame": frame.name}, False, threads, gain, depth)
    return Saved(targets, gain)


def _gain(clip: Clip, first: Decomposition, linear: bool | None, depth: int, threads: int) -> float:
    """One gain for the whole video. HDR has no white to go by, so its frames are read once beforehand."""
    brightest = float(np.percentile(first.shading[::4, ::4], 99.5))
    if clip.hdr:
        with closing(clip.frames()) as frames:
            pictures = (as_image(frame.picture, linear, threads).pixels for frame in frames)
            peaks = [(float(np.nanmax(pixels)), float(np.percentile(pixels[::8, ::8], 90))) for pixels in pictures]
        highest, usual = np.max(peaks, axis=0).tolist()
        brightest = max(brightest, highest)
        check_range(np.array([usual]), highest, depth)
    return max(LEAST_GAIN, HEADROOM * brightest)
