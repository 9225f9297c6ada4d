"""Gets the stored codes and tags out of image files and Pillow images. Libraries do the decoding."""

import pkgutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import filetype
import numpy as np

from fastintrinsic.checks import Array
from fastintrinsic.color import check_size

# Pillow would cut these to 8 bits, or cannot read them.
_DEEP_FORMATS = {"png", "tiff", "openexr", "hdr", "pnm", "targa"}
# Named one by one, because `PIL.Image.open` has a pixel limit and a list of readers for the whole process.
_PILLOW_READERS = {
    "jpg": "PIL.JpegImagePlugin:JpegImageFile",
    "gif": "PIL.GifImagePlugin:GifImageFile",
    "bmp": "PIL.BmpImagePlugin:BmpImageFile",
    "webp": "PIL.WebPImagePlugin:WebPImageFile",
    "avif": "PIL.AvifImagePlugin:AvifImageFile",
    "heic": "pi_heif:HeifImageFile",
}
_ORIENTATION_TAG = 0x0112


@dataclass(frozen=True, eq=False)
class Stored:
    """Pixels as a file holds them, and what it says they mean."""

    codes: Array  # (H, W, 1), (H, W, 3), or (H, W, 4) for CMYK with a profile
    alpha: Array | None = None
    premultiplied: bool = False
    profile: bytes | None = None
    gamma: float | None = None
    chromaticities: tuple[float, ...] | None = None  # x and y of red, green, blue and white
    cicp: tuple[int, int] | None = None  # ITU-T H.273 codes for primaries and transfer
    orientation: int = 1
    jpeg: bool = False


def decode(path: Path) -> Stored:
    """The first picture in a file, whatever its name says that it is."""
    with path.open("rb") as file:
        start = file.read(8192)
        kind = filetype.guess_extension(start) or ("heic" if start[4:8] == b"ftyp" else None)  # it has many brands
        if kind in _PILLOW_READERS:
            file.seek(0)
            with _naming_damage():
                image = pkgutil.resolve_name(_PILLOW_READERS[kind])(file)
            check_size(image.height, image.width)
            with _naming_damage():
                return from_pillow(image)
    with open_header(path) as source:
        if source.format_name() not in _DEEP_FORMATS:
            raise ValueError(f"{source.format_name()} files are not supported; save it as PNG, TIFF or EXR")
        return _read_deep(source, path)


@contextmanager
def _naming_damage() -> Iterator[None]:
    try:
        yield
    except (OSError, SyntaxError, EOFError, RuntimeError, ValueError) as error:
        raise ValueError(f"the file is truncated or damaged ({str(error).strip()})") from error


def from_pillow(image: Any) -> Stored:
    image.load()  # some readers apply the orientation here, and then drop its tag
    profile = image.info.get("icc_profile") or None
    nclx = image.info.get("nclx_profile")
    tags: dict[str, Any] = {
        "gamma": 1 / image.info["gamma"] if image.info.get("gamma") and "srgb" not in image.info else None,
        "cicp": nclx and (nclx["color_primaries"], nclx["transfer_characteristics"]),
        "jpeg": image.format in ("JPEG", "MPO"),
        "orientation": image.getexif().get(_ORIENTATION_TAG, 1),
    }
    if image.mode in ("La", "RGBa"):
        image = image.convert(image.mode.upper())
    if image.mode == "LAB":
        image, profile = image.convert("RGB"), None
    if not (image.mode.startswith(("I", "F")) or (image.mode == "CMYK" and profile)):
        mode = ("L" if image.mode in ("1", "L", "LA") else "RGB") + "A" * image.has_transparency_data
        image = image if image.mode == mode else image.convert(mode)
    codes = np.atleast_3d(np.asarray(image))
    if image.mode == "I":  # Pillow's mode for some 16-bit files
        if codes.min() < 0 or codes.max() > 65535:
            raise ValueError("a 32-bit integer image has no known white; convert it to 16 bits or to floats")
        codes = codes.astype(np.uint16)
    if image.mode in ("LA", "RGBA"):
        return Stored(codes[..., :-1], codes[..., -1], profile=profile, **tags)
    return Stored(codes, profile=profile, **tags)


@contextmanager
def open_header(path: Path, raw_color: bool = False) -> Iterator[Any]:
    """An OpenImageIO reader that has read no pixels yet."""
    import OpenImageIO

    options = OpenImageIO.ImageSpec()
    options["oiio:UnassociatedAlpha"] = 1
    options["oiio:RawColor"] = int(raw_color)
    with unicode_name(path) as name:
        source = OpenImageIO.ImageInput.open(name, options)
        if source is None:
            raise ValueError(f"not an image, or truncated, damaged or too large ({OpenImageIO.geterror().strip()})")
        try:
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


def _read_deep(source: Any, path: Path) -> Stored:
    spec = source.spec()
    check_size(spec.height * spec.depth, spec.width)
    profile = None if (tag := spec.getattribute("ICCProfile")) is None else bytes(np.asarray(tag, np.uint8))
    if profile and spec.getattribute("tiff:ColorSpace") == "CMYK":
        with open_header(path, raw_color=True) as raw:
            codes, colors, alpha = _read_channels(raw, 4), [0, 1, 2, 3], -1
    else:
        alpha = spec.alpha_channel
        colors = [k for k in range(spec.nchannels) if k not in (alpha, spec.z_channel)][:3] or [0]
        colors = colors if len(colors) == 3 else colors[:1]
        codes = _read_channels(source, max(*colors, alpha) + 1)
    linear_png = source.format_name() == "png" and spec.get_string_attribute("oiio:ColorSpace").startswith("lin")
    cicp = spec.getattribute("CICP")
    return Stored(
        codes if len(colors) == codes.shape[2] else codes[..., colors],
        codes[..., alpha] if alpha >= 0 and alpha not in colors else None,
        premultiplied=source.format_name() in ("tiff", "openexr") and not spec.getattribute("oiio:UnassociatedAlpha"),
        profile=profile,
        gamma=1.0 if linear_png else spec.getattribute("oiio:Gamma"),
        chromaticities=spec.getattribute("chromaticities"),
        cicp=cicp and cicp[:2],
        orientation=spec.get_int_attribute("Orientation", 1),
    )


def _read_channels(source: Any, count: int) -> Array:
    codes = source.read_image(0, 0, 0, count, source.spec().format)
    if codes is None or source.has_error:
        raise ValueError(f"the file is truncated or damaged ({source.geterror().strip()})")
    return codes
