"""JPEG files."""

import mmap
import re
import struct
from pathlib import Path
from typing import Any

from fastintrinsic.checks import Array
from fastintrinsic.color import Tags
from fastintrinsic.io.formats.encoded import Opened, damaged
from fastintrinsic.io.formats.exif import exif_bytes, output_exif
from fastintrinsic.io.formats.oiio import open_input
from fastintrinsic.io.formats.pillow import read_codes, read_header

QUALITY = 95
_FRAME_START = rb"\xff[\xc0-\xcf]\x00.\x08"  # a marker, its length and the depth. Height and width follow
# libjpeg only warns of these, and makes up the pixels. Its other warnings, such as of padding, cost nothing.
_LOST_PIXELS = re.compile("premature end|bad huffman|bad arithmetic|instead of RST", re.IGNORECASE)


def open_jpeg(path: Path) -> Opened:
    with open_input(path) as source:
        size = struct.pack(">HH", source.spec().height, source.spec().width)
    # Pillow reads the tags, but refuses a 200 MP photograph. Our limit has been checked, so it is shown one pixel.
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY) as copy:
        if frame := re.search(_FRAME_START + re.escape(size), copy, re.DOTALL):
            copy[frame.end() - len(size) : frame.end()] = struct.pack(">HH", 1, 1)
        header = read_header(copy, "jpg")

    def load() -> tuple[Array, Array | None]:
        with open_input(path) as source:  # Pillow would hide libjpeg's warnings
            inks = source.spec().getattribute("jpeg:ColorSpace") in ("CMYK", "YCbCrK")
            codes, warnings = source.read_image("uint8"), source.geterror()
        if codes is None or _LOST_PIXELS.search(warnings):
            raise damaged(warnings)
        return read_codes(path, "jpg") if inks else (codes, None)

    return Opened(header, load)


def write_jpeg(path: Path, codes: Array, profile: bytes | None, tags: Tags, record: dict[str, Any] | None) -> None:
    import imageio.v3 as imageio

    options: dict[str, Any] = {
        "icc_profile": profile,
        "exif": exif_bytes(output_exif(tags, record)),
        "dpi": tags.dpi or (0, 0),
    }
    data = imageio.imwrite(
        "<bytes>", codes, plugin="pillow", extension=".jpg", quality=QUALITY, subsampling=0, **options
    )
    path.write_bytes(data)
