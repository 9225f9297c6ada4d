"""Images to files, tagged with their encoding, and the record that our outputs carry."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from fastintrinsic.checks import Array, PathLike
from fastintrinsic.color import Image, Tags, is_hdr
from fastintrinsic.io.atomic import refuse_existing, replacing
from fastintrinsic.io.decode import open_picture
from fastintrinsic.io.formats.exif import ADOBE_RGB
from fastintrinsic.io.formats.exr import write_exr
from fastintrinsic.io.formats.jpeg import write_jpeg
from fastintrinsic.io.formats.png import write_png
from fastintrinsic.io.formats.psd import psd_header
from fastintrinsic.io.profiles import encoded_profile, linear_gray_profile, linear_profile, to_srgb_primaries
from fastintrinsic.io.transfer import BT2020, DISPLAY_P3, PRIMARIES
from fastintrinsic.kernels.imaging.tones import encode_srgb
from fastintrinsic.kernels.runtime.threads import thread_count

FORMATS = {"png": "png", "tif": "tif", "tiff": "tif", "exr": "exr", "jpg": "jpg", "jpeg": "jpg"}
FLOAT = 32
DEPTHS = {"png": (16, 8), "tif": (FLOAT, 16, 8), "exr": (FLOAT,), "jpg": (8,), "psd": (16, 8)}  # the default first
CODE_TYPES: dict[int, type] = {8: np.uint8, 16: np.uint16}
ROUNDING = 1e-5  # how far past 0..1 a value may stray before that counts as clipping
_PROFILE_ROUNDING = 1e-3  # the same, for a colour that has been through an ICC profile
_PROPHOTO = 0.7347, 0.2653, 0.1596, 0.8404, 0.0366, 0.0001, 0.3457, 0.3585
_WIDE_GAMUTS = PRIMARIES[DISPLAY_P3], ADOBE_RGB, PRIMARIES[BT2020], _PROPHOTO
_BAND_PIXELS = 1 << 17


def file_format(name: str) -> str:
    """The format that an extension stands for."""
    if (key := str(name).lower().lstrip(".")) not in FORMATS:
        raise ValueError(f"cannot write {name!r} files; use png, tif, exr or jpg")
    return FORMATS[key]


def default_format(source: Path) -> str:
    """The output format that holds what `source` holds, from its header."""
    return open_picture(source).header.tags.format


def bit_depth(format: str, depth: int | None) -> int:
    """The bits of a channel: `depth` if the format has it, or for None the format's default."""
    choices = DEPTHS["psd" if format == "psd" else file_format(format)]
    if depth is not None and depth not in choices:
        raise ValueError(f"{format} files are written with {' or '.join(map(str, choices))} bits, not {depth!r}")
    return int(depth or choices[0])


def write_image(
    path: PathLike,
    image: Image | Array,
    *,
    depth: int | None = None,
    clip: bool = False,
    overwrite: bool = False,
    threads: int | None = None,
) -> None:
    """Write an `Image`, with its tags, or an array of linear floats, in the format that the extension names.

    PNG has 16 bits unless `depth=8`, and JPEG has 8. TIFF has linear float32 unless `depth` is 8 or 16, and
    EXR always has. Integers are sRGB, or a wider gamut where the colours need one, and refuse other
    values outside 0..1 unless `clip=True`. Alpha is kept, which JPEG cannot do.
    """
    image, path = image if isinstance(image, Image) else Image(image), Path(path)
    lowest, highest = float(image.pixels.min()), float(image.pixels.max())
    if not np.isfinite([lowest, highest]).all():
        raise ValueError("the image contains NaN or infinity")
    depth, gamut = bit_depth(path.suffix, depth), None
    if depth != FLOAT and not clip and (lowest < -ROUNDING or highest > 1 + ROUNDING):
        image, gamut = _in_a_wide_gamut(image)
        if gamut is None and (lowest < -_PROFILE_ROUNDING or highest > 1 + _PROFILE_ROUNDING):
            raise ValueError(
                f"values run from {lowest:g} to {highest:g}, but {path} can hold only 0 to 1; "
                "scale them, pass clip=True, or write EXR or TIFF"
            )
    _write(path, image, gamut, None, 1, depth, overwrite, thread_count(threads))


def write_recorded(
    path: Path,
    image: Image,
    record: dict[str, Any] | None,
    gain: float,
    overwrite: bool,
    threads: int,
    depth: int | None = None,
) -> None:
    """Write `image / gain`, with `record` as its description. An integer format takes no HDR picture."""
    depth, gamut = bit_depth(path.suffix, depth), None
    if depth != FLOAT and gain == 1:
        if is_hdr(image.pixels):
            raise ValueError(
                f"the picture reaches {image.pixels.max():.3g} times white, which {depth}-bit "
                f"{file_format(path.suffix)} would clip; use the format exr"
            )
        image, gamut = _in_a_wide_gamut(image)
    _write(path, image, gamut, record, gain, depth, overwrite, threads)


def write_picture(path: Path, codes: Array, overwrite: bool, record: dict[str, Any] | None = None) -> None:
    """Write 8-bit sRGB codes, such as a preview, as a PNG."""
    with replacing(path, overwrite) as partial:
        write_png(partial, [np.atleast_3d(codes)], len(codes), None, Tags(), record or {})


def read_record(path: Path) -> dict[str, Any] | None:
    """What we noted in a file, or None if the file is not one of ours."""
    try:
        return (psd_header(path) if path.suffix == ".psd" else open_picture(path).header).tags.record
    except ValueError, OSError:
        return None


def alpha_codes(alpha: Array, dtype: type) -> Array:
    return np.rint(alpha * np.iinfo(dtype).max).astype(dtype)


def _in_a_wide_gamut(image: Image) -> tuple[Image, tuple[float, ...] | None]:
    """If sRGB does not hold the image but a wider gamut does: the image in that gamut, and its chromaticities."""

    def fits(pixels: Array) -> bool:
        return bool(pixels.min() >= -_PROFILE_ROUNDING and pixels.max() <= 1 + _PROFILE_ROUNDING)

    if image.pixels.ndim == 3 and not fits(image.pixels):
        for gamut in _WIDE_GAMUTS:
            if fits(pixels := image.pixels @ np.linalg.inv(to_srgb_primaries(gamut)).T.astype(np.float32)):
                return Image(pixels, image.alpha, tags=image.tags), gamut
    return image, None


def _write(
    path: Path,
    image: Image,
    gamut: tuple[float, ...] | None,
    record: dict[str, Any] | None,
    gain: float,
    depth: int,
    overwrite: bool,
    threads: int,
) -> None:
    """Most formats are encoded in memory, because the libraries' own writing can miss a disk that fills."""
    kind, pixels, alpha, tags = file_format(path.suffix), image.pixels, image.alpha, image.tags
    if kind == "jpg" and alpha is not None and alpha.min() < 1:
        raise ValueError("JPEG cannot hold this picture's transparency; use png, tif or exr")
    refuse_existing(path, overwrite)
    colors = 3 if pixels.ndim == 3 else 1

    def codes(rows: slice = np.s_[:]) -> Array:
        encoded = encode_srgb(pixels[rows], gain, CODE_TYPES[depth], threads)
        return encoded if alpha is None else np.dstack([encoded, alpha_codes(alpha[rows], CODE_TYPES[depth])])

    def bands() -> Iterator[Array]:
        step = -(-_BAND_PIXELS // pixels.shape[1])
        return (np.atleast_3d(codes(np.s_[top : top + step])) for top in range(0, len(pixels), step))

    with replacing(path, overwrite) as partial:
        if kind == "png":
            write_png(partial, bands(), len(pixels), encoded_profile(gamut, 3) if gamut else None, tags, record)
        elif kind == "jpg":
            profile = encoded_profile(gamut, 3) if colors == 3 else None
            write_jpeg(partial, encode_srgb(pixels, gain, np.uint8, threads), profile, tags, record)
        elif kind == "exr":
            # The format requires colour to be multiplied by alpha.
            premultiplied = pixels if alpha is None else np.dstack([np.atleast_3d(pixels) * alpha[..., None], alpha])
            write_exr(partial, premultiplied, tags, record)
        else:
            from fastintrinsic.io.formats.tiff import write_tiff  # tifffile is slow to import

            if depth == FLOAT:
                floats = pixels if alpha is None else np.dstack([pixels, alpha])
                write_tiff(partial, floats, linear_profile() if colors == 3 else linear_gray_profile(), tags, record)
            else:
                write_tiff(partial, codes(), encoded_profile(gamut, colors), tags, record)
