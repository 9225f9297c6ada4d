"""Batches for the training loop: new samples, and recent ones again."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from fastintrinsic.checks import Array
from fastintrinsic.methods.network import network_input
from fastintrinsic.models.boosted import BoostedModel
from fastintrinsic.training.scenes.camera import ImageWithTruth
from fastintrinsic.training.scenes.dice import Dice

BATCHES = 2  # in a step
STEP = BATCHES * 16  # PyTorch picks slower convolutions for smaller batches
FRESH = STEP // 3  # in a step. Scenes are slow to make, so the others are recent ones with other colours
KEPT_PIXELS = 60_000_000

Maker = Callable[[Dice, int], ImageWithTruth]


class Samples:
    """A sample is (9, size, size): the network's input, true log shading, and weights."""

    def __init__(self, make: Maker, trees: BoostedModel, seed: int, pool: ThreadPoolExecutor) -> None:
        self._make, self._trees, self._seed, self._pool = make, trees, seed, pool
        self._kept: list[Array] = []

    def batches(self, seen: int, size: int) -> list[Array]:
        if self._kept and self._kept[0].shape[1] != size:
            self._kept.clear()
        fresh = STEP if len(self._kept) < 8 * STEP else FRESH

        def draw(place: int) -> tuple[Array, Array]:
            dice = Dice(self._seed, seen, place)
            sample = self._of(self._make(dice, size)) if place < fresh else dice.choice(self._kept)
            return sample, _varied(dice, sample.astype(np.float32))

        samples, varied = zip(*self._pool.map(draw, range(STEP)), strict=True)
        self._kept = [*self._kept, *samples[:fresh]][-KEPT_PIXELS // size**2 :]
        return [np.stack(varied[first::BATCHES]) for first in range(BATCHES)]

    def _of(self, photo: ImageWithTruth) -> Array:
        """A sample that is not finite would spoil the batch statistics for good, so it is blanked, weights and all."""
        if np.isfinite(photo.image).all():  # the trees refuse any other
            inputs = network_input(photo.picture(), self._trees, 1)
            sample = np.concatenate([inputs, np.log(photo.shading), photo.weight[None]], dtype=np.float16)
            if np.isfinite(sample).all():
                return sample
        return np.zeros((9, *photo.weight.shape), np.float16)


def _varied(dice: Dice, sample: Array) -> Array:
    if (sample[0] != sample[2]).any():
        sample[:3] *= dice.light(0, 0.05)[:, None, None]
    return sample[..., ::-1] if dice.chance(0.5) else sample
