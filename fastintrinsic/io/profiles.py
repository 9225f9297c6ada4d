"""From stored codes to linear light with sRGB primaries. Little CMS interprets ICC profiles."""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from fastintrinsic.checks import READY, Array
from fastintrinsic.io.formats.encoded import EncodedImage, Header
from fastintrinsic.io.formats.oiio import import_oiio
from fastintrinsic.io.transfer import BT709, LINEAR, PRIMARIES, SRGB, UNSPECIFIED, from_signal
from fastintrinsic.kernels.imaging.tones import apply_matrix, apply_table

Curve = int | float  # an H.273 code, or an exponent
_SPACES = {1: "gray", 3: "rgb", 4: "cmyk"}
_SAME = 1e-3  # a profile this close to sRGB is sRGB, rounded


def linear_light(stored: EncodedImage, linear: bool | None, threads: int) -> Array:
    """New (H, W, 1 or 3) float32 pixels. `linear` overrides the transfer curve but not the primaries."""
    header, codes, channels = stored.header, stored.codes, stored.codes.shape[2]
    integer = codes.dtype.kind == "u"
    # Editors leave an RGB profile on a picture that they turn grey, and the reverse. It says nothing then.
    fits = header.profile and header.profile[16:20].strip().lower().decode("latin-1") == _SPACES[channels]
    profile = header.profile if fits else None
    levels = header.levels
    if (header.premultiplied and stored.alpha is not None) or (profile and levels):
        codes, levels = _signal(codes, levels), None
    if header.premultiplied and stored.alpha is not None:
        alpha = unit_range(stored.alpha)[..., None]
        codes /= np.where(alpha > 0, alpha, 1)
    if header.color_space and (converted := _convert_named(codes, header)) is not None:
        return converted
    if profile is None:
        matrix = _tagged_matrix(header)
        curve = _tagged_curve(header, matrix, integer) if linear is None else LINEAR if linear else SRGB
    else:
        matrix, separable = _analyse(profile, channels)
        if separable and np.abs(_profile_table(profile, channels, 256) - _table(LINEAR, 256)).max() < _SAME / 10:
            linear = linear is not False
        if linear is None and not (separable and codes.dtype.kind == "u"):
            return _transform(unit_range(codes), profile)[..., : min(channels, 3)]
        if channels == 4:
            raise ValueError("linear= does not apply to a CMYK file with a profile")
        curve = LINEAR if linear else SRGB

    if codes.dtype.kind == "u":
        size = np.iinfo(codes.dtype).max + 1
        table = _profile_table(profile, channels, size) if profile and linear is None else _table(curve, size, levels)
        pixels = apply_table(np.require(codes, codes.dtype.newbyteorder("="), READY), table, threads)
    else:
        with np.errstate(over="ignore", invalid="ignore"):
            pixels = np.array(_decoded(codes.astype(np.float32, copy=False), curve), np.float32, order="C")
    if channels == 3 and not _is_srgb(matrix):
        apply_matrix(pixels, matrix, threads)
    return pixels


def unit_range(codes: Array) -> Array:
    """Codes as float32, with an integer type's largest as 1."""
    return codes.astype(np.float32) / np.float32(np.iinfo(codes.dtype).max if codes.dtype.kind == "u" else 1)


def _signal(codes: Array, levels: tuple[int, int] | None) -> Array:
    if levels is None:
        return unit_range(codes)
    return ((codes.astype(np.float32) - levels[0]) / (levels[1] - levels[0])).clip(0, 1)


def _decoded(signal: Array, curve: Curve) -> Array:
    if isinstance(curve, float):
        return np.maximum(signal, 0) ** curve
    return signal if curve == LINEAR else from_signal(signal, curve)


@functools.lru_cache(maxsize=8, typed=True)
def _table(curve: Curve, size: int, levels: tuple[int, int] | None = None) -> Array:
    signal = np.interp(np.arange(size), levels or (0, size - 1), (0, 1))
    return _decoded(signal, curve).astype(np.float32)


def _is_srgb(matrix: Array) -> bool:
    return bool(np.abs(matrix - np.eye(3)).max() <= _SAME)


def _tagged_curve(header: Header, matrix: Array, integer: bool) -> Curve:
    if header.cicp and header.cicp[1] != UNSPECIFIED:
        return int(header.cicp[1])
    if not integer:
        return LINEAR
    # Many programs write a gamma of 2.2 to mean sRGB.
    return SRGB if not header.gamma or (abs(header.gamma - 2.2) < 0.02 and _is_srgb(matrix)) else float(header.gamma)


def _tagged_matrix(header: Header) -> Array:
    chromaticities = PRIMARIES.get(header.cicp[0] if header.cicp else UNSPECIFIED) or header.chromaticities
    return to_srgb_primaries(tuple(chromaticities or PRIMARIES[BT709]))


def to_srgb_primaries(chromaticities: tuple[float, ...]) -> Array:
    """The matrix from linear RGB with these primaries, and this white, to sRGB's."""
    return np.eye(3) if chromaticities == PRIMARIES[BT709] else _analyse(linear_profile(chromaticities), 3)[0]


def _convert_named(codes: Array, header: Header) -> Array | None:
    """Convert by OpenColorIO's built-in spaces. None leaves a name that it lacks to the file's chromaticities."""
    oiio = import_oiio()
    source = oiio.ImageBuf(np.ascontiguousarray(np.broadcast_to(codes, (*codes.shape[:2], 3)), np.float32))
    converted = oiio.ImageBufAlgo.colorconvert(
        source, header.color_space, "lin_rec709_scene", colorconfig="ocio://default"
    )
    if not converted.geterror():
        return np.ascontiguousarray(converted.get_pixels("float")[..., : codes.shape[2]])
    if header.chromaticities is None:
        raise ValueError(f"its colour space {header.color_space!r} is not a standard one; export it as ACEScg")
    return None


@functools.lru_cache(maxsize=8)
def linear_profile(chromaticities: Sequence[float] = PRIMARIES[BT709]) -> bytes:
    return _rgb_profile(chromaticities, gamma=1.0)


def linear_gray_profile() -> bytes:
    import imagecodecs

    return imagecodecs.cms_profile("gray", gamma=1.0)


@functools.lru_cache(maxsize=8)
def encoded_profile(chromaticities: Sequence[float] | None, channels: int) -> bytes:
    """A profile with sRGB's curve: grey, or with these primaries, or for None sRGB itself."""
    import imagecodecs

    curve = _table(SRGB, 1024)
    if channels == 1:
        return imagecodecs.cms_profile("gray", transferfunction=curve)
    return _rgb_profile(chromaticities, transferfunction=curve) if chromaticities else imagecodecs.cms_profile("srgb")


def _rgb_profile(chromaticities: Sequence[float], **curve: Any) -> bytes:
    import imagecodecs

    red, green, blue, white = ([x, y, 1.0] for x, y in np.reshape(chromaticities, (4, 2)).tolist())
    try:
        return imagecodecs.cms_profile("rgb", whitepoint=white, primaries=red + green + blue, **curve)
    except RuntimeError as error:
        raise ValueError(f"its chromaticities {chromaticities} describe no colour space") from error


def _transform(encoded: Array, profile: bytes) -> Array:
    import imagecodecs

    channels = encoded.shape[2]
    values = np.ascontiguousarray(encoded * (100 if channels == 4 else 1), np.float32)  # ink is in percent
    try:
        return imagecodecs.cms_transform(
            values[..., 0] if channels == 1 else values,
            profile,
            linear_profile(),
            colorspace=_SPACES[channels],
            outcolorspace="rgb",
            outdtype=np.float32,
            intent=imagecodecs.CMS.INTENT.RELATIVE_COLORIMETRIC,
        )
    except (RuntimeError, ValueError) as error:
        raise ValueError(f"its ICC profile is damaged ({error}); remove or replace the profile") from error


@functools.lru_cache(maxsize=8)
def _analyse(profile: bytes, channels: int) -> tuple[Array, bool]:
    """A profile's primaries, and whether it is just one curve followed by them, so that a table will do."""
    if channels != 3:
        return np.eye(3), channels == 1
    matrix = _transform(np.eye(3)[None], profile)[0].T
    probes = np.random.default_rng(0).integers(256, size=(1, 64, 3))
    predicted = _profile_table(profile, 3, 256)[probes] @ matrix.T
    return matrix, bool(np.abs(predicted - _transform(probes / 255, profile)).max() < _SAME / 2)


@functools.lru_cache(maxsize=8)
def _profile_table(profile: bytes, channels: int, size: int) -> Array:
    ramp = np.repeat(np.linspace(0, 1, size)[None, :, None], channels, axis=2)
    table = np.ascontiguousarray(_transform(ramp, profile)[0, :, 1])
    return _table(SRGB, size) if np.abs(table - _table(SRGB, size)).max() < _SAME / 10 else table
