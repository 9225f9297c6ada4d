"""Fits stages of boosted trees to training pictures, from the coarsest stage to the finest."""

import functools
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import numpy as np

from fastintrinsic.checks import Array
from fastintrinsic.kernels.trees.forest import DEPTH, LEAF_UNIT, NO_FOREST
from fastintrinsic.kernels.trees.growth import TreeGrower
from fastintrinsic.kernels.trees.shares import Stage
from fastintrinsic.models.boosted import BoostedModel
from fastintrinsic.progress import progress_bar
from fastintrinsic.training.derivatives import Samples, TrainingPicture

RATE = 0.4
CLIP = 1.1  # on a true change over the derivative's size
STEP = 0.25  # the rms move of targets that a round asks for, over their size


class Plan(NamedTuple):
    """A stage's trees: for share and trust on the true derivatives, then rounds of 9 and 3 on the solved error."""

    share: int
    trust: int
    rounds: int
    pull: float


def fit_stages(
    pictures: list[TrainingPicture], plans: Sequence[Plan], seed: int, progress: bool, threads: int
) -> BoostedModel:
    stages: list[Stage] = []

    def draw(turn: int, stage: Stage, index: int) -> Samples:
        level = len(plans) - 1 - len(stages)
        if turn == 0:
            pictures[index].advance(stages[-1] if stages else None, level)
        return pictures[index].draw(level, np.random.default_rng([seed, index, level, turn]), stage if turn else None)

    for number, plan in enumerate(plans, 1):
        stage = Stage(NO_FOREST, NO_FOREST, plan.pull)
        for turn in range(1 + plan.rounds):
            label = f"stage {number}/{len(plans)}, round {turn + 1}/{plan.rounds + 1}"
            parts = each(functools.partial(draw, turn, stage), len(pictures), f"{label}: pictures", progress, threads)
            samples = Samples(*(np.ascontiguousarray(np.hstack(column)) for column in zip(*parts, strict=True)))
            if not samples.changes.size:
                raise ValueError("the pictures are too small to learn from")
            stage = _boost(stage, samples, (9, 3) if turn else plan[:2], f"{label}: trees", progress, threads)
        stages.append(stage)
    return BoostedModel(tuple(stages))


def each(function: Callable[[int], Any], count: int, label: str, progress: bool, threads: int) -> list[Any]:
    with ThreadPoolExecutor(threads) as pool:
        return list(progress_bar(pool.map(function, range(count)), label, progress, count))


def _logistic(scores: Array) -> Array:
    return 1 / (1 + np.exp(-scores.clip(-30, 30)))


def _boost(stage: Stage, samples: Samples, counts: tuple[int, int], label: str, progress: bool, threads: int) -> Stage:
    """Add trees to the two forests in turn, by Gauss-Newton steps on the squared error of the targets."""
    g, s, goal, odds = samples.changes
    forests = [stage.share, stage.trust]
    scores = np.array([forest.scores(samples.codes) for forest in forests])
    scores[0] += odds
    share, trust = shares = _logistic(scores)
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
        shares[which] = _logistic(scores[which])
        forests[which] = forests[which].plus(tree._replace(leaves=leaves))
    return Stage(forests[0], forests[1], stage.pull)
