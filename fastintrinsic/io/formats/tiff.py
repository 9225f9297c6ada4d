"""TIFF files. tifffile reads their structure, and OpenImageIO their pixels."""

import dataclasses
import io
import struct
from pathlib import Path
from typing import Any

import numpy as np
import tifffile
from PIL.ExifTags import Base
from PIL.TiffImagePlugin import ImageFileDirectory_v2
from tifffile import EXTRASAMPLE, PHOTOMETRIC

from fastintrinsic.checks import Array
from fastintrinsic.color import Tags, check_size
from fastintrinsic.io.formats.encoded import Opened, many_pages, naming_damage
from fastintrinsic.io.formats.exif import DIRECTORIES, as_stored, output_exif, tiff_header
from fastintrinsic.io.formats.oiio import open_input, read_channels, read_picture
from fastintrinsic.io.formats.raw import open_raw
from fastintrinsic.io.profiles import linear_profile, unit_range

# Pixel scale, tie points, transformation, the keys with their numbers and texts, and rational polynomials.
_GEOTIFF_TAGS = 33550, 33922, 34264, 34735, 34736, 34737, 50844
_SENSOR_DATA = PHOTOMETRIC.CFA, PHOTOMETRIC.LINEAR_RAW
_LAB = PHOTOMETRIC.CIELAB, PHOTOMETRIC.ICCLAB


def open_tiff(path: Path, page: int | None) -> Opened:
    with path.open("rb") as file, naming_damage(), tifffile.TiffFile(file, name="image") as tiff:
        pages = [each.aspage() for each in tiff.pages]
        children = [child.aspage() for each in pages for child in each.pages or ()]
        raw = pages[0].is_dng or any(each.photometric in _SENSOR_DATA for each in pages + children)
        pictures = [each for each in pages if not (each.is_reduced or each.is_mask)] or pages
        # Pages that the file declares to be one array, as microscopes write them, have no natural first.
        stack = len(pictures) > 1 and (tiff.is_imagej or tiff.is_ome or tiff.is_shaped)
        chosen = pictures[min(page or 0, len(pictures) - 1)]
        tags = {tag.code: (tag.code, int(tag.dtype), tag.count, tag.value) for tag in _placing(chosen)}
        profile = chosen.iccprofile
    if raw:
        return open_raw(path)
    if stack and page is None:
        raise many_pages(len(pictures))
    if (page or 0) >= len(pictures):
        raise ValueError(f"there is no page {page}: the file has {len(pictures)}, counted from 0")
    check_size(chosen.imagelength * chosen.imagedepth, chosen.imagewidth)
    gray = chosen.photometric in (PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.MINISWHITE)
    if chosen.imagedepth > 1 or (gray and chosen.samplesperpixel > 4):
        raise ValueError("it holds a volume or many bands, not one picture; save one slice, or three bands as RGB")

    index, lab = pages.index(chosen), chosen.photometric in _LAB
    inks = chosen.photometric == PHOTOMETRIC.SEPARATED
    floats = chosen.sampleformat == tifffile.SAMPLEFORMAT.IEEEFP

    def load() -> tuple[Array, Array | None]:
        if lab:
            return _read_lab(path, index, chosen)
        if inks:
            return _read_inks(path, index, chosen, bool(profile))
        codes, alpha = read_picture(path, index)
        if chosen.photometric != PHOTOMETRIC.MINISWHITE:
            return codes, alpha
        if codes.dtype == np.uint8:  # OpenImageIO turns only those, and their alpha with them
            return codes, None if alpha is None else ~alpha
        return 1 - codes if floats else ~codes, alpha

    header = tiff_header(path, chosen.offset)
    header = dataclasses.replace(
        header,
        premultiplied=EXTRASAMPLE.UNASSALPHA not in chosen.extrasamples and not (lab or inks),
        profile=None if lab else profile,
        pages=len(pictures),
        tags=dataclasses.replace(header.tags, geotiff=tuple(tags.values()), floats=floats, tiff=True),
    )
    return Opened(header, load)


def _placing(page: Any) -> list[Any]:
    return [page.tags[code] for code in _GEOTIFF_TAGS if code in page.tags]


def _read_inks(path: Path, index: int, page: Any, profiled: bool) -> tuple[Array, Array | None]:
    """CMYK, or without a profile the RGB that it plainly stands for. OpenImageIO takes alpha for a fifth ink."""
    if page.samplesperpixel - len(page.extrasamples) != 4:
        raise ValueError("its inks are not CMYK; save it as CMYK or RGB")
    with open_input(path, index, raw_color=True) as source:
        codes = read_channels(source, 0, page.samplesperpixel)
    inks, alpha = codes[..., :4], _alpha(codes, page, 4)
    if alpha is not None and EXTRASAMPLE.ASSOCALPHA in page.extrasamples:
        inks = unit_range(inks) / np.where(alpha > 0, unit_range(alpha), 1)[..., None]
    if profiled:
        return inks, alpha
    left = 1 - unit_range(inks).clip(0, 1)
    return np.rint(left[..., :3] * left[..., 3:] * 65535).astype(np.uint16), alpha


def _alpha(codes: Array, page: Any, colors: int) -> Array | None:
    """Other extra samples, such as spot colours and saved selections, are not transparency."""
    kinds = enumerate(page.extrasamples, colors)
    return next((codes[..., index] for index, kind in kinds if kind != EXTRASAMPLE.UNSPECIFIED), None)


def _read_lab(path: Path, index: int, page: Any) -> tuple[Array, Array | None]:
    """CIELAB as linear floats. libtiff's own conversion has 8 bits and the wrong white."""
    import imagecodecs
    import imageio.v3 as imageio

    if page.bitspersample not in (8, 16) or page.sampleformat == tifffile.SAMPLEFORMAT.IEEEFP:
        raise ValueError("Lab is read only as integers of 8 or 16 bits; save it so, or as RGB")
    with path.open("rb") as file, naming_damage():
        codes = imageio.imread(file, plugin="tifffile", index=None, key=index)
    codes = np.atleast_3d(np.moveaxis(codes, 0, -1) if page.axes[0] == "S" else codes)
    codes = codes.view(f"u{codes.itemsize}")
    white, colors = np.iinfo(codes.dtype).max, 3 if codes.shape[2] >= 3 else 1
    lab = np.zeros((*codes.shape[:2], 3), np.float32)
    lab[..., 0] = codes[..., 0] * (100 / white)
    if colors == 3 and page.photometric == PHOTOMETRIC.CIELAB:
        lab[..., 1:] = codes[..., 1:3].view(f"i{codes.itemsize}") * (256 / (white + 1))
    elif colors == 3:
        lab[..., 1:] = codes[..., 1:3] * (256 / (white + 1)) - 128
    pixels = imagecodecs.cms_transform(
        lab,
        imagecodecs.cms_profile("lab4"),
        linear_profile(),
        colorspace="lab",
        outcolorspace="rgb",
        outdtype=np.float32,
        intent=imagecodecs.CMS.INTENT.RELATIVE_COLORIMETRIC,
    )
    return pixels, _alpha(codes, page, colors)


def write_tiff(path: Path, codes: Array, profile: bytes, tags: Tags, record: dict[str, Any] | None) -> None:
    import imageio.v3 as imageio

    exif = output_exif(tags, record)
    directories = {code: as_stored(exif.get_ifd(code)) for code in DIRECTORIES if code in exif}
    texts = {code: value for code, value in exif.items() if isinstance(value, str)}
    channels = np.atleast_3d(codes).shape[2]
    data = imageio.imwrite(
        "<bytes>",
        codes,
        plugin="tifffile",
        extension=".tif",
        photometric="rgb" if channels > 2 else "minisblack",
        planarconfig="contig" if channels > 1 else None,
        extrasamples=["unassalpha"] if channels % 2 == 0 else None,
        iccprofile=profile,
        description=texts.pop(Base.ImageDescription, "").encode("latin-1"),
        software=texts.pop(Base.Software, "fastintrinsic").encode("latin-1"),
        resolution=tags.dpi,
        metadata=None,
        extratags=[
            *tags.geotiff,
            *((code, "s", 0, text.encode("latin-1")) for code, text in texts.items()),
            *((code - 1, "I", 1, 0) for code in directories),
        ],
    )
    with path.open("wb") as file:
        file.write(data)
        for code, directory in directories.items():
            _append_directory(file, data, code, directory)


def _append_directory(file: Any, data: bytes, code: int, tags: dict[int, Any]) -> None:
    """tifffile writes no EXIF directories, so Pillow makes them, and a stand-in tag becomes the pointer."""
    with tifffile.TiffFile(io.BytesIO(data)) as tiff:
        pointer = tiff.pages.first.tags[code - 1].offset
    directory = ImageFileDirectory_v2(prefix=data[:2], group=code)
    directory.update(tags)
    file.write(bytes(file.seek(0, io.SEEK_END) % 2))
    start = file.tell()
    file.write(directory.tobytes(start))
    file.seek(pointer)
    file.write(struct.pack("=HHII", code, tifffile.DATATYPE.LONG, 1, start))
