"""Images to files, tagged with their encoding, and the record that our outputs carry."""

import io
import json
from pathlib import Path
from typing import Any

import numpy as np

from fastintrinsic.checks import Array, PathLike
from fastintrinsic.color import Image
from fastintrinsic.io.atomic import refuse_existing, replacing
from fastintrinsic.io.decode import open_header, unicode_name
from fastintrinsic.io.profiles import linear_profile
from fastintrinsic.kernels.imaging.tones import encode_srgb
from fastintrinsic.kernels.runtime.threads import thread_count

FORMATS = {"png": "png", "tif": "tif", "tiff": "tif", "exr": "exr", "jpg": "jpg", "jpeg": "jpg"}
INTEGER_FORMATS = ("png", "jpg")
ROUNDING = 1e-5  # how far past 0..1 a value may stray before that counts as clipping
JPEG_QUALITY = 95
_PNG_HEADER = 33  # the signature and the IHDR chunk, after which other chunks may stand
_DESCRIPTION_TAG = 0x010E
_RECORD_KEY = "fastintrinsic"


def file_format(name: str) -> str:
    """The format that an extension stands for."""
    if (key := str(name).lower().lstrip(".")) not in FORMATS:
        raise ValueError(f"cannot write {name!r} files; use png, tif, exr or jpg")
    return FORMATS[key]


def write_image(
    path: PathLike, image: Image | Array, *, clip: bool = False, overwrite: bool = False, threads: int | None = None
) -> None:
    """Write an `Image` or an array of linear floats, in the format that the extension names.

    PNG (16 bits) and JPEG are sRGB-encoded, and refuse values outside 0..1 unless `clip=True`. TIFF and
    EXR hold linear float32. Alpha is kept, which JPEG cannot do.
    """
    image = image if isinstance(image, Image) else Image(image)
    lowest, highest = float(image.pixels.min()), float(image.pixels.max())
    if not np.isfinite([lowest, highest]).all():
        raise ValueError("the image contains NaN or infinity")
    if (
        file_format(Path(path).suffix) in INTEGER_FORMATS
        and not clip
        and (lowest < -ROUNDING or highest > 1 + ROUNDING)
    ):
        raise ValueError(
            f"values run from {lowest:g} to {highest:g}, but {path} can hold only 0 to 1; "
            "scale them, pass clip=True, or write EXR or TIFF"
        )
    write_recorded(Path(path), image, None, 1, overwrite, thread_count(threads))


def write_recorded(
    path: Path, image: Image, record: dict[str, Any] | None, gain: float, overwrite: bool, threads: int
) -> None:
    """Write `image / gain`, clipped in an integer format, with `record` as its description."""
    kind = file_format(path.suffix)
    if kind == "jpg" and image.alpha is not None and image.alpha.min() < 1:
        raise ValueError("JPEG cannot hold this picture's transparency; use png, tif or exr")
    refuse_existing(path, overwrite)
    description = "" if record is None else json.dumps({_RECORD_KEY: record})
    pixels, alpha = image.pixels, image.alpha
    if kind == "jpg":
        pixels, alpha = encode_srgb(pixels, gain, np.uint8, threads), None
    elif kind == "png":
        pixels = encode_srgb(pixels, gain, np.uint16, threads)
        alpha = None if alpha is None else np.rint(alpha * 65535).astype(np.uint16)
    elif kind == "exr" and alpha is not None:
        pixels = np.atleast_3d(pixels) * alpha[..., None]  # as the format requires
    with replacing(path, overwrite) as partial:
        _WRITERS[kind](partial, pixels if alpha is None else np.dstack([pixels, alpha]), description)


def write_picture(path: Path, codes: Array, overwrite: bool, record: dict[str, Any] | None = None) -> None:
    """Write 8-bit sRGB codes, such as a preview, as a PNG."""
    with replacing(path, overwrite) as partial:
        _write_png(partial, np.ascontiguousarray(codes), json.dumps({_RECORD_KEY: record or {}}))


def read_record(path: Path) -> dict[str, Any] | None:
    """What `write_recorded` noted in a file, or None if the file is not one of ours."""
    try:
        with open_header(path) as source:
            return dict(json.loads(source.spec().get_string_attribute("ImageDescription"))[_RECORD_KEY])
    except (ValueError, KeyError, TypeError):
        return None


def _write_png(path: Path, codes: Array, description: str) -> None:
    import imagecodecs
    from PIL.PngImagePlugin import putchunk

    # Run lengths after one fixed filter: several times faster than zlib's defaults, at about the same size.
    options = imagecodecs.PNG
    room = np.empty(codes.nbytes * 9 // 8 + 2 * len(codes) + 4096, np.uint8)  # its own would be copied at the end
    data = memoryview(
        imagecodecs.png_encode(codes, level=1, strategy=options.STRATEGY.RLE, filter=options.FILTER.SUB, out=room)
    )
    with path.open("wb") as file:
        file.write(data[:_PNG_HEADER])
        putchunk(file, b"sRGB", b"\0")
        if description:
            putchunk(file, b"tEXt", b"Description\0" + description.encode())
        file.write(data[_PNG_HEADER:])


def _write_jpeg(path: Path, codes: Array, description: str) -> None:
    import imagecodecs
    import PIL.Image

    profile = imagecodecs.cms_profile("srgb") if codes.ndim == 3 else None
    exif = PIL.Image.Exif()
    exif[_DESCRIPTION_TAG] = description
    data = io.BytesIO()
    PIL.Image.fromarray(codes).save(data, "JPEG", quality=JPEG_QUALITY, subsampling=0, icc_profile=profile, exif=exif)
    path.write_bytes(data.getbuffer())


def _write_tiff(path: Path, pixels: Array, description: str) -> None:
    import imagecodecs
    import tifffile

    channels = np.atleast_3d(pixels).shape[2]
    tifffile.imwrite(
        data := io.BytesIO(),
        pixels,
        photometric="rgb" if channels > 2 else "minisblack",
        planarconfig="contig" if channels > 1 else None,
        extrasamples=["unassalpha"] if channels % 2 == 0 else None,
        iccprofile=linear_profile() if channels > 2 else imagecodecs.cms_profile("gray", gamma=1.0),
        description=description,
        metadata=None,
    )
    path.write_bytes(data.getbuffer())


def _write_exr(path: Path, pixels: Array, description: str) -> None:
    import OpenImageIO

    pixels = np.atleast_3d(pixels)
    height, width, channels = pixels.shape
    spec = OpenImageIO.ImageSpec(width, height, channels, "float")
    spec.channelnames = tuple(["Y", "YA", "RGB", "RGBA"][channels - 1])
    spec.alpha_channel = channels - 1 if channels % 2 == 0 else -1
    spec["compression"], spec["oiio:ColorSpace"], spec["ImageDescription"] = "zip:1", "lin_rec709", description
    target = OpenImageIO.ImageOutput.create("exr")
    with unicode_name(path) as name:
        written = target.open(name, spec) and target.write_image(pixels) and target.close()
    if not written:
        raise OSError(f"could not write the EXR file: {target.geterror()}")
    with open_header(path) as source:  # closing does not report a full disk
        if source.read_scanline(height - 1, 0) is None:
            raise OSError(f"could not finish the EXR file: {source.geterror()}")


# Most encode in memory, because the libraries' own writing can miss a disk that fills at the last moment.
_WRITERS = {"png": _write_png, "jpg": _write_jpeg, "tif": _write_tiff, "exr": _write_exr}
