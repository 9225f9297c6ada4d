"""Trains the default method, one stage after another, on generated photographs and any that a user adds."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator

from fastintrinsic.checks import Array, PathLike, whole_number
from fastintrinsic.io.datasets import open_dataset
from fastintrinsic.kernels.context import FLOOR, LIGHT, MARGIN, PRIOR, describe
from fastintrinsic.kernels.pyramid import halve
from fastintrinsic.kernels.shares import Stage, sample_features
from fastintrinsic.kernels.threads import thread_count
from fastintrinsic.kernels.trees import DEPTH, LEAF_UNIT, Forest, TreeGrower
from fastintrinsic.methods.base import Picture
from fastintrinsic.methods.boosted import first_guess, prior_at, pyramid, refine
from fastintrinsic.models.boosted import BoostedModel
from fastintrinsic.pipeline.frame import Frame
from fastintrinsic.progress import progress_bar
from fastintrinsic.training.scenes.camera import Photograph, photograph
from fastintrinsic.training.scenes.render import render_scene

SCENES = 8000
TREES = ((70, 14), (70, 14))  # for share and for trust, at each stage
SAMPLES = 250  # derivatives from a generated photograph of usual contrast
RATES = 0.4, 0.5
OWN_PIXELS = 1 << 19  # a user's pictures are shrunk to this, like those that the method is used on
CLIP = 1.1


@dataclass(eq=False)
class Lesson:
    """A picture with its truth, kept in half precision, and how far the stages so far have got with it."""

    planes: Array
    mask: Array | None
    log_shading: Array
    samples: int = SAMPLES
    estimate: Array | None = None

    @classmethod
    def of(cls, photo: Photograph, samples: int = SAMPLES) -> "Lesson":
        picture = Frame.of(photo.image, photo.mask, True, 1).picture(OWN_PIXELS, 1)
        shading = Frame.of(photo.shading, photo.mask, True, 1).picture(OWN_PIXELS, 1).brightness
        planes = np.minimum(picture.planes, 1e4).astype(np.float16)
        return cls(planes, picture.mask, np.log(shading + 1e-5).astype(np.float16), samples)


class Samples(NamedTuple):
    """Derivatives, with their changes of log brightness, of the prior and of true shading over their size."""

    codes: Array
    changes: Array


def train_boosted(
    folder: PathLike | None = None,
    *,
    scenes: int = SCENES,
    seed: int = 0,
    progress: bool = False,
    threads: int | None = None,
) -> BoostedModel:
    """Train the default method. The defaults rebuild the shipped model.

    `folder` holds ground truth as `evaluate` takes it: MIT objects, or albedo and shading pairs. Together
    its pictures count as much as the `scenes` generated ones.
    """
    scenes, seed, threads = whole_number("scenes", scenes, 0), whole_number("seed", seed, 0), thread_count(threads)
    lessons = [] if folder is None else list(_own_lessons(Path(folder), scenes))
    if not (scenes or lessons):
        raise ValueError("there is nothing to train on: give a folder, or some scenes")

    def generate(index: int) -> Lesson:
        rng = np.random.default_rng([seed, index])
        return Lesson.of(photograph(rng, render_scene(rng)))

    lessons += _each(generate, range(scenes), "scenes", progress, threads)
    return fit_stages(lessons, TREES, seed, progress, threads)


def fit_stages(
    lessons: list[Lesson], trees: Sequence[tuple[int, int]], seed: int, progress: bool, threads: int
) -> BoostedModel:
    stages: list[Stage] = []

    def sample(index: int) -> Samples:
        return _sample(lessons[index], stages, len(trees), np.random.default_rng([seed, index, len(stages)]))

    for number, counts in enumerate(trees, 1):
        label = f"stage {number} of {len(trees)}"
        parts = _each(sample, range(len(lessons)), f"{label}: features", progress, threads)
        samples = Samples(*(np.concatenate(column, axis=1) for column in zip(*parts, strict=True)))
        if not samples.changes.size:
            raise ValueError("the pictures are too small to learn from")
        stages.append(_fit(samples, counts, f"{label}: trees", progress, threads))
    return BoostedModel(tuple(stages))


def _each(function: Callable[[int], Any], indices: range, label: str, progress: bool, threads: int) -> list[Any]:
    with ThreadPoolExecutor(threads) as pool:
        return list(progress_bar(pool.map(function, indices), label, progress, len(indices)))


def _own_lessons(folder: Path, scenes: int) -> Iterator[Lesson]:
    examples = open_dataset(folder).examples
    for load in examples.values():
        example = load()
        if example.shading is None:
            raise ValueError(f"{folder} holds judgements, but training needs true shading")
        samples = min(SAMPLES * max(scenes, 1000) // len(examples), example.shading.size // 2)
        yield Lesson.of(Photograph(example.image, example.shading, example.mask), max(samples, SAMPLES))


def _sample(lesson: Lesson, stages: list[Stage], count: int, rng: Generator) -> Samples:
    """Run the latest of `stages` on a lesson, and draw derivatives for the next of `count` to learn from."""
    scales = pyramid(Picture(lesson.planes.astype(np.float32), lesson.mask), count, 1)
    if stages and lesson.estimate is not None:
        lesson.estimate = refine(scales[len(stages)], stages[-1], lesson.estimate, 1)
    else:
        lesson.estimate = first_guess(scales[0])
    scale = scales[len(stages) + 1]
    height, width = scale.inside.shape
    truth = np.stack([lesson.log_shading, scales[-1].inside], dtype=np.float32)
    while truth.shape[1:] != (height, width):
        truth = halve(truth)
    context = describe(scale.planes, prior_at(scale, lesson.estimate, 1), scale.inside, 1)

    def changes(plane: Array, margin: int = MARGIN) -> Array:
        plane = plane[margin : margin + height, margin : margin + width]
        out = np.zeros((height, 2, width), np.float32)
        out[:-1, 0], out[:, 1, :-1] = plane[1:] - plane[:-1], plane[:, 1:] - plane[:, :-1]
        return out

    light = context.sharp[LIGHT, MARGIN : MARGIN + height, MARGIN : MARGIN + width][:, None]
    g, s, wide = changes(context.sharp[LIGHT]), changes(context.sharp[PRIOR]), changes(context.softer[LIGHT])
    size = np.abs(g) + np.abs(s) + 0.004
    # A mistake on a long edge shifts whole regions, while one in fine texture stays where it is.
    reach = np.minimum(0.02 + 0.3 * np.abs(g) + 10 * np.sqrt(wide[:, :1] ** 2 + wide[:, 1:] ** 2), 1.5)
    odds = size * reach * np.exp(0.25 * np.minimum(light, 0)) * ((truth[1] == 1)[:, None] & (changes(truth[1], 0) == 0))
    odds[-1, 0] = odds[:, 1, -1] = 0
    running = np.cumsum(odds, dtype=np.float64)
    drawn = int(np.ceil(lesson.samples * min(2.5, running[-1] / odds.size / 0.009) ** 0.5))
    picks = np.searchsorted(running, (np.arange(drawn) + rng.random(drawn)) * (running[-1] / max(drawn, 1))).clip(
        0, odds.size - 1
    )
    visible = 1 - FLOOR * np.exp(
        -light[picks // (2 * width), 0, picks % width]
    )  # near black, the floor hides part of a change
    columns = np.stack([g.take(picks), s.take(picks), changes(truth[0], 0).take(picks) * visible])
    return Samples(sample_features(context, scale.inside, picks), columns / size.take(picks))


def _fit(samples: Samples, counts: tuple[int, int], label: str, progress: bool, threads: int) -> Stage:
    """Boost the two forests in turn. The loss is the one whose gradient in a score is linear in the error."""
    g, s, truth = samples.changes
    truth = truth.clip(-CLIP, CLIP)
    grower = TreeGrower(samples.codes, DEPTH, threads)
    scores, slopes = np.zeros((2, len(g)), np.float32), np.empty((len(g), 2), np.float32)
    share, trust = shares = np.full((2, len(g)), 0.5, np.float32)
    forests: tuple[list[Any], ...] = [], []
    turns = sorted(((k + 0.5) / count, forest) for forest, count in enumerate(counts) for k in range(count))
    for _, forest in progress_bar(turns, label, progress):
        rest = trust * s
        error = rest + share * (g - rest) - truth
        lever = (1 - share) * s if forest else g - rest
        slopes[:, 0] = error * lever
        slopes[:, 1] = lever * lever * (shares[forest] * (1 - shares[forest]) + 0.02)
        tree = grower.grow(slopes)
        # Leaves are rounded now, so that later trees make up for it.
        leaves = np.clip(np.rint(tree.leaves * RATES[forest] / LEAF_UNIT), -127, 127).astype(np.int8)
        scores[forest] += (leaves * np.float32(LEAF_UNIT)).take(grower.leaf_of)
        shares[forest] = 1 / (1 + np.exp(-scores[forest].clip(-30, 30)))
        forests[forest].append((tree.features, tree.thresholds, leaves))
    return Stage(*(Forest(*map(np.array, zip(*trees, strict=True))) for trees in forests))
