"""OpenEXR files, whose channels are known by name."""

import base64
import dataclasses
import numbers
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from PIL.ExifTags import GPSTAGS, IFD, TAGS

from fastintrinsic.checks import Array
from fastintrinsic.color import Tags, check_size
from fastintrinsic.io.formats.encoded import Opened
from fastintrinsic.io.formats.exif import exif_bytes, exif_header, output_exif, parse_exif, parse_record, record_text
from fastintrinsic.io.formats.oiio import import_oiio, open_input, read_channels, unicode_name

# What renderers call the finished picture, with the likeliest first. A dot stands for any view layer's name.
_BEAUTY = (
    "", "composite.combined", "combined", ".combined", "beauty", ".beauty", "rgba", "rgb", "c", "final", "finalimage",
    ".finalimage", "image", "color",
)  # fmt: skip
_SHORT_NAMES = {"red": "r", "green": "g", "blue": "b", "alpha": "a"}
_NO_CONVERSION = "", "unknown", "data", "lin_rec709_scene", "lin_rec709_display"


class _Layer(NamedTuple):
    part: int
    colors: list[int]
    alpha: int | None


def open_exr(path: Path, name: str | None) -> Opened:
    with open_input(path) as source:
        specs = [source.spec(0)]
        while source.seek_subimage(len(specs), 0):
            specs.append(source.spec(len(specs)))
    layer = _choose(_layers(specs), name)
    spec = specs[layer.part]
    if spec.deep:
        raise ValueError("it holds deep pixels; flatten it first")
    check_size(spec.full_height, spec.full_width)

    def load() -> tuple[Array, Array | None]:
        wanted = layer.colors if layer.alpha is None else [*layer.colors, layer.alpha]
        with open_input(path, layer.part) as source:
            codes = _displayed(read_channels(source, min(wanted), max(wanted) + 1), spec)
        colors = codes if len(layer.colors) == codes.shape[2] and sorted(wanted) == wanted else None
        return (
            codes[..., np.subtract(layer.colors, min(wanted))] if colors is None else colors,
            None if layer.alpha is None else codes[..., layer.alpha - min(wanted)],
        )

    header = exif_header(parse_exif(base64.b64decode(spec.get_string_attribute("exifBase64"))))
    space = spec.get_string_attribute("colorInteropID") or specs[0].get_string_attribute("colorInteropID")
    record = parse_record(spec.get_string_attribute("ImageDescription"))
    header = dataclasses.replace(
        header,
        premultiplied=True,
        chromaticities=None if space.startswith("lin_rec709") else spec.getattribute("chromaticities"),
        color_space=None if space in _NO_CONVERSION else space,
        tags=dataclasses.replace(header.tags, floats=True, record=record),
    )
    return Opened(header, load)


def _layers(specs: list[Any]) -> dict[str, _Layer]:
    """The groups of channels that make a picture. A file's only channel is one, whatever its name."""
    layers: dict[str, _Layer] = {}
    for part, spec in enumerate(specs):
        groups: dict[str, dict[str, int]] = {}
        for index, channel in enumerate(spec.channelnames):
            prefix, _, last = channel.rpartition(".")
            groups.setdefault(prefix, {})[_SHORT_NAMES.get(last.lower(), last.lower())] = index
        for prefix, channels in groups.items():
            gray = "y" in channels and channels.keys().isdisjoint(("x", "ry"))  # not of a vector, nor beside chroma
            letters = "rgb" if channels.keys() >= set("rgb") else "y" if gray else ""
            colors = [channels[letter] for letter in letters] or ([0] if spec.nchannels == len(specs) == 1 else [])
            if colors:
                name = prefix or (spec.get_string_attribute("name") if len(specs) > 1 else "")
                alpha = channels.get("a")
                layers.setdefault(name, _Layer(part, colors, None if alpha in colors else alpha))
    return layers


def _choose(layers: dict[str, _Layer], name: str | None) -> _Layer:
    if not layers:
        raise ValueError("it has no channels named R, G and B, nor a Y that stands alone")
    if name in layers:
        return layers[name]
    if name is None:
        for beauty in _BEAUTY:
            found = [key for key in layers if beauty in (key.lower(), "." + key.lower().rpartition(".")[2])]
            if len(found) == 1:
                return layers[found[0]]
        if len(layers) == 1:
            return next(iter(layers.values()))
    problem = "none of its layers is clearly the picture" if name is None else f"it has no layer {name!r}"
    raise ValueError(f"{problem}; choose from {sorted(layers)} with read_image(path, layer=...)")


def _displayed(codes: Array, spec: Any) -> Array:
    """The display window: overscan is cut off, and what the data leaves out is zero."""
    top, left = spec.y - spec.full_y, spec.x - spec.full_x
    shape = spec.full_height, spec.full_width
    if (top, left) == (0, 0) and codes.shape[:2] == shape:
        return codes
    shown = np.zeros((*shape, codes.shape[2]), codes.dtype)
    codes, corner = codes[max(-top, 0) :, max(-left, 0) :], shown[max(top, 0) :, max(left, 0) :]
    common = tuple(slice(min(sizes)) for sizes in zip(codes.shape, corner.shape, strict=True))
    corner[common] = codes[common]
    return shown


def write_exr(path: Path, pixels: Array, tags: Tags, record: dict[str, Any] | None) -> None:
    oiio, pixels = import_oiio(), np.atleast_3d(pixels)
    height, width, channels = pixels.shape
    spec = oiio.ImageSpec(width, height, channels, "float")
    spec.channelnames = tuple(["Y", "YA", "RGB", "RGBA"][channels - 1])
    spec.alpha_channel = channels - 1 if channels % 2 == 0 else -1
    for name, value in _attributes(tags).items():
        spec[name] = value
    spec["compression"], spec["oiio:ColorSpace"], spec["ImageDescription"] = "zip:1", "lin_rec709", record_text(record)
    target = oiio.ImageOutput.create("exr")
    with unicode_name(path) as name:
        written = target.open(name, spec) and target.write_image(pixels) and target.close()
    if not written:
        raise OSError(f"could not write the EXR file: {target.geterror()}")
    with open_input(path) as source:  # closing does not report a full disk
        if source.read_scanline(height - 1, 0) is None:
            raise OSError(f"could not finish the EXR file: {source.geterror()}")


def _attributes(tags: Tags) -> dict[str, Any]:
    """EXR has no place for EXIF, so it goes under OpenImageIO's names, and whole for our own reader."""
    exif = output_exif(tags, None)
    if not exif:
        return {}
    attributes: dict[str, Any] = {"exifBase64": base64.b64encode(exif_bytes(exif)).decode()}
    named = {TAGS.get(code): value for code, value in exif.items() if isinstance(value, str)}
    named |= {f"Exif:{TAGS.get(code, code)}": value for code, value in exif.get_ifd(IFD.Exif).items()}
    named |= {f"GPS:{GPSTAGS.get(code, str(code))[3:]}": value for code, value in exif.get_ifd(IFD.GPSInfo).items()}
    for name, value in named.items():
        if isinstance(value, str):
            attributes[str(name)] = value.encode("latin-1").decode(errors="replace")
        elif isinstance(value, int) and value < 2**31:
            attributes[str(name)] = value
        elif isinstance(value, numbers.Real):
            attributes[str(name)] = float(value)
    if tags.dpi:
        attributes["xDensity"] = tags.dpi[0]
    return attributes
