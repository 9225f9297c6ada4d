"""The training loop. On a CPU each thread works through a batch of its own, which beats sharing out each layer."""

import copy
import functools
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from tqdm import tqdm

from fastintrinsic.checks import Array
from fastintrinsic.io.atomic import replacing
from fastintrinsic.training.network.layers import ShadingNetwork
from fastintrinsic.training.network.loss import loss
from fastintrinsic.training.network.optimiser import Optimiser
from fastintrinsic.training.scenes.dice import Dice
from fastintrinsic.training.schedule import Schedule

BATCH = 16  # for each of the batches in a step. PyTorch picks slower convolutions for smaller ones
KEPT_PIXELS = 60_000_000  # of recent samples, which are shown again with other colours, since they are slow to make
REPEATS = 4
WARM_UP = 60  # steps
SAVE_EVERY = 100


class _Samples:
    """Batches of (9, size, size) samples from `make`, each of which is used about REPEATS times."""

    def __init__(self, make: Callable[[Dice, int], Array], room: int) -> None:
        self._make, self._room = make, room
        self._kept: list[Array] = []

    def batch(self, dice: Dice, size: int) -> Tensor:
        if self._kept and self._kept[0].shape[1] != size:
            self._kept.clear()
        count = BATCH if len(self._kept) < 8 * BATCH else BATCH // REPEATS
        fresh = [self._make(dice, size).astype(np.float16) for _ in range(count)]
        chosen = fresh + [dice.choice(self._kept) for _ in range(BATCH - count)]
        self._kept = (self._kept + fresh)[-self._room // size**2 :]
        return torch.stack([self._varied(dice, torch.from_numpy(sample).float()) for sample in chosen])

    @staticmethod
    def _varied(dice: Dice, sample: Tensor) -> Tensor:
        sample[:3] *= torch.from_numpy(dice.light(0, 0.05) ** bool((sample[0] != sample[2]).any()))[:, None, None]
        return sample.flip(2) if dice.chance(0.5) else sample


def fit(
    network: ShadingNetwork,
    make: Callable[[Dice, int], Array],
    schedule: Schedule,
    checkpoint: Path | None,
    seed: int,
    progress: bool,
    threads: int,
) -> None:
    """Train `network` in place, going on from `checkpoint` if that exists."""
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    network.to(device, memory_format=torch.channels_last)
    optimiser, seen = Optimiser(network), 0
    if checkpoint and checkpoint.exists():
        state = torch.load(checkpoint, device)
        network.load_state_dict(state["network"])
        optimiser.load_state_dict(state["optimiser"])
        seen = state["seen"]
    # The copies share the weights, and keep batch statistics of their own.
    batches = max(2, min(threads, 8))
    copies = [network, *(copy.deepcopy(network, {id(p): p for p in network.parameters()}) for _ in range(batches - 1))]
    sources = [_Samples(make, KEPT_PIXELS // batches) for _ in copies]

    def gradients(seen: int, place: int) -> tuple[list[Tensor], float]:
        batch = sources[place].batch(Dice(seed, seen, place), schedule.size_at(seen / schedule.samples))
        total, error = loss(copies[place], batch.to(device))
        found = [gradient.nan_to_num_(0, 0, 0) for gradient in torch.autograd.grad(total, optimiser.parameters)]
        shrink = 1 / max(1, float(nn.utils.get_total_norm(found)) / 2)
        return [gradient.mul_(shrink) for gradient in found], float(error)

    bar = tqdm(None, "network", schedule.samples, initial=seen, unit="samples", disable=not progress, mininterval=1)
    with bar, _workers(threads) as pool:
        errors: list[float] = []
        for step, start in enumerate(range(seen, schedule.samples, batches * BATCH), 1):
            done = start / schedule.samples
            _set_mode(copies, done < schedule.settled)
            parts, found = zip(*pool.map(functools.partial(gradients, start), range(batches)), strict=True)
            for parameter, first, *others in zip(optimiser.parameters, *parts, strict=True):
                parameter.grad = torch.empty_like(parameter).copy_(sum(others, first))
            optimiser.step(schedule.rate_at(done) * min(1, step / min(WARM_UP, 1 + schedule.samples / 1000)), pool.map)
            errors, seen = [*errors[-500:], *found], min(start + batches * BATCH, schedule.samples)
            bar.set_postfix_str(f"error {np.mean(errors):.4f}", refresh=False)
            bar.update(seen - start)
            if checkpoint and (step % SAVE_EVERY == 0 or seen == schedule.samples):
                with replacing(checkpoint, True) as partial, partial.open("wb") as file:
                    torch.save(
                        {"network": network.state_dict(), "optimiser": optimiser.state_dict(), "seen": seen}, file
                    )
    network.cpu()


@torch.no_grad()
def move_halfway(network: ShadingNetwork, start: ShadingNetwork) -> None:
    """Average fine-tuned weights with those they came from. That keeps most of the gain, and undoes most forgetting."""
    for tuned, original in zip(network.parameters(), start.parameters(), strict=True):
        tuned.lerp_(original, 0.5)


def _set_mode(copies: list[ShadingNetwork], learning_statistics: bool) -> None:
    for network in copies:
        if network.training and not learning_statistics:
            for mine, first in zip(network.buffers(), copies[0].buffers(), strict=True):
                mine.copy_(first)
        network.train(learning_statistics)


@contextmanager
def _workers(threads: int) -> Iterator[ThreadPoolExecutor]:
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with ThreadPoolExecutor(threads, initializer=torch.set_flush_denormal, initargs=(True,)) as pool:
            yield pool
    finally:
        torch.set_num_threads(before)
