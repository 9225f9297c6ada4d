"""Pillow images, and the 8-bit files that Pillow reads: GIF, BMP and WebP."""

import dataclasses
import pkgutil
from pathlib import Path
from typing import Any

import numpy as np

from fastintrinsic.checks import Array
from fastintrinsic.color import check_size
from fastintrinsic.io.formats.encoded import EncodedImage, Header, Opened, naming_damage, split_alpha
from fastintrinsic.io.formats.exif import exif_header, parse_exif
from fastintrinsic.io.formats.png import color_tags

# Named one by one, because `PIL.Image.open`, and so imageio, has a pixel limit for the whole process.
_READERS = {
    "jpg": "PIL.JpegImagePlugin:JpegImageFile",
    "gif": "PIL.GifImagePlugin:GifImageFile",
    "bmp": "PIL.BmpImagePlugin:BmpImageFile",
    "webp": "PIL.WebPImagePlugin:WebPImageFile",
    "avif": "PIL.AvifImagePlugin:AvifImageFile",
}


def open_pillow(path: Path, kind: str) -> Opened:
    with path.open("rb") as file:
        return Opened(read_header(file, kind), lambda: read_codes(path, kind))


def read_header(file: Any, kind: str) -> Header:
    with naming_damage():
        image = pkgutil.resolve_name(_READERS[kind])(file)
    check_size(image.height, image.width)
    return _header(image, parse_exif(image.info.get("exif")))


def read_codes(path: Path, kind: str) -> tuple[Array, Array | None]:
    with path.open("rb") as file, naming_damage():
        return _codes(pkgutil.resolve_name(_READERS[kind])(file))


def from_pillow(image: Any) -> EncodedImage:
    image.load()  # some readers apply the orientation here, and then drop its tag
    return EncodedImage(_header(image, image.getexif()), *_codes(image))


def _header(image: Any, exif: Any) -> Header:
    info = image.info
    guessed = image.format in ("JPEG", "MPO", "TIFF") and not info.get("jfif_unit")  # only EXIF can tell, then
    header = exif_header(exif, None if guessed or "dpi" not in info else (float(info["dpi"][0]), float(info["dpi"][1])))
    chromaticities = info.get("chromaticity")
    nclx = info.get("nclx_profile")
    return dataclasses.replace(
        color_tags(header, "srgb" in info, info.get("gamma"), chromaticities),
        profile=None if image.mode == "LAB" else info.get("icc_profile") or None,
        cicp=nclx and (nclx["color_primaries"], nclx["transfer_characteristics"]),
        jpeg=image.format in ("JPEG", "MPO") or "jfif" in info,
    )


def _codes(image: Any) -> tuple[Array, Array | None]:
    if image.mode in ("La", "RGBa"):
        image = image.convert(image.mode.upper())
    if image.mode == "CMYK" and image.info.get("icc_profile"):
        return np.asarray(image), None
    if not image.mode.startswith(("I", "F")):
        mode = ("L" if image.mode in ("1", "L", "LA") else "RGB") + "A" * image.has_transparency_data
        image = image if image.mode == mode else image.convert(mode)
    codes = np.atleast_3d(np.asarray(image))
    if image.mode == "I":  # Pillow's mode for some 16-bit files
        if codes.min() < 0 or codes.max() > 65535:
            raise ValueError("a 32-bit integer image has no known white; convert it to 16 bits or to floats")
        codes = codes.astype(np.uint16)
    return split_alpha(codes)
