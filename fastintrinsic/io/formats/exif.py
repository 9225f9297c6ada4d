"""The EXIF that passes from a picture to its outputs, and the record that our outputs carry."""

import json
import struct
from contextlib import suppress
from pathlib import Path
from typing import Any

from PIL.ExifTags import IFD, Base, Interop
from PIL.Image import Exif

from fastintrinsic.color import Tags
from fastintrinsic.io.formats.encoded import Header

PREFIX = b"Exif\0\0"
DIRECTORIES = IFD.Exif, IFD.GPSInfo
CENTIMETRES_PER_INCH = 2.54
ADOBE_RGB, ADOBE_GAMMA = (0.64, 0.33, 0.21, 0.71, 0.15, 0.06, 0.3127, 0.3290), 563 / 256
_RECORD_KEY = "fastintrinsic"
_SRGB, _INCHES, _CENTIMETRES = 1, 2, 3
# The first directory also holds the layout of a TIFF's pixels, so its tags are chosen one by one.
_ABOUT_THE_PICTURE = {
    Base.DocumentName, Base.ImageDescription, Base.Make, Base.Model, Base.Software, Base.DateTime, Base.Artist,
    Base.HostComputer, Base.Rating, Base.Copyright, Base.XPTitle, Base.XPComment, Base.XPAuthor, Base.XPKeywords,
    Base.XPSubject,
}  # fmt: skip
# A maker's note holds previews, and offsets that break when it moves.
_ABOUT_THE_OLD_FILE = {
    Base.MakerNote, Base.ColorSpace, Base.Gamma, Base.ExifImageWidth, Base.ExifImageHeight, Base.CFAPattern,
    Base.ComponentsConfiguration, Base.CompressedBitsPerPixel, IFD.Interop,
}  # fmt: skip
_MACHINE_DESCRIPTIONS = ("{", "ImageJ=", "<?xml")
# Pillow also warns of bad EXIF, and a host may have made warnings errors.
_BAD_EXIF = SyntaxError, ValueError, TypeError, KeyError, OSError, ArithmeticError, struct.error, UserWarning


def record_text(record: dict[str, Any] | None) -> str:
    return "" if record is None else json.dumps({_RECORD_KEY: record})


def parse_record(text: Any) -> dict[str, Any] | None:
    try:
        return dict(json.loads(text)[_RECORD_KEY])
    except ValueError, KeyError, TypeError:
        return None


def parse_exif(data: bytes | None) -> Exif:
    """Damaged EXIF counts as none, because the pixels do not depend on it."""
    with suppress(*_BAD_EXIF):
        exif = Exif()
        exif.load(data or b"")
        return exif
    return Exif()


def exif_header(exif: Exif, dpi: tuple[float, float] | None = None) -> Header:
    """What EXIF says about a picture. `dpi` is the resolution that the file gives elsewhere."""
    orientation = exif.get(Base.Orientation, 1)
    adobe, kept = False, None
    with suppress(*_BAD_EXIF):
        dpi = dpi or _resolution(exif)
        details = exif.get_ifd(IFD.Exif)
        if IFD.Interop in details and details.get(Base.ColorSpace) != _SRGB:
            adobe = exif.get_ifd(IFD.Interop).get(Interop.InteropIndex) == "R03"
    with suppress(*_BAD_EXIF):
        kept = _passed_on(exif)
    if dpi and not all(0 < value < 65536 for value in dpi):
        dpi = None
    if dpi and orientation in (5, 6, 7, 8):
        dpi = dpi[1], dpi[0]
    record = parse_record(exif.get(Base.ImageHistory)) or parse_record(exif.get(Base.ImageDescription))
    return Header(
        gamma=ADOBE_GAMMA if adobe else None,
        chromaticities=ADOBE_RGB if adobe else None,
        orientation=orientation,
        tags=Tags(kept, dpi, record=record),
    )


def tiff_header(path: Path, offset: int | None = None) -> Header:
    """`exif_header` for a file that is laid out as a TIFF, with its directory at `offset` or else the first."""
    with path.open("rb") as file, suppress(*_BAD_EXIF):
        exif = Exif()
        start = file.read(4)
        exif.endian, exif.bigtiff = "<" if start[:2] == b"II" else ">", b"+" in start
        file.seek(0)
        exif.load_from_fp(file, offset)
        return exif_header(exif)
    return Header()


def output_exif(tags: Tags, record: dict[str, Any] | None) -> Exif:
    """The EXIF of an output. The record is also its description, unless the picture has a caption."""
    exif = parse_exif(tags.exif)
    if tags.dpi:
        exif.update({Base.XResolution: tags.dpi[0], Base.YResolution: tags.dpi[1], Base.ResolutionUnit: _INCHES})
    if record is not None:
        exif[Base.ImageHistory] = record_text(record)
        exif.setdefault(Base.ImageDescription, record_text(record))
    return exif


def exif_bytes(exif: Exif) -> bytes:
    whole = Exif()
    whole.update(as_stored(dict(exif)))
    whole.update({code: as_stored(exif.get_ifd(code)) for code in DIRECTORIES if code in exif})
    return whole.tobytes()


def as_stored(tags: dict[int, Any]) -> dict[int, Any]:
    """Pillow reads text as Latin-1 but writes only ASCII, so other text goes back to its own bytes."""
    return {
        code: value.encode("latin-1", "replace") if isinstance(value, str) and not value.isascii() else value
        for code, value in tags.items()
    }


def _resolution(exif: Exif) -> tuple[float, float] | None:
    inch = {_INCHES: 1, _CENTIMETRES: CENTIMETRES_PER_INCH}.get(exif.get(Base.ResolutionUnit, _INCHES))
    if inch is None or Base.XResolution not in exif:
        return None
    return float(exif[Base.XResolution]) * inch, float(exif.get(Base.YResolution, exif[Base.XResolution])) * inch


def _passed_on(exif: Exif) -> bytes | None:
    tags: dict[int, Any] = {tag: exif[tag] for tag in _ABOUT_THE_PICTURE if tag in exif}
    if str(tags.get(Base.ImageDescription)).startswith(_MACHINE_DESCRIPTIONS):
        del tags[Base.ImageDescription]
    kept = Exif()
    kept.update(as_stored(_writable(tags, None)))
    for directory in DIRECTORIES:
        tags = {tag: value for tag, value in exif.get_ifd(directory).items() if tag not in _ABOUT_THE_OLD_FILE}
        if tags := _writable(tags, directory):
            kept[directory] = as_stored(tags)
    if not kept:
        return None
    kept[Base.Orientation] = 1
    return kept.tobytes()


def _writable(tags: dict[Any, Any], directory: int | None) -> dict[int, Any]:
    """Cameras give some tags the wrong type, which Pillow reads but cannot write. That costs only those tags."""
    good = {}
    for tag, value in tags.items():
        trial = Exif()
        with suppress(AttributeError, *_BAD_EXIF):
            trial.update({tag: value} if directory is None else {directory: {tag: value}})
            trial.tobytes()
            good[int(tag)] = value
    return good
