"""Trains the default method, one stage after another, on generated photographs and any that a user adds."""

import functools
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from fastintrinsic.checks import PathLike, whole_number
from fastintrinsic.io.datasets import open_dataset
from fastintrinsic.kernels.runtime.threads import thread_count
from fastintrinsic.kernels.trees.forest import DEPTH, LEAF_UNIT, NO_FOREST
from fastintrinsic.kernels.trees.growth import TreeGrower
from fastintrinsic.kernels.trees.shares import Stage
from fastintrinsic.models.boosted import BoostedModel
from fastintrinsic.progress import progress_bar
from fastintrinsic.training.lessons import SAMPLES, Lesson, Samples
from fastintrinsic.training.scenes.camera import Photograph, photograph
from fastintrinsic.training.scenes.render import render_scene

RATE = 0.4
CLIP = 1.1  # on a true change over the derivative's size
STEP = 0.25  # the rms move of targets that a round asks for, over their size


class Plan(NamedTuple):
    """A stage's trees: for share and trust on the true derivatives, then rounds of 9 and 3 on the solved error."""

    share: int
    trust: int
    rounds: int
    pull: float


class Recipe(NamedTuple):
    kind: str | None  # of scene, or None for the whole mixture
    scenes: int
    stages: tuple[Plan, ...]


PHOTOGRAPHS = Recipe(None, 6000, (Plan(140, 16, 1, 1e-5), Plan(34, 7, 3, 1e-4)))
TEXTURES = Recipe("texture", 1500, (Plan(120, 10, 0, 3e-3), Plan(100, 20, 2, 1e-3), Plan(36, 9, 2, 1e-3)))


def train_boosted(
    folder: PathLike | None = None,
    *,
    textures: bool = False,
    scenes: int | None = None,
    seed: int = 0,
    progress: bool = False,
    threads: int | None = None,
) -> BoostedModel:
    """Train the default method. The defaults rebuild the shipped model, or with `textures`, `delight`'s.

    `folder` holds ground truth as `evaluate` takes it: MIT objects, or albedo and shading pairs. Together
    its pictures count as much as the `scenes` generated ones.
    """
    recipe = TEXTURES if textures else PHOTOGRAPHS
    scenes = recipe.scenes if scenes is None else whole_number("scenes", scenes, 0)
    seed, threads = whole_number("seed", seed, 0), thread_count(threads)
    lessons = [] if folder is None else list(_own_lessons(Path(folder), scenes))
    if not (scenes or lessons):
        raise ValueError("there is nothing to train on: give a folder, or some scenes")
    lessons += _each(functools.partial(generate, recipe.kind, seed), scenes, "scenes", progress, threads)
    return fit_stages(lessons, recipe.stages, seed, progress, threads)


def generate(kind: str | None, seed: int, index: int) -> Lesson:
    rng = np.random.default_rng([seed, index])
    return Lesson.of(photograph(rng, render_scene(rng, kind=kind)))


def fit_stages(lessons: list[Lesson], plans: Sequence[Plan], seed: int, progress: bool, threads: int) -> BoostedModel:
    stages: list[Stage] = []

    def draw(turn: int, stage: Stage, index: int) -> Samples:
        level = len(plans) - 1 - len(stages)
        if turn == 0:
            lessons[index].advance(stages[-1] if stages else None, level)
        return lessons[index].draw(level, np.random.default_rng([seed, index, level, turn]), stage if turn else None)

    for number, plan in enumerate(plans, 1):
        stage = Stage(NO_FOREST, NO_FOREST, plan.pull)
        for turn in range(1 + plan.rounds):
            label = f"stage {number}/{len(plans)}, round {turn + 1}/{plan.rounds + 1}"
            parts = _each(functools.partial(draw, turn, stage), len(lessons), f"{label}: pictures", progress, threads)
            samples = Samples(*(np.ascontiguousarray(np.hstack(column)) for column in zip(*parts, strict=True)))
            if not samples.changes.size:
                raise ValueError("the pictures are too small to learn from")
            stage = _boost(stage, samples, (9, 3) if turn else plan[:2], f"{label}: trees", progress, threads)
        stages.append(stage)
    return BoostedModel(tuple(stages))


def _each(function: Callable[[int], Any], count: int, label: str, progress: bool, threads: int) -> list[Any]:
    with ThreadPoolExecutor(threads) as pool:
        return list(progress_bar(pool.map(function, range(count)), label, progress, count))


def _own_lessons(folder: Path, scenes: int) -> Iterator[Lesson]:
    examples = open_dataset(folder).examples
    for load in examples.values():
        example = load()
        if example.shading is None:
            raise ValueError(f"{folder} holds judgements, but training needs true shading")
        samples = min(SAMPLES * max(scenes, 1000) // len(examples), example.shading.size // 2)
        yield Lesson.of(Photograph(example.image, example.shading, example.mask), max(samples, SAMPLES))


def _boost(stage: Stage, samples: Samples, counts: tuple[int, int], label: str, progress: bool, threads: int) -> Stage:
    """Add trees to the two forests in turn, by Gauss-Newton steps on the squared error of the targets."""
    g, s, goal = samples.changes
    forests = [stage.share, stage.trust]
    scores = np.array([forest.scores(samples.codes) for forest in forests])
    share, trust = shares = 1 / (1 + np.exp(-scores))
    if len(stage.share.leaves):  # the goals are slopes, so aim a step downhill from the present targets
        goal = (
            share * g
            + (1 - share) * trust * s
            - np.clip(goal * (STEP / (np.sqrt(np.mean(goal * goal)) + 1e-30)), -1, 1)
        )
    else:
        goal = goal.clip(-CLIP, CLIP)
    grower, slopes = TreeGrower(samples.codes, DEPTH, threads), np.empty((len(g), 2), np.float32)
    turns = sorted(((k + 0.5) / count, which) for which, count in enumerate(counts) for k in range(count))
    for _, which in progress_bar(turns, label, progress):
        rest = trust * s
        lever, steepness = (1 - share) * s if which else g - rest, 4 * shares[which] * (1 - shares[which])
        slopes[:, 0] = (rest + share * (g - rest) - goal) * lever * steepness
        slopes[:, 1] = lever * lever * (steepness + 0.08) * (steepness + 0.03) / 4
        tree = grower.grow(slopes)
        # Leaves are rounded now, so that later trees make up for it.
        leaves = np.clip(np.rint(tree.leaves * RATE / LEAF_UNIT), -127, 127).astype(np.int8)
        scores[which] += (leaves * np.float32(LEAF_UNIT)).take(grower.leaf_of)
        shares[which] = 1 / (1 + np.exp(-scores[which].clip(-30, 30)))
        forests[which] = forests[which].plus(tree._replace(leaves=leaves))
    return Stage(forests[0], forests[1], stage.pull)
