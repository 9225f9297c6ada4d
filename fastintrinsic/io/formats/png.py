"""PNG files."""

import dataclasses
import os
import struct
import zlib
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from PIL.PngImagePlugin import ChunkStream, putchunk

from fastintrinsic.checks import Array
from fastintrinsic.color import Tags
from fastintrinsic.io.formats.encoded import Header, Opened, naming_damage
from fastintrinsic.io.formats.exif import (
    PREFIX,
    exif_bytes,
    exif_header,
    output_exif,
    parse_exif,
    parse_record,
    record_text,
)
from fastintrinsic.io.formats.oiio import icc_profile, open_input, read_picture
from fastintrinsic.io.transfer import HDR_TRANSFERS, UNSPECIFIED

_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_INCHES_PER_METRE = 1 / 0.0254
_FIXED_POINT = 100_000
_COLOR_TYPES = {1: 0, 2: 4, 3: 2, 4: 6}  # by the number of channels
_FILTER_SUB = 1
_DESCRIPTION = b"Description\0"
_OLD_EXIF = b"Raw profile type exif\0\0"  # as GIMP and ImageMagick write it


def open_png(path: Path) -> Opened:
    """Of the tags that give its colours, cICP outranks iCCP, then sRGB, then cHRM and gAMA."""
    with open_input(path) as source:
        profile = icc_profile(source.spec())
    with naming_damage():
        chunks = _chunks(path)
        across, down, metric = struct.unpack(">IIB", chunks.get(b"pHYs", bytes(9)))
        exif = chunks.get(b"eXIf")
        if exif is None and _OLD_EXIF in chunks:
            exif = bytes.fromhex(zlib.decompress(chunks[_OLD_EXIF]).decode().split("\n", 3)[3])
    # Whole dots a metre cannot give whole dots an inch.
    dpi = (round(across / _INCHES_PER_METRE, 1), round(down / _INCHES_PER_METRE, 1)) if metric else None
    header = exif_header(parse_exif(exif), dpi)
    tags = dataclasses.replace(header.tags, record=parse_record(chunks.get(_DESCRIPTION)))

    cicp = chunks.get(b"cICP", b"")
    if len(cicp) == 4 and UNSPECIFIED not in cicp[:2]:
        shift = 8 if chunks[b"IHDR"][8] == 16 else 0
        levels = None if cicp[3] else (16 << shift, 235 << shift)
        tags = dataclasses.replace(tags, floats=cicp[1] in HDR_TRANSFERS)
        header = Header(cicp=(cicp[0], cicp[1]), levels=levels, orientation=header.orientation)
    else:
        gamma, points = (np.frombuffer(chunks.get(name, b""), ">u4") / _FIXED_POINT for name in (b"gAMA", b"cHRM"))
        header = color_tags(header, b"sRGB" in chunks, float(gamma.sum()), points.tolist())
        header = dataclasses.replace(header, profile=profile)
    return Opened(dataclasses.replace(header, tags=tags), lambda: read_picture(path))


def color_tags(header: Header, srgb: bool, gamma: float | None, white_first: Sequence[float] | None) -> Header:
    """`header` with what the sRGB, gAMA and cHRM chunks say."""
    if srgb:
        return dataclasses.replace(header, gamma=None, chromaticities=None)
    if white_first and len(white_first) == 8 and all(white_first[1::2]):
        header = dataclasses.replace(header, chromaticities=(*white_first[2:], *white_first[:2]))
    return dataclasses.replace(header, gamma=round(1 / gamma, 4)) if gamma else header


def _chunks(path: Path) -> dict[bytes, bytes]:
    """The chunks besides the pixels, with the texts that we read under their keywords."""
    found = {}
    with path.open("rb") as file:
        file.seek(len(_SIGNATURE))
        stream, size = ChunkStream(file), path.stat().st_size
        while file.tell() + 8 <= size:
            name, start, length = stream.read()
            if name == b"IEND":
                break
            if name not in (b"IDAT", b"fdAT"):
                data = file.read(length)
                keyword = next((word for word in (_DESCRIPTION, _OLD_EXIF) if data.startswith(word)), b"")
                found[keyword or name] = data[len(keyword) :]
            file.seek(start + length + 4, os.SEEK_SET)
    return found


def write_png(
    path: Path, bands: Iterable[Array], height: int, profile: bytes | None, tags: Tags, record: dict[str, Any] | None
) -> None:
    """Write bands of (rows, W, 1 to 4) codes as they come, so that the whole picture is never encoded in memory.

    ISA-L's deflate after one fixed filter is over four times as fast as libpng at its fastest, at the same size.
    """
    from isal import isal_zlib

    deflate = isal_zlib.compressobj(1)
    with path.open("wb") as file:
        for band in bands:
            if not file.tell():
                file.write(_SIGNATURE)
                layout = band.shape[1], height, 8 * band.itemsize, _COLOR_TYPES[band.shape[2]]
                putchunk(file, b"IHDR", struct.pack(">IIBBxxx", *layout))
                for chunk in _tag_chunks(profile, tags, record):
                    putchunk(file, *chunk)
            _put_pixels(file, deflate.compress(_filtered(band).data))
        _put_pixels(file, deflate.flush())
        putchunk(file, b"IEND")


def _put_pixels(file: Any, data: bytes) -> None:
    from isal.isal_zlib import crc32  # several times as fast as the one in `putchunk`

    if data:
        file.writelines([struct.pack(">I4s", len(data), b"IDAT"), data, struct.pack(">I", crc32(data, crc32(b"IDAT")))])


def _filtered(band: Array) -> Array:
    step = band.shape[2] * band.itemsize
    rows = band.astype(band.dtype.newbyteorder(">"), order="C").view(np.uint8).reshape(len(band), -1)
    out = np.empty((len(rows), 1 + rows.shape[1]), np.uint8)
    out[:, 0], out[:, 1 : 1 + step] = _FILTER_SUB, rows[:, :step]
    np.subtract(rows[:, step:], rows[:, :-step], out=out[:, 1 + step :])
    return out


def _tag_chunks(profile: bytes | None, tags: Tags, record: dict[str, Any] | None) -> Iterable[tuple[bytes, bytes]]:
    yield (b"sRGB", b"\0") if profile is None else (b"iCCP", b"ICC\0\0" + zlib.compress(profile))
    if record is not None:
        yield b"tEXt", _DESCRIPTION + record_text(record).encode()
    if tags.dpi:
        yield b"pHYs", struct.pack(">IIB", *(round(dots * _INCHES_PER_METRE) for dots in tags.dpi), 1)
    if tags.exif:
        yield b"eXIf", exif_bytes(output_exif(tags, None)).removeprefix(PREFIX)
