"""Error measures for intrinsic images. Lower is better."""

import json
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fastintrinsic.checks import Array, PathLike, boolean_mask, real_array, whole_number

__all__ = ["NothingToScore", "cielab_distance", "light_variation", "lmse", "pair_disagreement", "si_mse", "whdr"]
NO_ENERGY = 1e-5  # the benchmark gives a window with less than this a scale of 0
DARK = 1e-4  # added before a logarithm
_BAND_PIXELS = 1 << 14
_XYZ_OF_RGB = np.array([[0.412453, 0.35758, 0.180423], [0.212671, 0.71516, 0.072169], [0.019334, 0.119193, 0.950227]])


class NothingToScore(ValueError):
    """The ground truth is sound, but gives this measure nothing to compare, whatever the estimate."""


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

    def error(truth: Array, estimate: Array) -> float:
        return local_error(truth, estimate, None, window, window // 2)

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

    def error(truth: Array, estimate: Array) -> float:
        sums = _whole_sums(truth, estimate, None)
        return float(_residual(*sums) / sums[0])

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
        raise NothingToScore("the judgements hold no usable comparison")
    return wrong / total


def cielab_distance(reflectance: ArrayLike, reference: ArrayLike, *, mask: ArrayLike | None = None) -> float:
    """The mean CIE76 colour difference of two linear pictures, after one gain for each channel.

    Both are averaged down to 240 pixels on the long side. The reference runs from 0 to 1.
    """
    truth, estimate, inside = _reduced(reference, reflectance, mask, _fitted(np.shape(reference), 240))
    truth, estimate = truth[inside], estimate[inside]
    gains = np.exp(np.median(np.log((truth + DARK) / (estimate + DARK)), axis=0))
    return float(np.linalg.norm(_cielab(estimate * gains) - _cielab(truth), axis=1).mean())


def pair_disagreement(reflectance: ArrayLike, reference: ArrayLike, *, mask: ArrayLike | None = None) -> float:
    """The percentage of pairs of points that are ranked otherwise than in the reference: WHDR without people.

    A point is darker, lighter, or equal within 10%. The pairs are always the same, 10 to 30 pixels apart at 160x120.
    Those count that lie away from the reference's edges, and that it makes clearly equal or clearly unequal.
    """
    truth, estimate, inside = _reduced(reference, reflectance, mask, (120, 160))
    truth, estimate = np.log(truth.mean(axis=2) + 10 * DARK), np.log(estimate.mean(axis=2) + DARK)
    neighbours = np.lib.stride_tricks.sliding_window_view(np.pad(truth, 1, "edge"), (3, 3))
    usable = inside & (np.ptp(neighbours, axis=(2, 3)) < 0.15)
    ends = _point_pairs(truth.shape)
    true_step, step = (np.diff(logs[ends], axis=0)[0] for logs in (truth, estimate))
    equal, unequal = np.abs(true_step) < 0.06, np.abs(true_step) > 0.4
    counted = usable[ends].all(axis=0) & (equal | unequal)
    if not counted.any():
        raise NothingToScore("the reference has no even areas in which to compare points")
    right = np.where(equal, np.abs(step) <= np.log(1.1), step * np.sign(true_step) > np.log(1.1))
    return float(100 * np.mean(~right[counted]))


def light_variation(reflectances: Iterable[ArrayLike]) -> float:
    """How much log reflectance changes among photographs of one view under different lights.

    It is the mean distance from each pixel's median, at 160 pixels on the long side, after one gain for each
    photograph and channel. Erasing all paint also lowers it, so read it beside another measure.
    """
    shape, small = None, []
    for layer in reflectances:
        colors = _colors("each reflectance", layer, shape)
        shape = colors.shape[:2]
        small.append(_area_average(colors, _fitted(shape, 160)))
    if len(small) < 2:
        raise ValueError("light_variation needs at least two reflectances")
    logs = np.log(np.array(small) + DARK)
    logs -= np.median(logs - logs.mean(axis=0), axis=(1, 2), keepdims=True)
    return float(np.abs(logs - np.median(logs, axis=0)).mean())


def scaled_error(truth: Array, estimate: Array, mask: Array) -> float:
    """The masked squared error after the best scale."""
    return float(_residual(*_whole_sums(truth, estimate, mask)))


def local_error(truth: Array, estimate: Array, mask: Array | None, size: int, shift: int) -> float:
    """The sum of `scaled_error` over windows, over the truth's energy in them."""
    if min(truth.shape) < size:
        raise NothingToScore(f"LMSE needs an image of at least {size}x{size} pixels")

    def windows(array: Array, axis: int) -> Array:
        return np.lib.stride_tricks.sliding_window_view(array, size, axis).swapaxes(0, axis)[::shift]

    columns = [np.einsum("yxk,yxk->yx", windows(a, 0), windows(b, 0)) for a, b in _factors(truth, estimate, mask)]
    sums = [windows(column, 1).sum(axis=-1) for column in columns]
    if not sums[0].any():
        raise NothingToScore(f"no whole window of {size}x{size} pixels holds any truth inside the mask")
    return float(_residual(*sums).sum() / sums[0].sum())


def _factors(truth: Array, estimate: Array, mask: Array | None) -> list[tuple[Array, Array]]:
    """The pairs whose products add up to the truth's energy, the cross term and the estimate's energy."""
    masked = (truth, estimate) if mask is None else (truth * mask, estimate * mask)
    return [(masked[0], truth), (masked[0], estimate), (masked[1], estimate)]


def _whole_sums(truth: Array, estimate: Array, mask: Array | None) -> list[Array]:
    return [np.einsum("...x,...x->...", *np.atleast_1d(*pair)).sum() for pair in _factors(truth, estimate, mask)]


def _residual(truth: Array, cross: Array, estimate: Array) -> Array:
    return np.maximum(truth - np.where(estimate > NO_ENERGY, cross * cross / np.maximum(estimate, NO_ENERGY), 0), 0)


def _gray(name: str, layer: ArrayLike, shape: tuple[int | None, ...] = (None, None)) -> Array:
    array = np.asarray(layer)
    array = real_array(name, array, (*shape, None) if array.ndim == 3 else shape, finite=False)
    if array.ndim == 2:
        return array.astype(np.float64)
    weights = np.full(min(array.shape[2], 3), 1.0) / min(array.shape[2], 3)
    gray, step = np.empty(array.shape[:2]), 1 + _BAND_PIXELS // (1 + array.shape[1])
    with np.errstate(invalid="ignore"):
        for top in range(0, len(gray), step):  # so that the copy in float64 stays in the cache
            np.matmul(array[top : top + step, :, :3], weights, out=gray[top : top + step])
    return gray


def _value_at(gray: Array, point: Mapping[str, Any]) -> float:
    if not (0 <= point["x"] <= 1 and 0 <= point["y"] <= 1):
        raise ValueError(f"point {point['id']} lies outside the photo: x and y must run from 0 to 1")
    y, x = (min(int(point[name] * length), length - 1) for name, length in zip("yx", gray.shape, strict=True))
    if not np.isfinite(gray[y, x]):
        raise ValueError("reflectance contains NaN or infinity")
    return max(float(gray[y, x]), 1e-10)


def _both_layers(error: Callable[[Array, Array], float], *arguments: Any) -> float:
    """The mean `error` of the two layers, in grey and with 0 outside the mask."""
    *layers, mask = arguments
    grays: list[Array] = []
    for name, layer in zip(("true_reflectance", "true_shading", "reflectance", "shading"), layers, strict=True):
        grays.append(gray := _gray(name, layer, grays[0].shape if grays else (None, None)))
        count = gray.size
        if mask is not None:
            np.copyto(gray, 0, where=~(inside := boolean_mask(mask, gray.shape)))
            count = int(np.count_nonzero(inside))
        mean = (gray if gray.min(initial=0) >= 0 else np.abs(gray)).sum() / count
        if not np.isfinite(mean):
            raise ValueError(f"{name} contains NaN or infinity inside the mask")
        if mean == 0 and name.startswith("true"):
            raise NothingToScore(f"{name} is black inside the mask")
        gray *= 255 / mean if mean else 1  # the scale for which NO_ENERGY was set
    return (error(grays[0], grays[2]) + error(grays[1], grays[3])) / 2


def _colors(name: str, layer: ArrayLike, shape: tuple[int, ...] | None, mask: ArrayLike | None = None) -> Array:
    """(H, W, 3), not negative, and finite: outside the mask, anything else becomes 0."""
    array = np.asarray(layer)
    if array.dtype.kind in "iu":
        raise TypeError(f"{name} must hold linear floats, not {array.dtype}; read_image gives them")
    array = real_array(name, np.atleast_3d(array), (*(shape or (None, None)), None), finite=False)
    if array.shape[2] not in (1, 3, 4) or array.size == 0:
        raise ValueError(f"{name} must have shape (H, W) or (H, W, 3), not {array.shape}")
    finite = np.isfinite(array[..., :3])
    if not finite[... if mask is None else boolean_mask(mask, array.shape[:2])].all():
        raise ValueError(f"{name} contains NaN or infinity")
    return np.broadcast_to(np.where(finite, array[..., :3], 0).clip(0), (*array.shape[:2], 3))


def _reduced(
    reference: ArrayLike, reflectance: ArrayLike, mask: ArrayLike | None, size: tuple[int, int]
) -> tuple[Array, Array, Array]:
    """Both pictures at `size`, and the pixels there that lie wholly inside the mask."""
    truth = _colors("reference", reference, None, mask)
    estimate = _colors("reflectance", reflectance, truth.shape[:2], mask)
    inside = np.ones(size, bool) if mask is None else _area_average(boolean_mask(mask, truth.shape[:2]), size) > 0.99
    if not inside.any():
        raise NothingToScore(f"the mask covers no whole pixel at {size[1]}x{size[0]}")
    return _area_average(truth, size), _area_average(estimate, size), inside


def _fitted(shape: tuple[int, ...], long_side: int) -> tuple[int, int]:
    if len(shape) < 2 or 0 in shape:
        raise ValueError(f"a picture must have shape (H, W) or (H, W, 3), not {shape}")
    height, width = (max(1, round(length * (long_side / max(shape[:2])))) for length in shape[:2])
    return height, width


def _area_average(picture: Array, size: tuple[int, int]) -> Array:
    """Resize, weighing each pixel by its overlap. Pillow's box filter takes a pixel wholly or not at all."""
    for count in size:
        length = len(picture)
        covered = (np.linspace(0, length, count + 1)[:, None] - np.arange(length)).clip(0, 1)
        picture = np.tensordot(np.diff(covered, axis=0) * (count / length), picture, 1).swapaxes(0, 1)
    return picture


def _cielab(colors: Array) -> Array:
    relative = colors.clip(0, 1) @ _XYZ_OF_RGB.T / _XYZ_OF_RGB.sum(axis=1)
    x, y, z = np.where(relative > (6 / 29) ** 3, np.cbrt(relative), relative * (29 / 6) ** 2 / 3 + 4 / 29).T
    return np.column_stack([116 * y - 16, 500 * (x - y), 200 * (y - z)])


def _point_pairs(shape: tuple[int, ...]) -> tuple[Array, Array]:
    """Rows and columns, each (2, pairs). The draws are part of the measure: others would shift every score."""
    rng, count, last = np.random.default_rng(0), 4000, np.subtract(shape, 1)
    starts, angles, lengths = rng.random((count, 2)) * last, rng.uniform(0, 6.283, count), rng.uniform(10, 30, count)
    ends = starts + (lengths * [np.sin(angles), np.cos(angles)]).T
    points = np.stack([starts, ends])[:, ((ends >= 0) & (ends < last)).all(axis=1)].astype(int)
    return points[..., 0], points[..., 1]
