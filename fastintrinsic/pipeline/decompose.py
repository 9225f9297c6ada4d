"""The steps that every method shares."""

import dataclasses
import functools
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from fastintrinsic.checks import Array, PathLike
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
from fastintrinsic.methods.base import Evidence, Maps, Method, WorkingImage
from fastintrinsic.pipeline.close_up import canvas_size, close_up, maps_on_canvas, on_canvas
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

    @property
    def crops(self) -> bool:
        return self.method.crops and not self.tileable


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
    picture = working_picture(frame, options, threads)
    log_shading = at_full_size(estimate(frame, picture, options, threads), frame, picture, options, threads)
    return log_shading, white_scale(frame, log_shading, threads)


def working_picture(frame: FullImage, options: Options, threads: int, otherwise: int | None = None) -> WorkingImage:
    """The picture at the method's working size or, if it sets none, at up to `otherwise` pixels."""
    if options.crops and frame.mask is not None:
        return frame.picture(canvas_size(frame.mask, options.method) or otherwise, threads)
    return frame.picture(options.method.working_size(math.prod(frame.shape)) or otherwise, threads)


def estimate(frame: FullImage, picture: WorkingImage, options: Options, threads: int) -> Array:
    """Planes of log shading at the picture's size: one, or three for coloured light."""
    if options.hints is not None:
        options.hints.check_shape(frame.shape)
    colored = options.shading == "color" and frame.pixels.shape[2] == 3
    pose = _posed(picture, options)
    planes = pose.planes_back(_solved(options.method, pose.picture, pose.wraps, colored, threads))
    if len(planes) == 3:
        neutralise(planes, picture.inside)
    elif colored:
        planes = add_tint(planes[0], picture)
    if options.hints is None:
        return planes
    return apply_hints(planes, picture, options.hints, frame.mask, options.tileable, threads)


class _Pose(NamedTuple):
    """The picture that a method is given, and how its answers are brought back to the working picture."""

    picture: WorkingImage
    wraps: bool
    planes_back: Callable[[Array], Array] = lambda planes: planes
    maps_back: Callable[[Maps], Maps] = lambda maps: maps


def _posed(picture: WorkingImage, options: Options) -> _Pose:
    if options.tileable and options.method.blends_tiles:
        larger, margins = with_margins(picture, options.method.margin)
        return _Pose(larger, False, lambda planes: blend_ends(planes, margins), lambda maps: middle_maps(maps, margins))
    if options.crops:
        box, borders = close_up(picture)
        return _Pose(box, False, lambda planes: on_canvas(planes, borders), lambda maps: maps_on_canvas(maps, borders))
    return _Pose(picture, options.tileable)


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
    return Enlarged(log_shading, picture.brightness, frame.pixels, frame.peak, options.tileable, threads)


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
    pose = _posed(working_picture(frame, options, threads), options)
    evidence = judge(options.method, pose.picture, pose.wraps, True, threads)
    return dataclasses.replace(evidence, maps=pose.maps_back(evidence.maps))
