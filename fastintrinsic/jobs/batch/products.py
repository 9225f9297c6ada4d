"""What a batch can make of a picture."""

import functools
from collections.abc import Callable, Sequence
from operator import attrgetter
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from fastintrinsic.checks import Array
from fastintrinsic.color import Image, is_hdr
from fastintrinsic.io.layers import layer_paths, save_layers
from fastintrinsic.io.read import ImageLike
from fastintrinsic.io.write import file_format, write_recorded
from fastintrinsic.jobs.batch.naming import output_stem
from fastintrinsic.jobs.delight import delight
from fastintrinsic.kernels.imaging.divide import divide_out
from fastintrinsic.kernels.imaging.resample import interpolate
from fastintrinsic.kernels.imaging.tones import LARGEST
from fastintrinsic.method_names import DEFAULT_METHOD
from fastintrinsic.pipeline.decompose import Options, decompose, full_shading, layers
from fastintrinsic.pipeline.full_image import FullImage
from fastintrinsic.pipeline.result import Decomposition, layer_images, rescaled


class Product(NamedTuple):
    compute: Callable[..., Any]  # the public function, which a batch's options go to
    paint: Callable[[Any], Array]  # its result's pixels without the light
    scaled: Callable[..., Any]  # its result with those times small planes of gains, inside a mask
    images: Callable[[Any], Sequence[Image]]  # all that is kept of its result while the files are encoded
    paths: Callable[[Path, str], tuple[Path, ...]]  # from a stem and a format
    save: Callable[..., Any]  # as `save_layers`


@functools.wraps(decompose, assigned=())  # for its signature
def _layers_only(source: ImageLike, *, threads: int, **given: Any) -> Decomposition:
    """`decompose` in two thirds of the memory: the result's `image` is written over, and is its reflectance."""
    method, tileable = given.get("method", DEFAULT_METHOD), given.get("tileable", False)
    options = Options.of(method, given.get("shading"), tileable, given.get("hints"))
    frame = FullImage.of(source, given.get("mask"), given.get("linear"), threads)
    return layers(frame, *full_shading(frame, options, threads), threads, in_place=True)


def _scaled_layers(result: Decomposition, gains: Array, mask: Array | None, threads: int) -> Decomposition:
    channels = gains.mean(axis=(1, 2))
    return rescaled(result, channels if result.image.ndim == 3 else channels.mean(keepdims=True), threads)


def _scaled_delit(image: Image, gains: Array, mask: Array | None, threads: int) -> Image:
    pixels = np.atleast_3d(image.pixels)
    log_shading = interpolate(-np.log(gains), pixels.shape[:2], threads)
    divide_out(pixels, log_shading, np.ones(3, np.float32), LARGEST if is_hdr(pixels) else 1.0, mask, pixels, threads)
    return image


def _layer_paths(stem: Path, format: str) -> tuple[Path, ...]:
    plain = layer_paths(stem.parent, "", format)
    return tuple(path.with_stem(output_stem(stem.name, path.stem.removeprefix("_"))) for path in plain)


def _delit_images(image: Image) -> Sequence[Image]:
    return [image]


def _delit_paths(stem: Path, format: str) -> tuple[Path, ...]:
    return (stem.parent / f"{output_stem(stem.name, 'delit')}.{file_format(format)}",)


def _save_delit(
    images: Sequence[Image],
    paths: Sequence[Path],
    record: dict[str, Any],
    overwrite: bool,
    threads: int,
    depth: int | None,
) -> None:
    write_recorded(paths[0], images[0], record, 1, overwrite, threads, depth)


LAYERS = Product(_layers_only, attrgetter("reflectance"), _scaled_layers, layer_images, _layer_paths, save_layers)
DELIT = Product(delight, attrgetter("pixels"), _scaled_delit, _delit_images, _delit_paths, _save_delit)
