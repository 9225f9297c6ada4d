"""The steps that every method shares."""

import dataclasses
import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from fastintrinsic.checks import WHOLE, Array, PathLike
from fastintrinsic.io.painted import as_mask
from fastintrinsic.io.read import ImageLike
from fastintrinsic.kernels.imaging.enlarge import Enlarged, FullShading, samples_of
from fastintrinsic.kernels.imaging.layers import compose
from fastintrinsic.kernels.imaging.percentile import percentile
from fastintrinsic.kernels.imaging.pyramid import fill_outside, weighted
from fastintrinsic.kernels.imaging.resample import interpolate
from fastintrinsic.kernels.imaging.tint import tinted
from fastintrinsic.kernels.runtime.threads import thread_count
from fastintrinsic.method_names import DEFAULT_METHOD, METHOD_NAMES, settings_class
from fastintrinsic.methods.base import Evidence, Method, WorkingImage
from fastintrinsic.pipeline.close_up import box_around, maps_on_canvas
from fastintrinsic.pipeline.full_image import FullImage, largest_channel
from fastintrinsic.pipeline.hints import Hints, apply_hints
from fastintrinsic.pipeline.result import Decomposition
from fastintrinsic.pipeline.shading import integrate_evidence, judge
from fastintrinsic.pipeline.tiling import blend_ends, middle_maps, with_margins
from fastintrinsic.pipeline.tint import add_tint, neutralise

METHODS: dict[str, type[Method]] = {name: settings_class(name) for name in METHOD_NAMES}
WHITE_PERCENTILE, WHITE = 99, 0.9


@dataclass(frozen=True, eq=False)
class Options:
    """The checked choices behind a decomposition."""

    method: Method
    shading: str
    tileable: bool
    hints: Hints | None

    @classmethod
    def of(cls, method: str | Method, shading: str | None, tileable: bool, hints: Hints | None) -> Self:
        if not isinstance(method, str | Method):
            raise TypeError(f"method must be a name or a settings object such as Tappen(), not {method!r}")
        if isinstance(method, str) and method not in METHODS:
            raise ValueError(f"unknown method {method!r}; choose from {', '.join(METHODS)}")
        if shading not in ("gray", "color", None):
            raise ValueError(f'shading must be "gray" or "color", not {shading!r}')
        if not isinstance(hints, Hints | None):
            raise TypeError(f"hints must be a Hints, not {type(hints).__name__}")
        settings = METHODS[method]() if isinstance(method, str) else method
        return cls(settings, shading or settings.default_shading, bool(tileable), hints)

    def framed(self, frame: FullImage) -> FullImage:
        """The frame with the box that the method is to be shown."""
        if frame.mask is None or self.tileable or not self.method.crops:
            return frame
        return dataclasses.replace(frame, box=box_around(frame.mask))


def decompose(
    image: ImageLike,
    *,
    method: str | Method = DEFAULT_METHOD,
    mask: ArrayLike | PathLike | None = None,
    linear: bool | None = None,
    shading: str | None = None,
    tileable: bool = False,
    hints: Hints | None = None,
    threads: int | None = None,
) -> Decomposition:
    """Split a picture into reflectance and shading, which multiply back to it.

    `image` is a path, an `Image`, a Pillow image, or an array of shape (H, W) or (H, W, 1, 3 or 4).
    Unsigned integers are sRGB. A float array needs `linear=True` or `linear=False`.

    `method` is "network", "boosted", "tappen" or "retinex", or a `Network`, `Boosted`, `Tappen` or `Retinex` with
    settings. Only pixels where `mask`, an array or a file, is true and alpha is above 0 are used. `shading="color"`
    also estimates the light's colour, which the network does by default; "gray" gives equal channels, as the other
    methods do by default. `tileable` wraps the borders. `hints` are strokes that correct the result.

    Glass and mirrors are not modelled, and end up in either layer.

    >>> photo = np.random.default_rng(0).integers(256, size=(32, 48, 3), dtype=np.uint8)
    >>> result = decompose(photo)
    >>> np.allclose(result.reflectance * result.shading, result.image, atol=1e-5)
    True
    """
    options, threads = Options.of(method, shading, tileable, hints), thread_count(threads)
    frame = FullImage.of(image, as_mask(mask), linear, threads)
    explain = functools.partial(_explain, frame, options, threads)
    return layers(frame, *full_shading(frame, options, threads), threads, explain)


def full_shading(frame: FullImage, options: Options, threads: int) -> tuple[FullShading, float]:
    """Log shading at the frame's size, and its `white_scale`."""
    frame = options.framed(frame)
    picture = frame.picture_for(options.method, threads)
    log_shading = at_full_size(estimate(frame, picture, options, threads), frame, picture, options, threads)
    return log_shading, white_scale(frame, log_shading, threads)


def estimate(frame: FullImage, picture: WorkingImage, options: Options, threads: int) -> Array:
    """Planes of log shading at the picture's size: one, or three for coloured light."""
    if options.hints is not None:
        options.hints.check_shape(frame.shape)
    colored = options.shading == "color" and frame.pixels.shape[2] == 3
    shown, wrap, margins = _posed(picture, options)
    planes = _solved(options.method, shown, wrap, colored, threads)
    if margins is not None:
        planes = blend_ends(planes, margins)
    if len(planes) == 3:
        neutralise(planes, picture.inside)
    elif colored:
        planes = add_tint(planes[0], picture)
    if options.hints is None:
        return planes
    return apply_hints(planes, picture, options.hints.cropped(frame.box), frame.shown_mask, options.tileable, threads)


def _posed(picture: WorkingImage, options: Options) -> tuple[WorkingImage, bool, tuple[int, int] | None]:
    """The picture that the method is given, whether its solve wraps, and any margins that are to be blended instead."""
    if options.tileable and options.method.blends_tiles:
        larger, margins = with_margins(picture, options.method.margin)
        return larger, False, margins
    return picture, options.tileable, None


def _solved(method: Method, picture: WorkingImage, tileable: bool, colored: bool, threads: int) -> Array:
    evidence = judge(method, picture, tileable, False, threads)
    log_shading = integrate_evidence(evidence, threads)
    if evidence.tint is None or not colored:
        return log_shading[None]
    return tinted(log_shading, interpolate(evidence.tint, log_shading.shape, threads), threads)


def at_full_size(
    log_shading: Array, frame: FullImage, picture: WorkingImage, options: Options, threads: int
) -> FullShading:
    if log_shading.shape[1:] == frame.shape:
        return log_shading
    if picture.mask is not None:
        log_shading = fill_outside(weighted(log_shading, picture.mask), threads)
    return Enlarged(log_shading, picture.brightness, frame.pixels, frame.peak, options.tileable, frame.box, threads)


def white_scale(frame: FullImage, log_shading: FullShading, threads: int = 1) -> float:
    """The factor on `exp(log_shading)` that puts reflectance's high percentile at WHITE."""
    if not len(frame.samples):
        return 1.0
    shading = np.exp(samples_of(log_shading, frame.samples, frame.sampled, threads).T, dtype=np.float64)
    return percentile(largest_channel(frame.sampled / shading), WHITE_PERCENTILE) / WHITE


def layers(
    frame: FullImage,
    log_shading: FullShading,
    scale: float,
    threads: int,
    explain: Callable[[], Evidence] | None = None,
    adjust: Callable[..., None] | None = None,
    in_place: bool = False,
) -> Decomposition:
    arrays = *compose(frame.pixels, log_shading, scale, frame.mask, threads, adjust, in_place), frame.pixels
    reflectance, shading, image = (array[..., 0] if array.shape[2] == 1 else array for array in arrays)
    return Decomposition(reflectance, shading, image, frame.alpha, frame.mask, explain, tags=frame.tags)


def _explain(frame: FullImage, options: Options, threads: int) -> Evidence:
    frame = options.framed(frame)
    shown, wrap, margins = _posed(frame.picture_for(options.method, threads), options)
    evidence = judge(options.method, shown, wrap, True, threads)
    maps = evidence.maps if margins is None else middle_maps(evidence.maps, margins)
    maps = maps if frame.box == WHOLE else maps_on_canvas(maps, frame.box, shown.inside.shape, frame.shape)
    return dataclasses.replace(evidence, maps=maps)
