"""What can be scored: named methods, settings, a user's function, and another program's files."""

import functools
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from fastintrinsic.checks import Array, real_array
from fastintrinsic.color import Image
from fastintrinsic.io.datasets import (
    MIT_COLOR_THRESHOLDS,
    MIT_THRESHOLDS,
    PAINT_NAMES,
    Example,
    by_stem,
    gray,
    only_file,
)
from fastintrinsic.io.folders import image_files
from fastintrinsic.io.read import as_image, read_image
from fastintrinsic.jobs.batch.naming import output_stem
from fastintrinsic.jobs.delight import delight
from fastintrinsic.method_names import METHOD_NAMES
from fastintrinsic.methods.base import Method
from fastintrinsic.methods.retinex import Retinex
from fastintrinsic.methods.tappen import Tappen
from fastintrinsic.models.load import shipped_model
from fastintrinsic.pipeline.decompose import METHODS, decompose
from fastintrinsic.pipeline.result import Decomposition
from fastintrinsic.pipeline.sequence import decompose_sequence

Layers = tuple[Array, Array]
Runner = Callable[[str, Example], Layers | None]  # None where a method does not apply
Contender = str | Method | Callable[[Image], Any]


@dataclass(frozen=True)
class Entrant:
    """A method in the table: one runner, or several among which hold-one-out chooses."""

    runners: list[Runner]
    choices: list[dict[str, float]] = field(default_factory=lambda: [{}])


def _all_shading(image: Array) -> Layers:
    """Only the hue is paint."""
    tone = gray(image).reshape(*image.shape[:2], *[1] * (image.ndim - 2))
    return np.divide(image, tone, out=np.ones_like(image), where=tone > 0), gray(image)


def _close_and_divide(image: Array) -> Layers:
    """The usual trick for pages: the paper, with its ink closed over, is the light."""
    from scipy import ndimage

    disc = np.hypot(*np.ogrid[-7:8, -7:8]) < 7.5
    planes = [ndimage.grey_closing(plane, footprint=disc) for plane in np.moveaxis(np.atleast_3d(image), 2, 0)]
    paper = ndimage.gaussian_filter(np.dstack(planes), (3, 3, 0)).reshape(image.shape) + 1e-3
    return image / paper, paper


_TRICKS: dict[str, Callable[[Array], Layers]] = {
    "close-and-divide": _close_and_divide,
    "all-shading": _all_shading,
    "all-reflectance": lambda image: (image, np.ones_like(image)),
}
_SETTINGS: dict[str, Callable[..., Method]] = {
    **METHODS,
    "retinex-gray": functools.partial(Retinex, color=False),
    "tappen-color": lambda: Tappen(gray=False, propagate=False),
    "tappen-gray": lambda: Tappen(color=False, propagate=False),
    "tappen-fused": lambda: Tappen(propagate=False),
    "tappen-auto": lambda: Tappen(light_angle="auto"),
    "tappen-logistic": lambda: Tappen(color=False, propagate=False, model=shipped_model("logistic-retinex")),
}
_WEISS_THRESHOLDS = {"weiss": 0.0, "weiss-retinex": 0.1}
_SEARCHES = {
    "retinex": [{"threshold": tone, "color_threshold": color} for tone, color in MIT_COLOR_THRESHOLDS],
    **{name: [{"threshold": value} for value in MIT_THRESHOLDS] for name in ("retinex-gray", "weiss-retinex")},
}
NAMES = (*_SETTINGS, "delight", *_WEISS_THRESHOLDS, *_TRICKS)
DEFAULT_METHODS = (*METHOD_NAMES, "all-shading", "all-reflectance")


def enter(
    methods: Contender | Iterable[Contender] | Mapping[str, Contender],
    results: Runner | None,
    search: bool,
    threads: int | None,
) -> dict[str, Entrant]:
    """The entrants, each under a name of its own."""
    if isinstance(methods, Mapping):
        names, chosen = [str(name) for name in methods], list(methods.values())
    else:
        given = [methods] if isinstance(methods, str) or not isinstance(methods, Iterable) else list(methods)
        chosen = [method for k, method in enumerate(given) if not (isinstance(method, str) and method in given[:k])]
        names = _names(chosen)
    listed = [(name, _entrant(method, search, threads)) for name, method in zip(names, chosen, strict=True)]
    entrants: dict[str, Entrant] = {}
    for name, entrant in listed + ([("results", Entrant([results]))] if results else []):
        numbered = (f"{name}-{number}" for number in range(2, len(entrants) + 2))
        entrants[next(free for free in (name, *numbered) if free not in entrants)] = entrant
    return entrants


def stored_results(folder: Path, linear: bool | None) -> Runner:
    index = by_stem(folder, image_files(folder, recursive=True, required=True))

    def read(name: str, words: Sequence[str]) -> Array | None:
        stems = [f"{name}{joint}{word}" for word in words for joint in ("_", "/", "-", ".", "/diffuse_", ".input_")]
        path = only_file(index, [*stems, *(output_stem(name, word) for word in words)])
        return read_image(path, linear=linear).pixels if path else None

    def run(name: str, example: Example) -> Layers | None:
        reflectance, shading = read(name, [*PAINT_NAMES, "delit"]), read(name, ["shading"])
        return None if reflectance is None and shading is None else _completed(example.image, reflectance, shading)

    return run


def _names(methods: list[Contender]) -> list[str]:
    """Settings of one method are told apart by the values in which they differ."""
    settings = [method.describe() if isinstance(method, Method) else {} for method in methods]
    names = []
    for method, own in zip(methods, settings, strict=True):
        if not own:
            name = method if isinstance(method, str) else getattr(method, "__name__", type(method).__name__)
            names.append("custom" if name == "<lambda>" else name)
            continue
        kin = [other for other in settings if other.get("name") == own["name"]]
        differences = [f"{key}={own[key]}" for key in own if any(str(other.get(key)) != str(own[key]) for other in kin)]
        names.append(f"custom-{own['name']}" + (f"({', '.join(differences)})" if differences else ""))
    return names


def _entrant(method: Contender, search: bool, threads: int | None) -> Entrant:
    if isinstance(method, str) and method not in NAMES:
        raise ValueError(f"unknown method {method!r}; choose from {', '.join(NAMES)}")
    if isinstance(method, type) or not (isinstance(method, str | Method) or callable(method)):
        raise TypeError(f"a method must be a name, a settings object such as Tappen(), or a function, not {method!r}")
    choices = _SEARCHES.get(method, [{}]) if search and isinstance(method, str) else [{}]
    return Entrant([_runner(method, choice, threads) for choice in choices], choices)


def _runner(method: Contender, options: dict[str, float], threads: int | None) -> Runner:
    if isinstance(method, Method):
        return _of_function(functools.partial(decompose, method=method, threads=threads))
    if not isinstance(method, str):
        return _of_function(method)
    if method in _SETTINGS:
        return _runner(_SETTINGS[method](**options), {}, threads)
    if method in _TRICKS:
        return lambda name, example: _TRICKS[method](example.image)
    if method in _WEISS_THRESHOLDS:
        return functools.partial(_weiss, options.get("threshold", _WEISS_THRESHOLDS[method]), threads)
    return _of_function(functools.partial(delight, threads=threads))


def _weiss(threshold: float, threads: int | None, name: str, example: Example) -> Layers | None:
    if len(example.lights) < 2:
        return None
    lit = decompose_sequence(example.lights, threshold=threshold, mask=example.input_mask, linear=True, threads=threads)
    return _completed(example.image, lit[0].reflectance, None)


def _of_function(function: Callable[[Image], Any]) -> Runner:
    def linear(layer: Any) -> Array:
        if isinstance(layer, np.ndarray) and layer.dtype.kind == "f":
            return layer
        return as_image(layer, None, 1).pixels

    def run(name: str, example: Example) -> Layers:
        # A copy, so that a function which works in place cannot change what the others are given.
        answer = function(Image(example.image.copy(), example.input_mask))
        if isinstance(answer, Decomposition):
            return answer.reflectance, answer.shading
        if answer is None or (isinstance(answer, tuple) and len(answer) != 2):
            raise TypeError("a function must return a Decomposition, a reflectance, or (reflectance, shading)")
        if isinstance(answer, tuple):
            return _completed(example.image, linear(answer[0]), linear(answer[1]))
        return _completed(example.image, linear(answer), None)

    return run


def _completed(image: Array, reflectance: Array | None, shading: Array | None) -> Layers:
    """Both layers, checked against the image. A missing one is the image over the other."""
    given = {"reflectance": reflectance, "shading": shading}
    layers = {
        name: real_array(name, np.atleast_3d(layer)[..., :3], (*image.shape[:2], None), finite=False)
        for name, layer in given.items()
        if layer is not None
    }
    for name in given.keys() - layers.keys():
        (other,) = layers.values()
        top = np.atleast_3d(image)
        if name == "shading":  # it is scored in grey, where a dark channel must not blow it up
            top, other = top.mean(axis=2, keepdims=True), other.mean(axis=2, keepdims=True)
        layers[name] = top / np.maximum(other, 1e-6 * other.max(where=np.isfinite(other), initial=0) + 1e-30)
    return layers["reflectance"], layers["shading"]
