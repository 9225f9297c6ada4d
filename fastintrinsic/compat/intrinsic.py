"""The benchmark's methods, scores and loaders. Images are linear, from 0 to about 255.

Every method returns `(shading, refl)`: grey, float64, and of free scale.
"""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fastintrinsic import metrics
from fastintrinsic.checks import Array, PathLike, boolean_mask, real_array
from fastintrinsic.compat.poisson import fit
from fastintrinsic.io.datasets import MIT_COLOR_THRESHOLDS, MIT_THRESHOLDS
from fastintrinsic.io.read import read_codes
from fastintrinsic.kernels.imaging.retinex import log_planes, threshold_derivatives
from fastintrinsic.kernels.runtime.threads import thread_count
from fastintrinsic.methods.weiss import median_derivatives

Layers = tuple[Array, Array]
_BLACK = 3.0
_CONDITIONS = ("mask", "original", "diffuse", "shading", "reflectance", "specular")


def retinex(image: ArrayLike, mask: ArrayLike, threshold: float, L1: bool = False) -> Layers:
    """Log differences above `threshold` are reflectance. Both layers are 0 outside the mask."""
    gray = _checked("image", image, (None, None))
    return _masked(np.maximum(gray, _BLACK), _retinex(gray[None], mask, threshold, 0, L1), mask)


def color_retinex(
    image: ArrayLike, mask: ArrayLike, threshold_gray: float, threshold_color: float, L1: bool = False
) -> Layers:
    """Large log differences of brightness or of chromaticity are reflectance."""
    planes = np.moveaxis(_checked("image", image, (None, None, 3)), 2, 0).astype(np.float32, order="C")
    refl = _retinex(planes, mask, threshold_gray, threshold_color, L1)
    return np.maximum(planes, _BLACK, out=planes).sum(axis=0) / (3 * refl), refl


def weiss(image: ArrayLike, multi_images: ArrayLike, mask: ArrayLike, L1: bool = False) -> Layers:
    """Reflectance from the median log differences of (H, W, T) `multi_images`."""
    return weiss_retinex(image, multi_images, mask, 0, L1)


def weiss_retinex(
    image: ArrayLike, multi_images: ArrayLike, mask: ArrayLike, threshold: float, L1: bool = False
) -> Layers:
    """`weiss`, keeping only the medians above `threshold`."""
    gray = _checked("image", image, (None, None))
    frames = np.moveaxis(_checked("multi_images", multi_images, (*gray.shape, None)), 2, 0)

    def logs(start: int, stop: int) -> Array:
        return np.log(np.maximum(frames[:, start : stop + 1], _BLACK), order="C")

    medians = median_derivatives(logs, frames.shape, frames.dtype.type, threshold, thread_count(None))
    return _masked(gray, np.exp(fit(*medians, mask, None, L1), dtype=np.float64), mask)


def project_gray(i_y: ArrayLike) -> Array:
    return np.repeat(np.asarray(i_y, np.float64).mean(axis=2, keepdims=True), 3, axis=2)


def project_chromaticity(i_y: ArrayLike) -> Array:
    return np.asarray(i_y) - project_gray(i_y)


def ssq_error(correct: ArrayLike, estimate: ArrayLike, mask: ArrayLike) -> float:
    return metrics.scaled_error(*_comparable(correct, estimate, mask))


def local_error(correct: ArrayLike, estimate: ArrayLike, mask: ArrayLike, window_size: int, window_shift: int) -> float:
    return metrics.local_error(*_comparable(correct, estimate, mask), int(window_size), int(window_shift))


def score_image(
    true_shading: ArrayLike,
    true_refl: ArrayLike,
    estimate_shading: ArrayLike,
    estimate_refl: ArrayLike,
    mask: ArrayLike,
    window_size: int = 20,
) -> float:
    """LMSE."""
    pairs = (true_shading, estimate_shading), (true_refl, estimate_refl)
    return sum(local_error(*pair, mask, window_size, window_size // 2) for pair in pairs) / 2


def load_png(fname: PathLike) -> Array:
    """A file's raw codes over 255."""
    codes = read_codes(fname).codes
    return (codes[..., 0] if codes.shape[2] == 1 else codes) / 255


def load_object(tag: str, condition: str) -> Array:
    """One picture of an object, from `data/TAG/` under the current folder."""
    if condition not in _CONDITIONS:
        raise ValueError(f"condition must be one of {', '.join(_CONDITIONS)}, not {condition!r}")
    image = load_png(Path("data", tag, f"{condition}.png"))
    return image > 0 if condition == "mask" else image


load_object_helper = load_object


def load_multiple(tag: str) -> Array:
    """An object under ten lights, as (H, W, 3, 10)."""
    return np.stack([load_png(Path("data", tag, f"light{k:02d}.png")) for k in range(1, 11)], axis=-1)


class _Estimator:
    @staticmethod
    def get_input(tag: str) -> tuple[Array, ...]:
        return load_object(tag, "diffuse").mean(axis=2), load_object(tag, "mask")


class BaselineEstimator(_Estimator):
    def __init__(self, mode: str, L1: bool = False) -> None:
        if mode not in ("shading", "refl"):
            raise ValueError(f'mode must be "shading" or "refl", not {mode!r}')
        self.mode = mode

    def estimate_shading_refl(self, image: ArrayLike, mask: ArrayLike, L1: bool = False) -> Layers:
        everything, nothing = np.array(image, np.float64), np.array(mask, np.float64)
        return (everything, nothing) if self.mode == "shading" else (nothing, everything)

    @staticmethod
    def param_choices() -> list[dict[str, Any]]:
        return [{"mode": mode} for mode in ("shading", "refl")]


class GrayscaleRetinexEstimator(_Estimator):
    def __init__(self, threshold: float, L1: bool = False) -> None:
        self.threshold = threshold

    def estimate_shading_refl(self, image: ArrayLike, mask: ArrayLike, L1: bool = False) -> Layers:
        return retinex(image, mask, self.threshold, L1)

    @staticmethod
    def param_choices() -> list[dict[str, Any]]:
        return [{"threshold": threshold} for threshold in MIT_THRESHOLDS]


class ColorRetinexEstimator:
    def __init__(self, threshold_gray: float, threshold_color: float, L1: bool = False) -> None:
        self.threshold_gray, self.threshold_color = threshold_gray, threshold_color

    def estimate_shading_refl(self, image: ArrayLike, mask: ArrayLike, L1: bool = False) -> Layers:
        return color_retinex(image, mask, self.threshold_gray, self.threshold_color, L1)

    @staticmethod
    def get_input(tag: str) -> tuple[Array, ...]:
        return load_object(tag, "diffuse"), load_object(tag, "mask")

    @staticmethod
    def param_choices() -> list[dict[str, Any]]:
        return [{"threshold_gray": gray, "threshold_color": color} for gray, color in MIT_COLOR_THRESHOLDS]


class WeissRetinexEstimator:
    def __init__(self, threshold: float = 0.1, L1: bool = False) -> None:
        self.threshold = threshold

    def estimate_shading_refl(
        self, image: ArrayLike, multi_images: ArrayLike, mask: ArrayLike, L1: bool = False
    ) -> Layers:
        return weiss_retinex(image, multi_images, mask, self.threshold, L1)

    @staticmethod
    def get_input(tag: str) -> tuple[Array, ...]:
        image, mask = _Estimator.get_input(tag)
        return image, load_multiple(tag).mean(axis=2), mask

    param_choices = staticmethod(GrayscaleRetinexEstimator.param_choices)


class WeissEstimator(WeissRetinexEstimator):
    def __init__(self, L1: bool = False) -> None:
        super().__init__(0)

    @staticmethod
    def param_choices() -> list[dict[str, Any]]:
        return [{}]


def _checked(name: str, image: ArrayLike, shape: tuple[int | None, ...]) -> Array:
    array = real_array(name, image, shape, finite=False)
    if array.size == 0:
        raise ValueError(f"{name} is empty")
    largest = array.max()
    if not largest < 1e30:
        raise ValueError(f"{name} contains NaN or infinity")
    if 0 < largest <= 1:
        raise ValueError(
            f"{name} runs from 0 to 1, but these methods need a scale of about 0 to 255; multiply it by 255"
        )
    return array


def _retinex(planes: Array, mask: ArrayLike, gray: float, color: float, L1: bool) -> Array:
    threads = thread_count(None)
    logs = log_planes(planes.astype(np.float32, copy=False), _BLACK, threads)
    log_refl = fit(*threshold_derivatives(logs, gray, color, True, threads), mask, None, L1)
    return np.exp(log_refl).astype(np.float64)


def _masked(image: Array, refl: Array, mask: ArrayLike) -> Layers:
    inside = boolean_mask(mask, image.shape)
    return image / refl * inside, refl * inside


def _comparable(correct: ArrayLike, estimate: ArrayLike, mask: ArrayLike) -> tuple[Array, Array, Array]:
    shape = np.shape(correct)[:2]
    named = {"correct": correct, "estimate": estimate, "mask": mask}
    first, second, third = (real_array(*entry, shape, finite=False).astype(np.float64) for entry in named.items())
    return first, second, third
