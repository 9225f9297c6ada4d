"""Batches for the training loop: new samples, and recent ones again."""

import itertools
import sys
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import DataLoader

from fastintrinsic.checks import Array
from fastintrinsic.methods.network import network_input
from fastintrinsic.models.boosted import BoostedModel
from fastintrinsic.training.scenes.camera import ImageWithTruth
from fastintrinsic.training.scenes.dice import Dice
from fastintrinsic.training.schedule import Schedule

PLANES = 9  # of a sample: the network's input, true log shading, and weights
FILLING_STEPS = 8  # at each size, these take new samples alone
KEPT_BYTES = 1 << 30  # of the host's memory. On a GPU, a quarter of what is free there

Maker = Callable[[Dice, int], ImageWithTruth]


class _Order(NamedTuple):
    start: int  # the samples before its step
    place: int
    size: int


@dataclass(frozen=True)
class Samples:
    make: Maker
    trees: BoostedModel
    seed: int

    def __getitem__(self, order: _Order) -> Array:
        """A sample that is not finite would spoil the batch statistics for good, so it is blanked, weights and all."""
        photo = self.make(Dice(self.seed, order.start, order.place), order.size)
        if np.isfinite(photo.image).all():  # the trees refuse any other
            inputs = network_input(photo.picture(), self.trees, 1)
            sample = np.concatenate([inputs, np.log(photo.shading), photo.weight[None]], dtype=np.float16)
            if np.isfinite(sample).all():
                return sample
        return np.zeros((PLANES, *photo.weight.shape), np.float16)

    def batches(self, schedule: Schedule, seen: int, device: torch.device, threads: int) -> Generator[Tensor]:
        """One for each step that is left after `seen` samples."""
        kept = _Kept(schedule, device)
        new_samples = self._in_processes if device.type == "cuda" and sys.platform == "linux" else self._in_threads
        for step, new in enumerate(new_samples(_orders(schedule, seen), threads)):
            dice = Dice(self.seed, seen, step, 1)
            yield _varied(dice, kept.fill_up(dice, new.to(device, non_blocking=True), schedule.batch))

    def _in_threads(self, orders: Iterator[list[_Order]], threads: int) -> Iterator[Tensor]:
        """These take turns with the threads that learn."""
        with ThreadPoolExecutor(threads) as pool:
            for step in orders:
                yield torch.from_numpy(np.stack(list(pool.map(self.__getitem__, step))))

    def _in_processes(self, orders: Iterator[list[_Order]], threads: int) -> Iterator[Tensor]:
        """Threads would wait for the GIL, and a GPU for them. Forked processes share the user's pictures."""
        yield from DataLoader(
            self, batch_sampler=orders, num_workers=threads, pin_memory=True, multiprocessing_context="fork"
        )


def _orders(schedule: Schedule, seen: int) -> Iterator[list[_Order]]:
    """The new samples of each step."""
    starts = range(seen, schedule.samples, schedule.batch)
    for size, steps in itertools.groupby(starts, lambda start: schedule.size_at(start / schedule.samples)):
        for step, start in enumerate(steps):
            count = schedule.batch if step < FILLING_STEPS else schedule.fresh
            yield [_Order(start, place, size) for place in range(count)]


class _Kept:
    """A ring of the latest samples of one size."""

    def __init__(self, schedule: Schedule, device: torch.device) -> None:
        room = torch.cuda.mem_get_info()[0] // 4 if device.type == "cuda" else KEPT_BYTES
        needed = (schedule.samples + schedule.batch) * PLANES * max(size for _, size in schedule.sizes) ** 2
        self._memory = torch.empty(min(room // 2, needed), dtype=torch.half, device=device)
        self._ring, self._count = self._memory, 0

    def fill_up(self, dice: Dice, new: Tensor, count: int) -> Tensor:
        """Keep the new samples, and add kept ones to them until they are `count`."""
        if self._ring.shape[1:] != new.shape[1:]:
            length = new[0].numel()
            self._ring, self._count = self._memory[: len(self._memory) // length * length].view(-1, *new.shape[1:]), 0
        places = (self._count + np.arange(len(new))) % len(self._ring)
        self._count += len(new)
        places = np.append(places, dice.rng.integers(min(self._count, len(self._ring)), size=count - len(new)))
        chosen = _beside(new, places)
        self._ring[chosen[: len(new)]] = new
        return self._ring[chosen].float()


def _varied(dice: Dice, batch: Tensor) -> Tensor:
    """Every other sample mirrored, and with another white balance unless it is grey."""
    lights = _beside(batch, np.array([dice.light(0, 0.05) for _ in batch]))[..., None, None]
    colored = (batch[:, :1] != batch[:, 2:3]).any((2, 3), keepdim=True)
    batch[:, :3] *= torch.where(colored, lights, 1)
    batch[::2] = batch[::2].flip(3)
    return batch


def _beside(tensor: Tensor, values: Array) -> Tensor:
    return torch.from_numpy(values).to(tensor.device, non_blocking=True)
