"""The sRGB transfer curve, and the picture type that the rest of the package shares."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from fastintrinsic.checks import READY, Array, real_array
from fastintrinsic.kernels.runtime.threads import thread_count

MAX_PIXELS = 450_000_000
LUMINANCE = np.array([0.2126, 0.7152, 0.0722], np.float32)
# Past these, a value is no display's white or wide-gamut colour, nor the overshoot of resampling one.
HDR_LUMINANCE, HDR_CHANNEL = 1.25, 2.25


@dataclass(frozen=True)
class Tags:
    """What a file says besides its pixels, to be written into the files that are made from it."""

    exif: bytes | None = None  # upright, and without the thumbnail or anything about the old encoding
    dpi: tuple[float, float] | None = None  # across and down
    geotiff: tuple[tuple[int, int, int, Any], ...] = ()  # each tag's code, type, count and value
    floats: bool = False  # it has no white: it holds floats, PQ or HLG
    tiff: bool = False
    record: dict[str, Any] | None = None  # what we noted in the file, if it is one of ours; not passed on

    @property
    def format(self) -> str:
        """The output format that holds what the file held."""
        return "tif" if self.geotiff or (self.tiff and self.floats) else "exr" if self.floats else "png"


@dataclass(frozen=True, eq=False)
class Image:
    """A picture in linear light with sRGB primaries.

    `pixels` is float32, (H, W) or (H, W, 3), and may be negative or above 1. `alpha` is None or (H, W)
    from 0 to 1, and is not multiplied in. `jpeg` records that the picture came from a JPEG file, and `tags` holds
    the file's EXIF, resolution and GeoTIFF tags. `np.asarray` gives the pixels.
    """

    pixels: Array
    alpha: Array | None = None
    jpeg: bool = field(default=False, kw_only=True)
    tags: Tags = field(default=Tags(), kw_only=True, repr=False)

    def __post_init__(self) -> None:
        pixels = np.asarray(self.pixels)
        if pixels.dtype.kind != "f":
            raise TypeError(
                f"an Image holds linear floats, not {pixels.dtype}; pass integer arrays to decompose directly"
            )
        if pixels.ndim < 2 or pixels.shape[2:] not in ((), (1,), (3,)) or pixels.size == 0:
            raise ValueError(f"pixels must have shape (H, W) or (H, W, 3), not {pixels.shape}; give alpha separately")
        check_size(*pixels.shape[:2])
        if pixels.shape[2:] == (1,):
            pixels = pixels[..., 0]
        with np.errstate(over="ignore"):
            object.__setattr__(self, "pixels", np.require(pixels, np.float32, READY))
        if self.alpha is not None:
            alpha = real_array("alpha", self.alpha, pixels.shape[:2]).astype(np.float32, copy=False)
            if alpha.min() < 0 or alpha.max() > 1:
                raise ValueError("alpha must lie between 0 and 1")
            object.__setattr__(self, "alpha", alpha)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> Array:
        return np.array(self.pixels, dtype, copy=copy)


def check_size(height: int, width: int) -> None:
    if height * width > MAX_PIXELS:
        raise ValueError(f"{width}x{height} pixels is too large: the limit is {MAX_PIXELS // 10**6} megapixels")


def is_hdr(pixels: Array) -> bool:
    """Whether (H, W) or (H, W, 1 or 3) linear pixels hold light that is brighter than a display's white."""
    brightest = pixels.max()
    if HDR_LUMINANCE < brightest <= HDR_CHANNEL and pixels.shape[2:] == (3,):
        brightest = (pixels @ LUMINANCE).max()
    return bool(brightest > HDR_LUMINANCE)


def from_srgb(encoded: ArrayLike) -> Array:
    """sRGB's tone scale, from 0 to 1, as linear light."""
    encoded = np.asarray(encoded)
    return np.where(encoded <= 0.04045, encoded / 12.92, ((np.maximum(encoded, 0) + 0.055) / 1.055) ** 2.4)


def to_srgb(linear: ArrayLike, *, threads: int | None = None) -> Array:
    """Linear floats or an `Image` as 8-bit sRGB, clipped, for display."""
    from fastintrinsic.kernels.imaging.tones import encode_srgb  # so that a file can be decoded before Numba loads

    linear = np.asarray(linear)
    if linear.dtype.kind != "f":
        raise TypeError(f"to_srgb takes linear floats, not {linear.dtype}")
    if linear.size == 0:
        return np.zeros(linear.shape, np.uint8)
    rows = np.require(linear, np.float32, READY).reshape(len(np.atleast_2d(linear)), -1)
    return encode_srgb(rows, 1, np.uint8, thread_count(threads)).reshape(linear.shape)
