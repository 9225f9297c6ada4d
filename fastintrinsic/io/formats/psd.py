"""Photoshop documents that look like the photograph, with its reflectance as a layer to paint on."""

from pathlib import Path
from typing import Any

import numpy as np

from fastintrinsic.checks import Array
from fastintrinsic.color import Tags, is_hdr
from fastintrinsic.io.formats.encoded import Header, naming_damage
from fastintrinsic.io.formats.exif import PREFIX, exif_bytes, exif_header, output_exif, parse_exif
from fastintrinsic.kernels.imaging.tones import encode_srgb

LONGEST_SIDE = 30_000
_FIXED_POINT = 1 << 16


def blend_layers(reflectance: Array, shading: Array, dtype: type, threads: int) -> tuple[Array, Array, Array, Array]:
    """The codes of the photograph, its reflectance, a layer to multiply by, and one for colour dodge.

    Editors blend encoded values, and hold none above 1. So the light is the ratio of the encoded photograph to the
    encoded reflectance: its part below 1 multiplies, and its part above 1 dodges, which divides by 1 - layer.
    """
    white = np.iinfo(dtype).max
    photograph = reflectance * shading
    if is_hdr(photograph):
        raise ValueError("a PSD file cannot hold this picture's high dynamic range; use exr or tif")
    photograph = encode_srgb(photograph, 1, dtype, threads)
    paint = np.maximum(encode_srgb(reflectance, 1, dtype, threads), photograph > 0)
    light = encode_srgb(shading, 1, np.float32, threads)  # which stays under black paint
    np.divide(photograph, paint, out=light, where=paint > 0)
    multiply: Array = np.rint(np.minimum(light, 1) * white).astype(dtype)
    dodge: Array = np.rint((1 - 1 / np.maximum(light, 1)) * white).astype(dtype)
    return photograph, paint, multiply, dodge


def write_psd(
    path: Path, codes: tuple[Array, ...], alpha: Array | None, tags: Tags, record: dict[str, Any] | None
) -> None:
    """Write the result of `blend_layers`."""
    import imagecodecs
    from psd_tools import PSDImage
    from psd_tools.constants import BlendMode, Compression, Resource
    from psd_tools.psd.image_resources import ImageResource, ResoulutionInfo

    if max(codes[0].shape[:2]) > LONGEST_SIDE:
        raise ValueError(f"a PSD file holds at most {LONGEST_SIDE} pixels a side; use png, tif or exr")
    # Always RGB, so that a grey picture can be painted in colour.
    photograph, paint, multiply, dodge = (each if each.ndim == 3 else np.dstack([each] * 3) for each in codes)
    if alpha is not None:
        photograph, paint = np.dstack([photograph, alpha]), np.dstack([paint, alpha])
    document = PSDImage.fromarray(photograph, compression=Compression.RAW)
    for name, pixels, mode in (
        ("Reflectance", paint, BlendMode.NORMAL),
        ("Shading", multiply, BlendMode.MULTIPLY),
        ("Highlights", dodge, BlendMode.COLOR_DODGE),
    ):
        layer = document.create_pixel_layer_from_array(pixels, name, blend_mode=mode, compression=Compression.RAW)
        layer.clipping = alpha is not None and mode != BlendMode.NORMAL

    resources: dict[Any, Any] = {
        Resource.ICC_PROFILE: imagecodecs.cms_profile("srgb"),
        Resource.EXIF_DATA_1: exif_bytes(output_exif(tags, record)).removeprefix(PREFIX),
    }
    if tags.dpi:
        across, down = (round(dots * _FIXED_POINT) for dots in tags.dpi)
        resources[Resource.RESOLUTION_INFO] = ResoulutionInfo(across, 1, 1, down, 1, 1)
    for key, data in resources.items():
        document.image_resources[key] = ImageResource(key=key, data=data)
    with path.open("wb") as file:
        document.low_level.write(file)  # `save` would blend the layers again, to make the photograph that we have


def psd_header(path: Path) -> Header:
    from psd_tools.constants import Resource
    from psd_tools.psd.color_mode_data import ColorModeData
    from psd_tools.psd.header import FileHeader
    from psd_tools.psd.image_resources import ImageResources

    with path.open("rb") as file, naming_damage():
        FileHeader.read(file)
        ColorModeData.read(file)
        return exif_header(parse_exif(ImageResources.read(file).get_data(Resource.EXIF_DATA_1)))
