"""Fits the paper's classifiers (sections 4.2.1 and 4.2.4) and its compatibility function (section 5.2)."""

import dataclasses
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy import ndimage

from fastintrinsic.checks import Array, PathLike, number, whole_number
from fastintrinsic.io.folders import image_files
from fastintrinsic.io.read import read_image
from fastintrinsic.kernels.imaging.tones import encode_srgb
from fastintrinsic.kernels.paper.cues import compatibilities
from fastintrinsic.kernels.paper.filters import RADIUS, SIZE
from fastintrinsic.kernels.paper.stumps import train_adaboost
from fastintrinsic.kernels.runtime.threads import thread_count
from fastintrinsic.kernels.solver.grid import derivatives, edges_inside
from fastintrinsic.methods.tappen import NEGLIGIBLE
from fastintrinsic.models.bank import filter_bank
from fastintrinsic.models.gray import LIGHT_ANGLES, LogisticRetinex, TappenModel
from fastintrinsic.progress import progress_bar
from fastintrinsic.training.paper_examples import REFLECTANCE, SHADING, examples

SAMPLES = 2200
SAMPLES_PER_IMAGE = 5
Source = Callable[[Generator, int, float], tuple[list[Array], list[Array]]]  # (rng, count, angle) to examples


class Samples(NamedTuple):
    patches: Array  # (n, 17, 17), each centred on the upper pixel of a vertical derivative
    labels: Array  # 1 for shading, -1 for reflectance

    def responses(self) -> Array:
        return np.abs(self.patches[:, ::-1, ::-1].reshape(-1, SIZE**2) @ filter_bank().reshape(-1, SIZE**2).T)

    def derivative_sizes(self) -> Array:
        return np.abs(self.patches[:, RADIUS + 1, RADIUS] - self.patches[:, RADIUS, RADIUS])


def train_tappen(
    folder: PathLike | None = None,
    *,
    light_angle: float = 90,
    rounds: int = 10,
    fit_compatibility: bool = False,
    seed: int = 0,
    progress: bool = False,
    threads: int | None = None,
) -> TappenModel:
    """Train the grey-scale classifier. The defaults rebuild the shipped model.

    `folder` replaces the synthetic examples with its own `shading/` and `reflectance/` images, the former
    lit from `light_angle`. `fit_compatibility` refits a, b and c in place of the published values.
    """
    source, threads = _source(folder, light_angle), thread_count(threads)
    classifiers = []
    for angle in progress_bar(LIGHT_ANGLES, "light directions", progress):
        samples = draw_samples(_generator(seed), SAMPLES, angle, source)
        classifiers.append(train_adaboost(samples.responses(), samples.labels, rounds, threads=threads))
    model = TappenModel(tuple(classifiers))
    return (
        dataclasses.replace(model, compatibility=refit_compatibility(_generator(seed), source))
        if fit_compatibility
        else model
    )


def train_logistic_retinex(
    folder: PathLike | None = None, *, light_angle: float = 90, seed: int = 0
) -> LogisticRetinex:
    """Fit the baseline by logistic regression, on the samples that `train_tappen` takes for light from the top."""
    samples = draw_samples(_generator(seed), SAMPLES, 90, _source(folder, light_angle))
    inputs = np.column_stack([samples.derivative_sizes(), np.ones(SAMPLES)])
    return LogisticRetinex(*_logistic_regression(inputs, samples.labels < 0).tolist())


def synthetic(rng: Generator, count: int, light_angle: float) -> tuple[list[Array], list[Array]]:
    return examples(rng, SHADING, count, light_angle), examples(rng, REFLECTANCE, count, light_angle)


def draw_samples(rng: Generator, count: int, light_angle: float, source: Source = synthetic) -> Samples:
    """Patches around derivatives that are not negligible: half shading, half reflectance, evenly by image."""
    patches = []
    for kind, images in zip(
        ("shading", "reflectance"), source(rng, count // 2 // SAMPLES_PER_IMAGE, light_angle), strict=True
    ):
        found = []
        for image in images:
            windows = np.lib.stride_tricks.sliding_window_view(image, (SIZE, SIZE))
            places = np.argwhere(np.abs(windows[..., RADIUS + 1, RADIUS] - windows[..., RADIUS, RADIUS]) > NEGLIGIBLE)
            if len(places):
                found.append(windows[*rng.choice(places, SAMPLES_PER_IMAGE).T])
        if not found:
            raise ValueError(f"the {kind} examples are flat: they have no derivatives to learn from")
        patches.append(np.resize(np.concatenate(found), (count // 2, SIZE, SIZE)))
    return Samples(np.concatenate(patches), np.repeat([1, -1], count // 2))


class Links(NamedTuple):
    """Pairs of neighbouring derivatives on contours."""

    inputs: Array  # (n, 3): phi, the gradient's normalised size, and 1
    agree: Array  # whether the two have one label
    painted: Array  # whether either is reflectance

    def fit(self, rows: Array | slice = slice(None)) -> Array:
        """a, b and c by equation 17 with Z constant: logistic regression on whether neighbours agree."""
        return _logistic_regression(self.inputs[rows], self.agree[rows])


def refit_compatibility(rng: Generator, source: Source = synthetic) -> tuple[float, ...]:
    """a and b from the links that touch paint, and then c from all links.

    Most weak gradients lie in plain shading, where neighbours cannot but agree. In one fit to all links
    they would turn b negative, although a painted contour holds together better the stronger it is.
    """
    links = draw_links(rng, source)
    slopes = links.fit(links.painted)[:2]
    (c,) = _logistic_regression(links.inputs[:, 2:], links.agree, links.inputs[:, :2] @ slopes)
    return *slopes.tolist(), float(c)


def draw_links(rng: Generator, source: Source = synthetic) -> Links:
    """Labels always agree within one kind of example, so this takes products of both kinds.

    A derivative's label is the layer that contributes more to it.
    """
    inputs, agree, painted = [], [], []
    shadings, reflectances = source(rng, 100, 90)
    for shading, k in zip(shadings, rng.permutation(len(reflectances)), strict=True):
        common = tuple(slice(n) for n in np.minimum(shading.shape, reflectances[k].shape))
        shading, reflectance = shading[common], reflectances[k][common]
        gray = (shading * reflectance).astype(np.float32)
        for axis, (light, paint) in enumerate(zip(derivatives(shading), derivatives(reflectance), strict=True)):
            cut = np.s_[: light.shape[0], : light.shape[1]]
            labels = np.abs(light * reflectance[cut]) >= np.abs(paint * shading[cut])
            both_shading, both_paint = edges_inside(labels), edges_inside(~labels)
            # With one coefficient of 1 at a time, the compatibility is the logistic of that input.
            angle, size, one = (compatibilities(gray, axis, unit, 1) for unit in np.eye(3).tolist())
            for link in 0, 1:
                strong = one[link] > 0.5
                betas = np.column_stack([angle[link][strong], size[link][strong], one[link][strong]]).astype(float)
                inputs.append(np.log(betas / (1 - betas)))
                agree.append((both_shading[link] | both_paint[link])[strong])
                painted.append(~both_shading[link][strong])
    return Links(*map(np.concatenate, (inputs, agree, painted)))


def _logistic_regression(inputs: Array, outcomes: Array, offsets: Array | float = 0.0) -> Array:
    """Newton's method. A slight ridge keeps separable examples from sending it to infinity."""
    ridge = 1e-4 * np.eye(inputs.shape[1])
    coefficients = np.zeros(inputs.shape[1])
    for _ in range(30):
        chance = 0.5 + 0.5 * np.tanh((inputs @ coefficients + offsets) / 2)
        curvature = (inputs.T * (chance * (1 - chance))) @ inputs + ridge
        coefficients += np.linalg.solve(curvature, inputs.T @ (outcomes - chance) - ridge @ coefficients)
    return coefficients


def _generator(seed: int) -> Generator:
    return np.random.default_rng(whole_number("seed", seed, 0))


def _source(folder: PathLike | None, light_angle: float) -> Source:
    if folder is None:
        return synthetic
    number("light_angle", light_angle)
    kinds = [
        [_read_example(path) for path in image_files(Path(folder, kind), required=True)]
        for kind in ("shading", "reflectance")
    ]

    def crops(rng: Generator, count: int, angle: float) -> tuple[list[Array], list[Array]]:
        shading, reflectance = (
            [_crop(rng, images[k % len(images)], angle - light_angle) for k in range(count)] for images in kinds
        )
        return shading, reflectance

    return crops


def _read_example(path: Path) -> Array:
    gray = np.atleast_3d(read_image(path).pixels).mean(axis=2)
    if min(gray.shape) <= SIZE or not np.isfinite(gray).all():
        raise ValueError(f"{path}: an example must be finite and larger than {SIZE}x{SIZE}")
    return encode_srgb(gray, max(1.0, float(gray.max())), np.float32, 1).astype(np.float64)


def _crop(rng: Generator, image: Array, degrees: float) -> Array:
    """A part of an example, turned anticlockwise."""
    top, left = (rng.integers(max(1, n - 127)) for n in image.shape)
    return ndimage.rotate(image[top : top + 128, left : left + 128], degrees, reshape=False, mode="reflect")
