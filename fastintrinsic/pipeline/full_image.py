"""The checked input at full size, and the picture that a method works on."""

import functools
import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from fastintrinsic.checks import WHOLE, Array, Box, boolean_mask
from fastintrinsic.color import Tags
from fastintrinsic.io.read import ImageLike, as_image
from fastintrinsic.kernels.imaging.percentile import percentile
from fastintrinsic.kernels.imaging.pyramid import fill_outside
from fastintrinsic.kernels.imaging.resample import shrink
from fastintrinsic.kernels.imaging.tones import LARGEST, clamp
from fastintrinsic.methods.base import Method, WorkingImage

PEAK_PERCENTILE = 99
SAMPLES = 8192  # pixels behind each percentile


@dataclass(frozen=True, eq=False)
class FullImage:
    """The input at full size, checked, with its mask. `peak` is the 99th percentile of its largest channel."""

    pixels: Array  # (H, W, 1 or 3) linear float32, finite and not negative
    mask: Array | None
    alpha: Array | None
    jpeg: bool
    samples: Array  # flat indices of pixels that are inside the mask and not black
    sampled: Array  # their values
    peak: float
    tags: Tags
    box: Box = WHOLE  # the part that a method is shown

    @classmethod
    def of(cls, image: ImageLike, mask: ArrayLike | None, linear: bool | None, threads: int) -> Self:
        source = as_image(image, linear, threads)
        given = source.pixels.reshape(*source.pixels.shape[:2], -1)
        inside = None if mask is None else boolean_mask(mask, given.shape[:2])
        if source.alpha is not None:
            inside = source.alpha > 0 if inside is None else inside & (source.alpha > 0)
            if not inside.any():
                raise ValueError("nothing is left to decompose: the mask is empty once alpha = 0 is taken out")
        if inside is not None and inside.all():
            inside = None
        alpha = None if source.alpha is None else source.alpha.copy()  # a result shares nothing with its input
        pixels = np.empty_like(given) if source is image else given  # the caller's own stays as it is
        # Plain codes come from a table of finite values that are not negative.
        plain = isinstance(image, np.ndarray) and image.dtype.kind == "u"
        if not plain and not clamp(given, inside, pixels, threads):
            raise ValueError(
                f"the image contains NaN, infinity or values past {LARGEST:g}; replace them, or mask them out"
            )
        return cls.checked(pixels, inside, alpha, source.jpeg, source.tags)

    @classmethod
    def checked(
        cls,
        pixels: Array,
        inside: Array | None,
        alpha: Array | None = None,
        jpeg: bool = False,
        tags: Tags | None = None,
    ) -> Self:
        """From pixels and a mask that are known to be fit, which are not copied."""
        samples = _sample(pixels, inside)
        sampled = pixels.reshape(-1, pixels.shape[2]).take(samples, axis=0)
        peak = percentile(largest_channel(sampled), PEAK_PERCENTILE) if len(samples) else 1.0
        return cls(pixels, inside, alpha, jpeg, samples, sampled, max(peak, 1 / LARGEST), tags or Tags())

    @property
    def shape(self) -> tuple[int, int]:
        return self.pixels.shape[0], self.pixels.shape[1]

    @property
    def shown_mask(self) -> Array | None:
        return None if self.mask is None else np.ascontiguousarray(self.mask[self.box])

    def picture_for(self, method: Method, threads: int, otherwise: int | None = None) -> WorkingImage:
        """The picture at the method's working size or, if it sets none, at up to `otherwise` pixels."""
        return self.picture(method.working_size(self.pixels[*self.box, 0].size) or otherwise, threads)

    def picture(self, most_pixels: int | None, threads: int) -> WorkingImage:
        """The box divided by `peak`, and shrunk if it has more than `most_pixels`."""
        height, width = self.pixels[self.box].shape[:2]
        scale = math.sqrt(min(1, (most_pixels or math.inf) / (height * width)))
        shape = max(1, round(height * scale)), max(1, round(width * scale))
        planes = shrink(self.pixels, self.mask, self.peak, shape, threads, self.box)
        if self.mask is None:
            return WorkingImage(planes, None, self.jpeg)
        return WorkingImage(fill_outside(planes, threads), planes[-1] > 0, self.jpeg)


def largest_channel(pixels: Array) -> Array:
    return np.maximum(np.maximum(pixels[..., 0], pixels[..., -1]), pixels[..., pixels.shape[-1] // 2])


@functools.lru_cache(maxsize=4)
def _spread(count: int) -> Array:
    """All of `count` indices if they are few, else one from each of SAMPLES stretches, in no pattern of rows."""
    if count <= 2 * SAMPLES:
        return np.arange(count)
    steps = np.arange(SAMPLES)
    offsets = steps * 0.6180339887498949
    return ((steps + offsets - np.floor(offsets)) * (count / SAMPLES)).astype(np.intp)


def _sample(pixels: Array, mask: Array | None) -> Array:
    flat = pixels.reshape(-1, pixels.shape[2])

    inside = np.broadcast_to(True, len(flat)) if mask is None else mask.ravel()
    tried = _spread(len(flat))
    samples = tried[(largest_channel(flat.take(tried, axis=0)) > 0) & inside[tried]]
    if 4 * len(samples) < len(tried):
        samples = np.flatnonzero((largest_channel(flat) > 0) & inside)
        samples = samples[_spread(len(samples))]
    return samples
