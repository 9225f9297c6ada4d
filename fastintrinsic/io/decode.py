"""Finds the reader for a file, by its content, or for a Pillow image."""

import shutil
import tempfile
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import filetype

from fastintrinsic.io.folders import check_regular
from fastintrinsic.io.formats import exr, heif, jpeg, oiio, pillow, png, raw
from fastintrinsic.io.formats.encoded import EncodedImage, Opened

_EXR_MAGIC = b"v/1\x01"
_TIFF_MAGIC = b"II*\0", b"MM\0*", b"II+\0", b"MM\0+"
_JPEG_XL_MAGIC = b"\xff\x0a", b"\0\0\0\x0cJXL "
# Olympus, Panasonic, Fujifilm and Minolta, and then Canon's three. The other makers' files are TIFFs.
_RAW_MAGIC = b"IIRO", b"IIRS", b"MMOR", b"IIU\0", b"FUJIFILM", b"\0MRM"
_CANON_MAGIC = b"CR\x02\0", b"crx ", b"APCC"
_BEYOND_PILLOW = "PNG", "TIFF", "AVIF", "HEIF", "PPM"  # it drops bits or colour tags of these
_ahead: dict[Path, Future[EncodedImage]] = {}


def open_picture(path: Path, page: int | None = None, layer: str | None = None) -> Opened:
    """Read a file's header, whatever its name says that it is."""
    with path.open("rb") as file:
        start = file.read(8192)
    kind = filetype.guess_extension(start)
    if layer is not None and not start.startswith(_EXR_MAGIC):
        raise ValueError("layer= applies only to EXR files")
    if page and not start.startswith(_TIFF_MAGIC):
        raise ValueError("page= applies only to TIFF files")
    if kind == "jpg":
        return jpeg.open_jpeg(path)
    if kind in ("png", "apng"):
        return png.open_png(path)
    if kind in ("gif", "bmp", "webp"):
        return pillow.open_pillow(path, kind)
    if start.startswith(_EXR_MAGIC):
        return exr.open_exr(path, layer)
    if start.startswith(_JPEG_XL_MAGIC):
        return oiio.open_jpeg_xl(path)
    if start.startswith(_RAW_MAGIC) or start[8:12] in _CANON_MAGIC or path.suffix.lower() in raw.SUFFIXES:
        return raw.open_raw(path)
    if start.startswith(_TIFF_MAGIC):
        from fastintrinsic.io.formats.tiff import open_tiff  # tifffile is slow to import

        return open_tiff(path, page)
    if start[4:8] == b"ftyp":  # it has many brands
        return heif.open_heif(path)
    return oiio.open_plain(path)


def decode(path: Path, page: int | None = None, layer: str | None = None) -> EncodedImage:
    if page is None and layer is None and (begun := _ahead.pop(path, None)):
        return begun.result()
    return _loaded(open_picture(path, page, layer))


@contextmanager
def decoding_ahead(path: Path) -> Iterator[None]:
    """Decode a file on another thread, for the block's first `decode` of the same path."""
    with ThreadPoolExecutor(1) as pool:
        with suppress(Exception):  # `decode` will meet it again
            check_regular(path)
            oiio.import_oiio()  # here, because it changes the environment, which this thread may go on to read
            _ahead[path] = pool.submit(_loaded, open_picture(path))
        try:
            yield
        finally:
            _ahead.pop(path, None)


def _loaded(opened: Opened) -> EncodedImage:
    header, load = opened
    return EncodedImage(header, *load())


def decode_pillow(image: Any) -> EncodedImage:
    """A Pillow image. One that still shows its file unchanged is read from that file, with all its bits and tags."""
    if image.format in _BEYOND_PILLOW and not image.tell():
        # Not loaded, so not edited. An AVIF has no tiles to say so, but drops its file as it loads.
        if image.fp is not None and (image.tile or image.format == "AVIF"):
            with tempfile.TemporaryDirectory() as folder:
                position = image.fp.tell()
                image.fp.seek(0)
                with Path(folder, "image").open("wb") as copy:
                    shutil.copyfileobj(image.fp, copy)
                image.fp.seek(position)
                return decode(Path(folder, "image"), page=0)
        with suppress(OSError, SyntaxError):  # its file may be gone, or be another by now
            if image.filename and _same_as_its_file(image):
                return decode(Path(image.filename), page=0)
    return pillow.from_pillow(image)


def _same_as_its_file(image: Any) -> bool:
    with type(image)(image.filename) as fresh:
        fresh.load()
        views = [(each.mode, each.size, each.getpalette(), each.tobytes()) for each in (fresh, image)]
    return views[0] == views[1]
