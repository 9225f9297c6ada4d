"""Files, Pillow images and arrays as `Image`."""

import dataclasses
import logging
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from fastintrinsic.checks import Array, PathLike, whole_number
from fastintrinsic.color import Image, check_size
from fastintrinsic.io.decode import decode, decode_pillow
from fastintrinsic.io.folders import image_files
from fastintrinsic.io.formats.encoded import EncodedImage, Header, many_pages
from fastintrinsic.io.profiles import linear_light, unit_range
from fastintrinsic.kernels.runtime.threads import thread_count

ImageLike = Any  # a path, an Image, a Pillow image or an array
ENCODED_OVERSHOOT = 2  # resampling takes encoded floats a little past 1; 0..255 goes far past it


def read_image(
    path: PathLike,
    *,
    linear: bool | None = None,
    page: int | None = None,
    layer: str | None = None,
    threads: int | None = None,
) -> Image:
    """The picture in a file: upright, in linear light, with sRGB primaries and straight alpha.

    The file's tags decide its encoding; without any, integers are sRGB and floats are linear. `linear`
    overrides the transfer curve, not the primaries. Colours outside sRGB's gamut come back negative.
    `page` chooses a TIFF's page, from 0, and `layer` an EXR's layer, by name.
    """
    _check_linear(linear)
    threads = thread_count(threads)
    with naming(path):
        stored = decode(Path(path), page if page is None else whole_number("page", page, 0), layer)
        if stored.header.pages > 1 and page is None:
            message = "%s has %d pages, and this is the first; choose one with page="
            logging.getLogger("fastintrinsic").warning(message, path, stored.header.pages)
        return _interpret(stored, linear, threads)


def as_image(image: ImageLike, linear: bool | None, threads: int) -> Image:
    """Anything that `decompose` takes, as an `Image`. Only an `Image` comes back with the same pixels."""
    _check_linear(linear)
    if isinstance(image, Image):
        if linear is False:
            raise ValueError("an Image is always linear; pass linear=False to read_image instead")
        return image
    if isinstance(image, EncodedImage):
        return _interpret(image, linear, threads)
    if isinstance(image, str | os.PathLike):
        with naming(image):
            stored = decode(Path(image))
            if stored.header.pages > 1:
                raise many_pages(stored.header.pages)
            return _interpret(stored, linear, threads)
    if "PIL.Image" in sys.modules and isinstance(image, sys.modules["PIL.Image"].Image):
        check_size(image.height, image.width)
        stored = decode_pillow(image)
        ambiguous = image.mode == "F" and image.format is None
    else:
        stored = _from_array(np.asarray(image))
        ambiguous = stored.codes.dtype.kind == "f"
    if ambiguous and linear is None:
        raise ValueError(
            "a float image is ambiguous: pass linear=False if it is sRGB-encoded (such as img / 255), "
            "or linear=True if it is proportional to light (such as an EXR's pixels)"
        )
    return _interpret(stored, linear, threads)


def as_frames(frames: Iterable[ImageLike]) -> Iterable[ImageLike]:
    """The frames themselves, or the pictures in the folder that they name."""
    return image_files(Path(frames), required=True) if isinstance(frames, str | os.PathLike) else frames


def read_codes(path: PathLike) -> EncodedImage:
    """A file's upright pixels with no colour handling, for pictures that hold labels or measurements."""
    with naming(path):
        return _upright(decode(Path(path)))


@contextmanager
def naming(path: PathLike) -> Iterator[None]:
    """Put the file's name before a complaint about it."""
    try:
        yield
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from error


def _check_linear(linear: Any) -> None:
    if linear is not None and not isinstance(linear, bool | np.bool_):
        raise TypeError(f"linear must be True, False or None, not {linear!r}")


def _from_array(array: Array) -> EncodedImage:
    if array.ndim not in (2, 3) or array.size == 0:
        raise ValueError(f"an image must have shape (H, W), (H, W, 1), (H, W, 3) or (H, W, 4), not {array.shape}")
    array = np.atleast_3d(array)
    if array.shape[2] not in (1, 3, 4):
        if array.shape[0] in (1, 3, 4):
            raise ValueError(f"shape {array.shape} looks channels-first; pass np.moveaxis(image, 0, -1)")
        raise ValueError(f"an image must have 1, 3 or 4 channels, not {array.shape[2]}")
    check_size(*array.shape[:2])
    return EncodedImage(Header(), array[..., :3], array[..., 3] if array.shape[2] == 4 else None)


def _upright(stored: EncodedImage) -> EncodedImage:
    orientation = stored.header.orientation

    def turn(array: Array) -> Array:
        array = array.swapaxes(0, 1) if orientation in (5, 6, 7, 8) else array
        return array[:: -1 if orientation in (3, 4, 7, 8) else 1, :: -1 if orientation in (2, 3, 6, 7) else 1]

    alpha = None if stored.alpha is None else turn(stored.alpha)
    return EncodedImage(dataclasses.replace(stored.header, orientation=1), turn(stored.codes), alpha)


def _interpret(stored: EncodedImage, linear: bool | None, threads: int) -> Image:
    dtype = stored.codes.dtype
    if dtype.kind != "f" and not (dtype.kind == "u" and dtype.itemsize <= 2):
        reason = "are signed integers, which have" if dtype.kind == "i" else "have"
        raise ValueError(f"pixels of type {dtype} {reason} no known white; convert them to uint8, uint16 or float")
    stored = _upright(stored)
    if dtype.kind == "f" and linear is False:
        largest = stored.codes.max(where=np.isfinite(stored.codes), initial=0)
        if largest > ENCODED_OVERSHOOT:
            raise ValueError(
                f"encoded floats run from 0 to 1, but these reach {largest:g}; divide 0..255 values by 255"
            )
    alpha = None if stored.alpha is None else unit_range(stored.alpha).clip(0, 1)
    return Image(linear_light(stored, linear, threads), alpha, jpeg=stored.header.jpeg, tags=stored.header.tags)
