"""Scores methods, or another program's results, against ground truth."""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from fastintrinsic import metrics
from fastintrinsic.checks import Array, PathLike
from fastintrinsic.io.datasets import PAINT_NAMES, Example, gray, open_dataset
from fastintrinsic.io.folders import image_files
from fastintrinsic.io.read import read_image
from fastintrinsic.jobs.report import Report, thumbnails
from fastintrinsic.methods.base import Method
from fastintrinsic.methods.boosted import Boosted
from fastintrinsic.methods.retinex import Retinex
from fastintrinsic.methods.tappen import Tappen
from fastintrinsic.models.load import shipped_model
from fastintrinsic.pipeline.decompose import decompose
from fastintrinsic.pipeline.sequence import decompose_sequence
from fastintrinsic.progress import progress_bar

Layers = tuple[Array, Array]
Runner = Callable[[str, Example], Layers | None]  # None where a method does not apply
DEFAULT_METHODS = ("boosted", "tappen", "retinex", "all-shading", "all-reflectance")
SHEET_ROWS = 40
PROTOCOLS = {
    "mit": "MIT Intrinsic Images: linear diffuse.png under its mask; LMSE in 20-pixel windows, on channel means",
    "pairs": "albedo and shading pairs: linear albedo times the channel mean of linear shading; LMSE as for MIT",
    "iiw": "Intrinsic Images in the Wild: WHDR at 10%, on the channel mean of linear reflectance",
}
# The benchmark's own grids.
_THRESHOLDS = [{"threshold": float(t)} for t in np.logspace(-3, 1, 15)]
_COLOR_THRESHOLDS = [
    {"threshold": float(g), "color_threshold": float(c)}
    for g in np.logspace(-1.5, 0, 5)
    for c in np.logspace(-1.5, 0, 5)
]
SEARCHES = {"retinex": _COLOR_THRESHOLDS, "retinex-gray": _THRESHOLDS, "weiss-retinex": _THRESHOLDS}
SETTINGS: dict[str, Callable[..., Method]] = {
    "boosted": Boosted,
    "tappen": Tappen,
    "tappen-color": lambda: Tappen(gray=False, propagate=False),
    "tappen-gray": lambda: Tappen(color=False, propagate=False),
    "tappen-fused": lambda: Tappen(propagate=False),
    "tappen-auto": lambda: Tappen(light_angle="auto"),
    "tappen-logistic": lambda: Tappen(color=False, propagate=False, model=shipped_model("logistic-retinex")),
    "retinex": Retinex,
    "retinex-gray": lambda **options: Retinex(color=False, **options),
}
NAMES = (*SETTINGS, "weiss", "weiss-retinex", "all-shading", "all-reflectance")


@dataclass(frozen=True)
class _Entrant:
    """A column of the table: one runner, or several among which hold-one-out chooses."""

    name: str
    choices: list[dict[str, float]]
    runners: list[Runner]


def evaluate(
    folder: PathLike,
    methods: Sequence[str | Method] = DEFAULT_METHODS,
    *,
    results: PathLike | None = None,
    results_linear: bool | None = None,
    search: bool = False,
    progress: bool = False,
    threads: int | None = None,
) -> Report:
    """Score `methods` on the ground truth in `folder`.

    `results` adds another program's NAME_reflectance and NAME_shading files; a missing layer is the image
    over the other. `search` scores each image with the thresholds that do best on all the others.
    """
    dataset = open_dataset(Path(folder))
    if search and len(dataset.examples) < 2:
        raise ValueError("hold-one-out search needs at least two images")
    entrants = [_entrant(method, search, threads) for method in methods]
    if results is not None:
        entrants.append(_Entrant("results", [{}], [_stored(Path(results), results_linear)]))
    trials: dict[str, dict[str, list[dict[str, Any]]]] = {entrant.name: {} for entrant in entrants}
    for name, load in progress_bar(dataset.examples.items(), "images", progress):
        example = load()
        for entrant in entrants:
            if scores := list(_trials(entrant, name, example, warm_up=not trials[entrant.name])):
                trials[entrant.name][name] = scores

    rows = []
    sheet: list[Any] = []
    for name, load in dataset.examples.items():
        shown = load() if len(sheet) < SHEET_ROWS else None
        panels = {} if shown is None else {"input": thumbnails(shown.mask, shown.image)}
        if shown is not None and shown.reflectance is not None and shown.shading is not None:
            panels["truth"] = thumbnails(shown.mask, shown.reflectance, shown.shading)
        for entrant in entrants:
            if name in (scored := trials[entrant.name]):
                choice = _held_out_choice(scored, name)
                rows.append(
                    {"image": name, "method": entrant.name, **scored[name][choice], "settings": entrant.choices[choice]}
                )
                if shown is not None and (layers := entrant.runners[choice](name, shown)):
                    panels[entrant.name] = thumbnails(shown.mask, *layers)
        sheet += [(name, panels)] * (shown is not None)
    if not rows:
        raise ValueError("nothing could be scored: no method applies to these images, and no results match their names")
    protocol = PROTOCOLS[dataset.kind] + ("; thresholds by hold-one-out search" if search else "; default settings")
    return Report(protocol, rows, sheet)


def _entrant(method: str | Method, search: bool, threads: int | None) -> _Entrant:
    if not isinstance(method, Method) and method not in NAMES:
        raise ValueError(f"unknown method {method!r}; choose from {', '.join(NAMES)}")
    choices = SEARCHES.get(method, [{}]) if search and isinstance(method, str) else [{}]
    name = method if isinstance(method, str) else f"custom-{method.describe()['name']}"
    return _Entrant(name, choices, [_runner(method, choice, threads) for choice in choices])


def _runner(method: str | Method, options: dict[str, float], threads: int | None) -> Runner:
    def run(name: str, example: Example) -> Layers | None:
        if method in ("all-shading", "all-reflectance"):
            flat = np.ones_like(example.image)
            return (flat, example.image) if method == "all-shading" else (example.image, flat)
        if method in ("weiss", "weiss-retinex"):
            if len(example.lights) < 2:
                return None
            threshold = options.get("threshold", 0.1 if method == "weiss-retinex" else 0)
            first = decompose_sequence(
                example.lights, threshold=threshold, mask=example.mask, linear=True, threads=threads
            )[0]
            return first.reflectance, _over(example.image, first.reflectance)
        settings = SETTINGS[method](**options) if isinstance(method, str) else method
        result = decompose(example.image, method=settings, mask=example.mask, linear=True, threads=threads)
        return result.reflectance, result.shading

    return run


def _over(image: Array, layer: Array) -> Array:
    return gray(image) / np.maximum(gray(layer), 1e-6 * layer.max() + 1e-30)


def _stored(folder: Path, linear: bool | None) -> Runner:
    files = {
        path.relative_to(folder).with_suffix("").as_posix(): path
        for path in image_files(folder, recursive=True, required=True)
    }

    def read(name: str, words: Sequence[str], example: Example) -> Array | None:
        for key in (f"{name}{joint}{word}" for word in words for joint in ("_", "/", "-", "/diffuse_")):
            if key in files:
                pixels = read_image(files[key], linear=linear).pixels
                if pixels.shape[:2] != example.image.shape[:2]:
                    raise ValueError(
                        f"{files[key]} has size {pixels.shape[:2]}, but its image has {example.image.shape[:2]}"
                    )
                return pixels
        return None

    def run(name: str, example: Example) -> Layers | None:
        reflectance, shading = read(name, PAINT_NAMES, example), read(name, ["shading"], example)
        if reflectance is None:
            return None if shading is None else (_over(example.image, shading), shading)
        return reflectance, _over(example.image, reflectance) if shading is None else shading

    return run


def _trials(entrant: _Entrant, name: str, example: Example, warm_up: bool) -> Iterator[dict[str, Any]]:
    if warm_up:
        entrant.runners[0](name, example)
    for runner in entrant.runners:
        start = time.perf_counter()
        if (layers := runner(name, example)) is None:
            return
        seconds = time.perf_counter() - start
        try:
            if example.reflectance is None or example.shading is None:
                yield {"whdr": metrics.whdr(layers[0], example.judgements), "seconds": seconds}
            else:
                arrays: dict[str, Any] = {
                    "true_reflectance": example.reflectance,
                    "true_shading": example.shading,
                    "mask": example.mask,
                }
                arrays |= {"reflectance": layers[0], "shading": layers[1]}
                yield {"lmse": metrics.lmse(**arrays), "si_mse": metrics.si_mse(**arrays), "seconds": seconds}
        except ValueError as error:
            raise ValueError(f"{name}: {error}") from error


def _held_out_choice(scored: dict[str, list[dict[str, Any]]], name: str) -> int:
    """The choice with the least error summed over the other images."""
    if len(scored[name]) == 1:
        return 0
    if len(scored) == 1:
        raise ValueError("hold-one-out search needs at least two images that the method applies to")
    errors = [
        [trial["lmse" if "lmse" in trial else "whdr"] for trial in trials]
        for other, trials in scored.items()
        if other != name
    ]
    return int(np.argmin(np.sum(errors, axis=0)))
