"""OpenImageIO, which decodes everything that is deeper than Pillow's 8 bits."""

import functools
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from fastintrinsic.checks import Array
from fastintrinsic.color import Tags, check_size
from fastintrinsic.io.formats.encoded import Header, Opened, damaged, naming_damage
from fastintrinsic.io.transfer import HDR_TRANSFERS

_PLAIN_FORMATS = {"hdr", "pnm", "targa", "jpegxl"}
_JPEG_XL_PROBE = 128  # OpenImageIO takes a shorter JPEG XL file for a damaged one


@functools.cache
def import_oiio() -> Any:
    """The module. Importing it sets a variable that only its fonts need, and that child processes would inherit."""
    given = "OpenImageIO_ROOT" in os.environ
    import OpenImageIO

    if not given:
        os.environ.pop("OpenImageIO_ROOT", None)
    return OpenImageIO


@contextmanager
def open_input(path: Path, subimage: int = 0, raw_color: bool = False) -> Iterator[Any]:
    """A reader that has read no pixels yet."""
    oiio = import_oiio()
    options = oiio.ImageSpec()
    options["oiio:UnassociatedAlpha"] = 1
    options["oiio:RawColor"] = int(raw_color)
    with unicode_name(path) as name:
        source = oiio.ImageInput.open(name, options)
        if source is None:
            raise ValueError(f"not an image, or truncated, damaged or too large ({oiio.geterror().strip()})")
        try:
            if subimage and not source.seek_subimage(subimage, 0):
                raise damaged(source.geterror())
            spec = source.spec()
            check_size(spec.height * spec.depth, spec.width)
            yield source
        finally:
            source.close()


@contextmanager
def unicode_name(path: Path) -> Iterator[str]:
    """A name for `path` that OpenImageIO accepts. It refuses those that are not valid UTF-8."""
    name = str(path.absolute())
    if name.encode(errors="replace").decode() == name:
        yield name
    else:
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "image").symlink_to(name)
            yield str(Path(folder, "image"))


def read_channels(source: Any, first: int, stop: int) -> Array:
    codes = source.read_image(source.current_subimage(), 0, first, stop, source.spec().format)
    if codes is None or source.has_error:
        raise damaged(source.geterror())
    return codes


def read_picture(path: Path, subimage: int = 0) -> tuple[Array, Array | None]:
    """The grey or RGB channels, and the alpha, of a file that orders its channels by convention."""
    with open_input(path, subimage) as source:
        spec = source.spec()
        alpha = spec.alpha_channel
        colors = [k for k in range(spec.nchannels) if k not in (alpha, spec.z_channel)][:3] or [0]
        colors = colors if len(colors) == 3 else colors[:1]
        codes = read_channels(source, 0, max(*colors, alpha) + 1)
    return (
        codes if len(colors) == codes.shape[2] else codes[..., colors],
        codes[..., alpha] if alpha >= 0 and alpha not in colors else None,
    )


def icc_profile(spec: Any) -> bytes | None:
    return None if (tag := spec.getattribute("ICCProfile")) is None else bytes(np.asarray(tag, np.uint8))


def open_plain(path: Path) -> Opened:
    """Radiance HDR, PNM, PFM, TGA and JPEG XL."""
    with open_input(path) as source:
        kind, spec = source.format_name(), source.spec()
        if kind not in _PLAIN_FORMATS:
            raise ValueError(f"{kind} files are not supported; save it as PNG, TIFF or EXR")
        cicp = spec.getattribute("CICP")
        hdr = bool(cicp and cicp[1] in HDR_TRANSFERS)
        header = Header(
            profile=None if hdr else icc_profile(spec),  # a profile can hold HDR only by tone mapping it
            gamma=spec.getattribute("oiio:Gamma"),
            cicp=cicp[:2] if hdr else None,
            orientation=spec.get_int_attribute("Orientation", 1),
            tags=Tags(floats=hdr or str(spec.format) in ("half", "float")),
        )
    return Opened(header, lambda: read_picture(path))


def open_jpeg_xl(path: Path) -> Opened:
    if path.stat().st_size >= _JPEG_XL_PROBE:
        return open_plain(path)

    def load() -> tuple[Array, Array | None]:
        import imagecodecs

        with naming_damage():
            imagecodecs.jpegxl_decode(path.read_bytes(), index=0)  # the padding would hide a truncation
        with _padded(path) as padded:
            return read_picture(padded)

    with _padded(path) as padded:
        return Opened(open_plain(padded).header, load)


@contextmanager
def _padded(path: Path) -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder:
        padded = Path(folder, "padded.jxl")
        padded.write_bytes(path.read_bytes().ljust(_JPEG_XL_PROBE, b"\0"))
        yield padded
