"""From a video file or a folder of frames, to two of either."""

import dataclasses
import itertools
import os
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np

from fastintrinsic.checks import Array, PathLike, number
from fastintrinsic.io.folders import image_files
from fastintrinsic.io.movies import CONTAINERS, movie_writer, read_movie
from fastintrinsic.io.painted import read_mask
from fastintrinsic.io.write import INTEGER_FORMATS, file_format
from fastintrinsic.jobs.video import decompose_video
from fastintrinsic.kernels.imaging.tones import encode_srgb
from fastintrinsic.kernels.runtime.threads import thread_count
from fastintrinsic.pipeline.frame import largest_channel
from fastintrinsic.pipeline.result import LAYERS, Decomposition, Saved, layer_images, save_layers
from fastintrinsic.progress import progress_bar

HEADROOM = 1.25  # over the first frame's brightest shading
FOLDER_FPS = 24.0


def decompose_video_file(
    source: Path,
    directory: Path,
    *,
    format: str | None = None,
    fps: float | None = None,
    mask: PathLike | None = None,
    overwrite: bool = False,
    progress: bool = False,
    threads: int | None = None,
    **options: Any,
) -> Saved:
    """Write STEM_reflectance and STEM_shading as videos, or as folders of frames for a picture format."""
    threads = thread_count(threads)
    frames: Iterable[Any]
    if source.is_dir():
        frames = image_files(source, required=True)
        stem, rate, count, format = source.resolve().name, FOLDER_FPS, len(frames), format or "png"
    else:
        properties, frames = read_movie(source)
        stem, rate, format = source.stem, properties["fps"] or FOLDER_FPS, format or "mp4"
        count = round(properties["duration"] * rate)
    rate = rate if fps is None else number("fps", fps, 1e-3)
    movie = format in CONTAINERS
    targets: Any = tuple(directory / (f"{stem}_{layer}.{format}" if movie else f"{stem}_{layer}") for layer in LAYERS)
    for target in targets:
        if not overwrite and os.path.lexists(target):
            raise FileExistsError(f"{target} exists; pass --overwrite to replace it")

    results = decompose_video(frames, mask=None if mask is None else read_mask(mask), threads=threads, **options)
    first = next(results, None)
    if first is None:
        raise ValueError(f"{source} holds no frames")
    bounded = movie or file_format(format) in INTEGER_FORMATS
    gain = max(1.0, float(first.image.max()), HEADROOM * float(np.percentile(first.shading, 99.5))) if bounded else 1.0
    with ExitStack() as stack:
        writers = [
            stack.enter_context(movie_writer(target, first.image.shape, rate, overwrite)) for target in targets if movie
        ]
        for index, result in enumerate(progress_bar(itertools.chain([first], results), "frames", progress, count), 1):
            result = _within(result, gain) if bounded else result
            for append, layer, scale in zip(writers, (result.reflectance, result.shading), (1, gain), strict=False):
                append(_rgb(encode_srgb(layer, scale, np.uint8, threads)))
            if not movie:
                save_layers(
                    layer_images(result),
                    [target / f"{index:06d}.{file_format(format)}" for target in targets],
                    {},
                    overwrite,
                    threads,
                    gain,
                )
    return Saved(targets, gain)


def _rgb(codes: Array) -> Array:
    return codes if codes.ndim == 3 else np.dstack([codes] * 3)


def _within(result: Decomposition, gain: float) -> Decomposition:
    """One gain serves the whole video, so shading that outgrows it passes the excess to reflectance."""
    if result.shading.max() <= gain:
        return result
    if result.image.max() > gain * 1.001:
        raise ValueError("the frames grow brighter than this format can hold; use --format exr")
    excess = np.maximum(
        (result.shading if result.shading.ndim == 2 else largest_channel(result.shading)[..., None]) / gain, 1
    )
    return dataclasses.replace(result, reflectance=result.reflectance * excess, shading=result.shading / excess)
