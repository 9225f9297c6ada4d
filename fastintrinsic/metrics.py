"""Error measures for intrinsic images. Lower is better."""

import json
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fastintrinsic.checks import Array, PathLike, boolean_mask, real_array, whole_number

__all__ = ["lmse", "si_mse", "whdr"]
NO_ENERGY = 1e-5  # the benchmark gives a window with less than this a scale of 0


def lmse(
    *,
    true_reflectance: ArrayLike,
    true_shading: ArrayLike,
    reflectance: ArrayLike,
    shading: ArrayLike,
    mask: ArrayLike | None = None,
    window: int = 20,
) -> float:
    """The MIT benchmark's local mean squared error (Grosse et al. 2009), on channel means.

    Each half-overlapping window gets its own best scale. The error is taken over the truth's energy, and
    averaged over the two layers. The result does not depend on the scale of any layer.
    """
    whole_number("window", window, 2)

    def error(truth: Array, estimate: Array, inside: Array) -> float:
        if min(truth.shape) < window:
            raise ValueError(f"LMSE needs an image of at least {window}x{window} pixels")
        return local_error(truth, estimate, inside, window, window // 2)

    return _both_layers(error, true_reflectance, true_shading, reflectance, shading, mask)


def si_mse(
    *,
    true_reflectance: ArrayLike,
    true_shading: ArrayLike,
    reflectance: ArrayLike,
    shading: ArrayLike,
    mask: ArrayLike | None = None,
) -> float:
    """Like `lmse` with one scale for the whole image, so that it also sees slow drift."""

    def error(truth: Array, estimate: Array, inside: Array) -> float:
        return scaled_error(truth, estimate, inside) / float((truth * truth).sum())

    return _both_layers(error, true_reflectance, true_shading, reflectance, shading, mask)


def whdr(reflectance: ArrayLike, judgements: Mapping[str, Any] | PathLike) -> float:
    """The weighted share of human judgements that linear `reflectance` contradicts (Bell et al. 2014).

    `judgements` is a photo's JSON from Intrinsic Images in the Wild, parsed or as a path.
    """
    gray = _gray("reflectance", reflectance)
    data = judgements if isinstance(judgements, Mapping) else json.loads(Path(judgements).read_bytes())
    wrong = total = 0.0
    try:
        points = {point["id"]: point for point in data["intrinsic_points"]}
        for comparison in data["intrinsic_comparisons"]:
            darker, weight = comparison.get("darker"), comparison.get("darker_score")
            pair = points[comparison["point1"]], points[comparison["point2"]]
            if (
                darker in ("1", "2", "E")
                and weight is not None
                and weight > 0
                and all(point["opaque"] for point in pair)
            ):
                first, second = (_value_at(gray, point) for point in pair)
                wrong += weight * (darker != ("1" if second > 1.1 * first else "2" if first > 1.1 * second else "E"))
                total += weight
    except (KeyError, TypeError) as error:
        raise ValueError(f"the judgements are not in the format of Intrinsic Images in the Wild ({error!r})") from error
    if total == 0:
        raise ValueError("the judgements hold no usable comparison")
    return wrong / total


def scaled_error(truth: Array, estimate: Array, mask: Array) -> float:
    """The masked squared error after the best scale."""
    return float(_residual(*(product.sum() for product in _products(truth, estimate, mask))))


def local_error(truth: Array, estimate: Array, mask: Array, size: int, shift: int) -> float:
    """The sum of `scaled_error` over windows, over the truth's energy in them."""
    sums = _products(truth, estimate, mask)
    for axis in 1, 2:
        sums = np.lib.stride_tricks.sliding_window_view(sums, size, axis)[
            (slice(None),) * axis + (slice(None, None, shift),)
        ].sum(-1)
    return float(_residual(*sums).sum() / sums[0].sum())


def _products(truth: Array, estimate: Array, mask: Array) -> Array:
    return np.stack([truth * truth * mask, truth * estimate * mask, estimate * estimate * mask])


def _residual(truth: Array, cross: Array, estimate: Array) -> Array:
    return np.maximum(truth - np.where(estimate > NO_ENERGY, cross * cross / np.maximum(estimate, NO_ENERGY), 0), 0)


def _gray(name: str, layer: ArrayLike, shape: tuple[int | None, ...] = (None, None)) -> Array:
    array = np.asarray(layer)
    array = real_array(name, array, (*shape, None) if array.ndim == 3 else shape, finite=False).astype(np.float64)
    return array[..., :3].mean(axis=2) if array.ndim == 3 else array


def _value_at(gray: Array, point: Mapping[str, Any]) -> float:
    if not (0 <= point["x"] <= 1 and 0 <= point["y"] <= 1):
        raise ValueError(f"point {point['id']} lies outside the photo: x and y must run from 0 to 1")
    y, x = (min(int(point[name] * length), length - 1) for name, length in zip("yx", gray.shape, strict=True))
    if not np.isfinite(gray[y, x]):
        raise ValueError("reflectance contains NaN or infinity")
    return max(float(gray[y, x]), 1e-10)


def _both_layers(error: Callable[[Array, Array, Array], float], *arguments: Any) -> float:
    *layers, mask = arguments
    shape = _gray("true_reflectance", layers[0]).shape
    inside = np.ones(shape, bool) if mask is None else boolean_mask(mask, shape)
    grays = []
    for name, layer in zip(("true_reflectance", "true_shading", "reflectance", "shading"), layers, strict=True):
        gray = np.where(inside, _gray(name, layer, shape), 0)
        mean = np.abs(gray).sum() / inside.sum()
        if not np.isfinite(mean):
            raise ValueError(f"{name} contains NaN or infinity inside the mask")
        if mean == 0 and name.startswith("true"):
            raise ValueError(f"{name} is black inside the mask")
        grays.append(gray * (255 / mean) if mean else gray)  # the scale for which NO_ENERGY was set
    return (error(grays[0], grays[2], inside) + error(grays[1], grays[3], inside)) / 2
