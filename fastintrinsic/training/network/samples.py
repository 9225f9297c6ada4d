"""Batches for the training loop: new samples, recent ones again, and twins of some under another light."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np

from fastintrinsic.checks import Array
from fastintrinsic.methods.network import network_input
from fastintrinsic.models.boosted import BoostedModel
from fastintrinsic.training.scenes.camera import ImageWithTruth, relit
from fastintrinsic.training.scenes.dice import Dice

BATCHES = 2  # in a step
BATCH = 16  # PyTorch picks slower convolutions for smaller batches
STEP = BATCHES * BATCH
TWINS = 4  # the last samples of a batch show the scenes of its first ones
FRESH = STEP // 4  # in a step. Scenes are slow to make, so the others are recent ones with other colours
KEPT_PIXELS = 60_000_000

Maker = Callable[[Dice, int], ImageWithTruth]


class _Scene(NamedTuple):
    sample: Array
    outdoors: bool


class Samples:
    """A sample is (9, size, size): the network's input, true log shading, and weights."""

    def __init__(self, make: Maker, trees: BoostedModel, seed: int, pool: ThreadPoolExecutor) -> None:
        self._make, self._trees, self._seed, self._pool = make, trees, seed, pool
        self._kept: list[_Scene] = []

    def batches(self, seen: int, size: int) -> list[Array]:
        if self._kept and self._kept[0].sample.shape[1] != size:
            self._kept.clear()
        scenes = STEP - BATCHES * TWINS
        fresh = scenes if len(self._kept) < 8 * STEP else FRESH

        def draw(place: int) -> tuple[_Scene, list[Array]]:
            dice = Dice(self._seed, seen, place)
            scene = self._new(dice, size) if place < fresh else dice.choice(self._kept)
            shown = _varied(dice, scene.sample.astype(np.float32))
            return scene, [shown, self._twin(dice, shown, scene.outdoors)] if place < BATCHES * TWINS else [shown]

        drawn, shown = zip(*self._pool.map(draw, range(scenes)), strict=True)
        self._kept = [*self._kept, *drawn[:fresh]][-KEPT_PIXELS // size**2 :]
        parts = (shown[first::BATCHES] for first in range(BATCHES))
        return [np.stack([views[0] for views in part] + [views[1] for views in part[:TWINS]]) for part in parts]

    def _new(self, dice: Dice, size: int) -> _Scene:
        photo = self._make(dice, size)
        return _Scene(self._of(photo).astype(np.float16), photo.outdoors)

    def _of(self, photo: ImageWithTruth) -> Array:
        """A sample that is not finite would spoil the batch statistics for good, so it is blanked, weights and all."""
        truth = np.concatenate([np.log(photo.shading), photo.weight[None]])
        if not (np.isfinite(photo.image).all() and np.isfinite(truth).all()):
            return np.zeros((9, *photo.weight.shape), np.float32)
        return np.concatenate([network_input(photo.picture(), self._trees, 1), truth], dtype=np.float32)

    def _twin(self, dice: Dice, sample: Array, outdoors: bool) -> Array:
        return self._of(relit(dice, ImageWithTruth(sample[:3], np.exp(sample[5:8]), sample[8], outdoors)))


def _varied(dice: Dice, sample: Array) -> Array:
    if (sample[0] != sample[2]).any():
        sample[:3] *= dice.light(0, 0.05)[:, None, None]
    return sample[..., ::-1] if dice.chance(0.5) else sample
