"""From stored codes to linear light with sRGB primaries. Little CMS interprets ICC profiles."""

import functools
from collections.abc import Sequence

import numpy as np

from fastintrinsic.checks import READY, Array
from fastintrinsic.color import from_srgb
from fastintrinsic.io.decode import Stored
from fastintrinsic.kernels.imaging.tones import apply_matrix, apply_table

_D65 = (0.3127, 0.3290)
_SRGB = (0.64, 0.33, 0.30, 0.60, 0.15, 0.06, *_D65)
_CICP_PRIMARIES = {
    9: (0.708, 0.292, 0.170, 0.797, 0.131, 0.046, *_D65),
    12: (0.68, 0.32, 0.265, 0.69, 0.15, 0.06, *_D65),
}
_CICP_LINEAR, _CICP_HDR = 8, (16, 18)
_SPACES = {1: "gray", 3: "rgb", 4: "cmyk"}
_SAME = 1e-3  # a profile this close to sRGB is sRGB, rounded


def linear_light(stored: Stored, linear: bool | None, threads: int) -> Array:
    """New (H, W, 1 or 3) float32 pixels. `linear` overrides the transfer curve but not the primaries."""
    codes, channels = stored.codes, stored.codes.shape[2]
    integer = stored.codes.dtype.kind == "u"
    if stored.premultiplied and stored.alpha is not None:
        alpha = unit_range(stored.alpha)[..., None]
        codes = unit_range(codes) / np.where(alpha > 0, alpha, 1)
    # Editors leave an RGB profile on a picture that they turn grey, and the reverse. It says nothing then.
    profile = (
        stored.profile
        if stored.profile and stored.profile[16:20].strip().lower().decode("latin-1") == _SPACES[channels]
        else None
    )
    if profile is None:
        matrix = _tagged_matrix(stored)
        gamma = _tagged_gamma(stored, integer) if linear is None else (1.0 if linear else None)
    else:
        matrix, separable = _analyse(profile, channels)
        if separable and np.abs(_profile_table(profile, channels, 256) - _table(1.0, 256)).max() < _SAME / 10:
            linear = linear is not False
        if linear is None and not (separable and codes.dtype.kind == "u"):
            return _transform(unit_range(codes), profile)[..., : min(channels, 3)]
        if channels == 4:
            raise ValueError("linear= does not apply to a CMYK file with a profile")
        gamma = 1.0 if linear else None

    if codes.dtype.kind == "u":
        size = np.iinfo(codes.dtype).max + 1
        table = _profile_table(profile, channels, size) if profile and linear is None else _table(gamma, size)
        pixels = apply_table(np.require(codes, codes.dtype.newbyteorder("="), READY), table, threads)
    else:
        with np.errstate(over="ignore", invalid="ignore"):
            pixels = np.array(_curve(codes.astype(np.float32, copy=False), gamma), np.float32, order="C")
    if channels == 3 and np.abs(matrix - np.eye(3)).max() > _SAME:
        apply_matrix(pixels, matrix, threads)
    return pixels


def unit_range(codes: Array) -> Array:
    """Codes as float32, with an integer type's largest as 1."""
    return codes.astype(np.float32) / np.float32(np.iinfo(codes.dtype).max if codes.dtype.kind == "u" else 1)


def _curve(encoded: Array, gamma: float | None) -> Array:
    return from_srgb(encoded) if gamma is None else encoded if gamma == 1 else np.maximum(encoded, 0) ** gamma


@functools.lru_cache(maxsize=8)
def _table(gamma: float | None, size: int) -> Array:
    return _curve(np.linspace(0, 1, size), gamma).astype(np.float32)


def _tagged_gamma(stored: Stored, integer: bool) -> float | None:
    """The exponent of the transfer curve, or None for sRGB's."""
    transfer = stored.cicp[1] if stored.cicp else None
    if transfer in _CICP_HDR:
        raise ValueError("the PQ and HLG transfer curves are not supported; export the picture as EXR")
    if transfer == _CICP_LINEAR or not integer:
        return 1.0
    # Many programs write a gamma of 2.2 to mean sRGB.
    return None if not stored.gamma or abs(stored.gamma - 2.2) < 0.02 else stored.gamma


def _tagged_matrix(stored: Stored) -> Array:
    chromaticities = stored.chromaticities or _CICP_PRIMARIES.get(stored.cicp[0] if stored.cicp else 0)
    return np.eye(3) if chromaticities is None else _analyse(linear_profile(tuple(chromaticities)), 3)[0]


@functools.lru_cache(maxsize=8)
def linear_profile(chromaticities: Sequence[float] = _SRGB) -> bytes:
    import imagecodecs

    red, green, blue, white = ([x, y, 1.0] for x, y in np.reshape(chromaticities, (4, 2)).tolist())
    return imagecodecs.cms_profile("rgb", whitepoint=white, primaries=red + green + blue, gamma=1.0)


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
    return _table(None, size) if np.abs(table - _table(None, size)).max() < _SAME / 10 else table
