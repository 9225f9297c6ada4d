"""Putting the layers back together, after one of them has been edited."""

import dataclasses
import itertools
import logging
import mimetypes
import os
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

import numpy as np

from fastintrinsic.checks import number
from fastintrinsic.color import Image, Tags, is_hdr
from fastintrinsic.io.atomic import refuse_existing
from fastintrinsic.io.decode import open_picture
from fastintrinsic.io.folders import check_regular
from fastintrinsic.io.read import ImageLike, as_image
from fastintrinsic.io.video.read import open_clip
from fastintrinsic.io.video.write import CONTAINERS, frame_folder, movie_depth, movie_writer
from fastintrinsic.io.write import FLOAT, FORMATS, bit_depth, write_recorded
from fastintrinsic.kernels.runtime.memory import empty
from fastintrinsic.kernels.runtime.threads import map_threads, run_bands, thread_count
from fastintrinsic.progress import progress_bar

_NO_GAIN = (
    "neither layer records the gain that the shading was divided by; "
    "give the one that was printed when they were saved, as gain= (--gain)"
)


def recombine(
    reflectance: ImageLike,
    shading: ImageLike,
    *,
    gain: float | None = None,
    linear: bool | None = None,
    threads: int | None = None,
) -> Image:
    """`reflectance * shading * gain`, in linear light. Each layer is a path, an `Image`, a Pillow image or an array.

    The gain comes from either layer's file, so an editor may drop the metadata of one. Float arrays are linear
    unless `linear=False`, and float shading that came from no file needs no gain.

    >>> recombine(np.full((1, 2), 0.5), np.array([[0.5, 4.0]])).pixels.tolist()
    [[0.25, 2.0]]
    """
    threads = thread_count(threads)
    given = reflectance, shading
    floats = [isinstance(layer, Image) or getattr(layer, "dtype", np.dtype(bool)).kind == "f" for layer in given]
    linears = [True if linear is None and is_float else linear for is_float in floats]
    files = all(isinstance(layer, str | os.PathLike) for layer in given)  # a decoder uses only one thread
    paint, light = map_threads(lambda k: _layer(given[k], linears[k], threads), (0, 1), threads if files else 1)
    if gain is None:
        gain = _recorded_gain(light.tags.record, None if floats[1] else paint.tags.record)
    if gain is None and isinstance(shading, str | os.PathLike) and not light.tags.floats:
        raise ValueError(_NO_GAIN)
    product = _multiply(paint, light, 1.0 if gain is None else gain, threads)
    if not floats[1] and not light.tags.floats and not is_hdr(product.pixels):
        np.minimum(product.pixels, 1, out=product.pixels)  # rounded codes take white a little past 1
    return product


def recombine_files(
    reflectance: Path,
    shading: Path,
    output: Path,
    *,
    gain: float | None = None,
    depth: int | None = None,
    overwrite: bool = False,
    progress: bool = False,
    threads: int | None = None,
) -> None:
    """Recombine two stills into a still, or two videos or folders of frames into either."""
    threads = thread_count(threads)
    if any(output.exists() and output.samefile(layer) for layer in (reflectance, shading)):
        raise ValueError(f"{output} is one of the layers; choose another name")
    refuse_existing(output, overwrite)
    if output.suffix[1:].lower() in FORMATS:
        if any(layer.is_dir() or layer.suffix[1:].lower() in CONTAINERS for layer in (reflectance, shading)):
            raise ValueError(f"frames do not fit in {output}; name a folder, or an mp4, mkv or mov file")
        image = recombine(reflectance, shading, gain=gain, threads=threads)
        _write_still(output, image, open_picture(shading).header.tags.floats, depth, overwrite, threads)
    elif shading.suffix.lower()[1:] in FORMATS and not shading.is_dir():
        raise ValueError(f"two stills make a still: name a png, tif, exr or jpg file, not {output}")
    elif output.suffix[1:].lower() not in CONTAINERS and _names_a_media_file(output):
        raise ValueError(f"cannot write {output.suffix} files; name a folder, or an mp4, mkv or mov file")
    else:
        _recombine_clips(reflectance, shading, output, gain, depth, overwrite, progress, threads)


def _names_a_media_file(path: Path) -> bool:
    return not path.is_dir() and (mimetypes.guess_type(path)[0] or "").startswith(("video/", "image/"))


def _recombine_clips(
    reflectance: Path,
    shading: Path,
    output: Path,
    gain: float | None,
    depth: int | None,
    overwrite: bool,
    progress: bool,
    threads: int,
) -> None:
    paints, lights = open_clip(reflectance, threads), open_clip(shading, threads)
    hdr = bool((lights.record or paints.record or {}).get("hdr", lights.hdr))
    movie = output.suffix[1:].lower() in CONTAINERS
    clip = dataclasses.replace(lights, sound=lights.sound or paints.sound)
    with ExitStack() as stack:
        if movie:
            depth = movie_depth(clip, depth)
            append = stack.enter_context(movie_writer(output, clip, depth, None, overwrite, threads, pq=hdr))
        else:
            folder = stack.enter_context(frame_folder(output, overwrite))
        pairs = itertools.zip_longest(*(stack.enter_context(closing(each.frames())) for each in (paints, lights)))
        for paint_frame, frame in progress_bar(pairs, "frames", progress, clip.count):
            if paint_frame is None or frame is None:
                raise ValueError(f"{reflectance} and {shading} differ in their number of frames")
            paint, light = (as_image(each.picture, None, threads) for each in (paint_frame, frame))
            # Each frame's own comes first, because a folder may hold stills that were decomposed one by one.
            recorded = _recorded_gain(light.tags.record, paint.tags.record, lights.record, paints.record)
            if gain is None and recorded is None and not lights.hdr:
                raise ValueError(_NO_GAIN)
            image = _multiply(paint, light, (recorded or 1.0) if gain is None else gain, threads)
            if movie:
                append(image.pixels, 1, frame)
            else:
                name = f"{frame.name}.{'exr' if hdr and depth is None else 'png'}"
                _write_still(folder / name, image, hdr, depth, False, threads, frame.name)


def _recorded_gain(*records: dict[str, Any] | None) -> float | None:
    return next((record["gain"] for record in records if record and "gain" in record), None)


def _layer(layer: ImageLike, linear: bool | None, threads: int) -> Image:
    """`as_image`, but with no copy of linear floats, since they are only read."""
    plain = isinstance(layer, np.ndarray) and layer.dtype.kind == "f" and layer.ndim > 1
    if plain and linear is True and layer.shape[2:] in ((), (3,)):
        return Image(layer)
    if isinstance(layer, str | os.PathLike):
        check_regular(Path(layer))  # a thread that waits for a pipe cannot be interrupted
    return as_image(layer, linear, threads)


def _multiply(paint: Image, light: Image, gain: float, threads: int) -> Image:
    if paint.pixels.shape[:2] != light.pixels.shape[:2]:
        sizes = ("{1}x{0}".format(*layer.pixels.shape) for layer in (paint, light))
        raise ValueError("the reflectance is {} pixels but the shading is {}".format(*sizes))
    first, second, gain = np.atleast_3d(paint.pixels), np.atleast_3d(light.pixels), number("gain", gain, 1e-30)
    pixels = empty(np.broadcast_shapes(first.shape, second.shape))

    def run(start: int, stop: int) -> None:
        band = np.multiply(first[start:stop], second[start:stop], out=pixels[start:stop])
        if gain != 1:
            band *= gain

    run_bands(run, pixels.shape, threads)
    # The shading is the layer that editors leave alone.
    tags = Tags(
        light.tags.exif or paint.tags.exif, light.tags.dpi or paint.tags.dpi, light.tags.geotiff or paint.tags.geotiff
    )
    return Image(pixels, light.alpha if paint.alpha is None else paint.alpha, tags=tags)


def _write_still(
    path: Path, image: Image, hdr: bool, depth: int | None, overwrite: bool, threads: int, frame: str | None = None
) -> None:
    """Light paint in bright light passes white. An ordinary picture saturates there, as its camera would have."""
    if bit_depth(path.suffix, depth) != FLOAT and not hdr:
        if frame is None and is_hdr(image.pixels):
            message = "%.2g%% of the values pass white and are clipped; an EXR file would keep them"
            logging.getLogger("fastintrinsic").warning(message, 100 * np.mean(image.pixels > 1))
        np.minimum(image.pixels, 1, out=image.pixels)
    write_recorded(path, image, {"frame": frame} if frame else {}, 1, overwrite, threads, depth)
